#include "interpose.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <new>
#include <string_view>

namespace faults {
namespace {

constinit Disk the_disk;
constinit thread_local std::uint64_t calls = 0;

bool is_log(int descriptor) {
  char link[64];
  char path[4096];
  std::snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  const ssize_t size = readlink(link, path, sizeof path);
  return size > 0 && std::string_view(path, static_cast<std::size_t>(size)).ends_with(".swlog");
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

Disk& disk() { return the_disk; }
std::uint64_t costly_calls() { return calls; }

FaultyDisk::~FaultyDisk() {
  the_disk.bytes_left = -1;
  the_disk.fails_once = the_disk.stalled = the_disk.sync_stalled = false;
  the_disk.wall_clock_offset_s = the_disk.stalled_writes = 0;
}

}  // namespace faults

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t write(int descriptor, const void* bytes, size_t size) {
  static auto* const real_write = faults::real<decltype(write)>("write");
  faults::Disk& disk = faults::the_disk;
  if (!faults::is_log(descriptor)) return real_write(descriptor, bytes, size);
  ++faults::calls;
  if (disk.stalled) ++disk.stalled_writes;
  while (disk.stalled) usleep(200);
  if (disk.bytes_left == 0) {
    if (disk.kills) raise(SIGKILL);
    if (disk.fails_once) disk.bytes_left = -1;
    errno = disk.error;
    return -1;
  }
  if (disk.bytes_left > 0) {
    size = std::min(size, static_cast<size_t>(disk.bytes_left.load()));
    disk.bytes_left -= static_cast<std::int64_t>(size);
  }
  return real_write(descriptor, bytes, size);
}

extern "C" int fdatasync(int /*descriptor*/) {
  ++faults::calls;
  ++faults::the_disk.syncs;
  while (faults::the_disk.sync_stalled) usleep(200);
  return 0;
}

extern "C" int clock_gettime(clockid_t clock, timespec* now) noexcept {
  static auto* const real_clock = faults::real<decltype(clock_gettime)>("clock_gettime");
  const int result = real_clock(clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += faults::the_disk.wall_clock_offset_s;
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void* operator new(std::size_t size) {
  ++faults::calls;
  if (void* const memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
#endif
