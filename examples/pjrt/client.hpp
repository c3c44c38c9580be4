// Just enough of a PJRT client for a training loop. It knows nothing of stepwatch.
#pragma once

#include <dlfcn.h>
#include <xla/pjrt/c/pjrt_c_api.h>

#include <cstdint>
#include <fstream>
#include <functional>
#include <memory>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

inline const PJRT_Api* load_plugin(const char* path) {
  void* const library = dlopen(path, RTLD_LAZY);
  void* const entry = library != nullptr ? dlsym(library, "GetPjrtApi") : nullptr;
  if (entry == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<const PJRT_Api* (*)()>(entry)();
}

inline std::string read_program(const std::string& path) {
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(path, std::ios::binary).rdbuf())) throw std::runtime_error("cannot read " + path);
  return bytes.str();
}

template <class Handle>
using Owned = std::unique_ptr<Handle, std::function<void(Handle*)>>;
using Buffer = Owned<PJRT_Buffer>;
using Executable = Owned<PJRT_LoadedExecutable>;

/// It must outlive its buffers and executables. The plugin's errors are thrown.
class Client {
 public:
  explicit Client(const PJRT_Api* table) : api(*table) {
    call(api.PJRT_Plugin_Initialize);
    client_ = own(call(api.PJRT_Client_Create).client, api.PJRT_Client_Destroy);
    const auto listed = call(api.PJRT_Client_AddressableDevices, handle());
    devices.assign(listed.addressable_devices, listed.addressable_devices + listed.num_addressable_devices);
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  const PJRT_Api& api;
  std::vector<PJRT_Device*> devices;

  [[nodiscard]] PJRT_Client* handle() const { return client_.get(); }

  /// Calls a slot with its leading arguments, and returns all of them as the call left them.
  template <class Result, class Args, class... Inputs>
  Args call(Result (*slot)(Args*), Inputs... inputs) const {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
    Args args{sizeof(Args), nullptr, inputs...};
#pragma GCC diagnostic pop
    if constexpr (std::is_void_v<Result>) {
      slot(&args);
    } else if (PJRT_Error* const error = slot(&args)) {
      const auto text = call(api.PJRT_Error_Message, error);
      const std::string message(text.message, text.message_size);
      call(api.PJRT_Error_Destroy, error);
      throw std::runtime_error(message);
    }
    return args;
  }

  template <class Handle, class Args>
  Owned<Handle> own(Handle* made, PJRT_Error* (*destroy)(Args*)) const {
    return {made, [this, destroy](Handle* owned) { call(destroy, owned); }};
  }

  void await(PJRT_Event* event) const { call(api.PJRT_Event_Await, own(event, api.PJRT_Event_Destroy).get()); }

  [[nodiscard]] Executable compile(std::string hlo, char replicas = 1) const {
    const PJRT_Program program{sizeof program, nullptr, hlo.data(), hlo.size(), "hlo", 3};
    // A CompileOptionsProto: executable_build_options { num_replicas: N, num_partitions: 1 }.
    const char options[] = {0x1A, 4, 0x20, replicas, 0x28, 1};
    return own(call(api.PJRT_Client_Compile, handle(), &program, options, sizeof options).executable,
               api.PJRT_LoadedExecutable_Destroy);
  }

  [[nodiscard]] std::string serialize(const Executable& loaded) const {
    const auto executable =
        own(call(api.PJRT_LoadedExecutable_GetExecutable, loaded.get()).executable, api.PJRT_Executable_Destroy);
    const auto saved = call(api.PJRT_Executable_Serialize, executable.get());
    std::string bytes(saved.serialized_bytes, saved.serialized_bytes_size);
    saved.serialized_executable_deleter(saved.serialized_executable);
    return bytes;
  }

  [[nodiscard]] Executable deserialize(const std::string& bytes) const {
    return own(call(api.PJRT_Executable_DeserializeAndLoad, handle(), bytes.data(), bytes.size()).loaded_executable,
               api.PJRT_LoadedExecutable_Destroy);
  }

  [[nodiscard]] Buffer upload(std::span<const float> values, const std::vector<std::int64_t>& shape,
                              std::size_t device = 0) const {
    const auto made =
        call(api.PJRT_Client_BufferFromHostBuffer, handle(), values.data(), PJRT_Buffer_Type_F32, shape.data(),
             shape.size(), nullptr, 0U, PJRT_HostBufferSemantics_kImmutableOnlyDuringCall, devices.at(device));
    Buffer buffer = own(made.buffer, api.PJRT_Buffer_Destroy);
    await(made.done_with_host_buffer);
    return buffer;
  }

  [[nodiscard]] std::vector<float> download(const Buffer& buffer) const {
    const std::size_t bytes = call(api.PJRT_Buffer_ToHostBuffer, buffer.get()).dst_size;
    std::vector<float> values(bytes / sizeof(float));
    await(call(api.PJRT_Buffer_ToHostBuffer, buffer.get(), nullptr, values.data(), bytes).event);
    return values;
  }

  /// Starts a program with one row of arguments for each device, and returns the outputs of all, row by row.
  [[nodiscard]] std::vector<Buffer> execute(const Executable& program,
                                            const std::vector<std::vector<PJRT_Buffer*>>& arguments,
                                            std::size_t outputs, PJRT_Event** events = nullptr) const {
    std::vector<PJRT_Buffer*> made(arguments.size() * outputs);
    std::vector<PJRT_Buffer* const*> argument_rows;
    std::vector<PJRT_Buffer**> output_rows;
    for (const auto& row : arguments) {
      output_rows.push_back(made.data() + argument_rows.size() * outputs);
      argument_rows.push_back(row.data());
    }
    PJRT_ExecuteOptions options{};
    options.struct_size = sizeof options;
    call(api.PJRT_LoadedExecutable_Execute, program.get(), &options, argument_rows.data(), arguments.size(),
         arguments.at(0).size(), output_rows.data(), events);
    std::vector<Buffer> results;
    results.reserve(made.size());
    for (PJRT_Buffer* const buffer : made) results.push_back(own(buffer, api.PJRT_Buffer_Destroy));
    return results;
  }

 private:
  Owned<PJRT_Client> client_;
};

}  // namespace example
