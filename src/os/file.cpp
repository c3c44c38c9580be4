#include "os/file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

namespace stepwatch::detail::os {
namespace {

[[noreturn]] void fail(const std::string& what, int error = errno) {
  throw std::system_error(error, std::generic_category(), what);
}

}  // namespace

Mapping Mapping::anonymous(std::size_t size) {
  void* const data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) fail("cannot allocate memory");
  return {data, size};
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

File::File(std::string path, int flags)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC, 0666)), path_(std::move(path)) {
  if (descriptor_ < 0) fail(((flags & O_CREAT) != 0 ? "cannot create " : "cannot open ") + path_);
}

File File::create(const std::string& path) { return {path, O_RDWR | O_CREAT | O_EXCL}; }

File File::open_to_read(const std::string& path) {
  File file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (fstat(file.descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) fail(path + " is not a regular file", EINVAL);
  return file;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail("cannot read " + path_);
  return static_cast<std::uint64_t>(status.st_size);
}

std::size_t File::read(std::uint64_t offset, char* into, std::size_t size) const {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = pread(descriptor_, into + done, size - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail("cannot read " + path_);
    done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  return done;
}

std::size_t File::append(std::string_view bytes, std::error_code& error) const noexcept {
  std::size_t done = 0;
  error.clear();
  while (done < bytes.size()) {
    const ssize_t count = ::write(descriptor_, bytes.data() + done, bytes.size() - done);
    if (count > 0) {
      done += static_cast<std::size_t>(count);
    } else if (count == 0 || errno != EINTR) {
      error.assign(count == 0 ? EIO : errno, std::generic_category());
      break;
    }
  }
  return done;
}

void File::sync() const {
  if (fdatasync(descriptor_) != 0 && errno != EINVAL) fail("cannot sync " + path_);
}

Mapping File::allocate_and_map(std::uint64_t offset, std::size_t size) const {
  // Passing the limit would raise SIGXFSZ on the caller's thread.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur) fail("cannot grow " + path_, EFBIG);
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size));
  if (error != 0) fail("cannot grow " + path_, error);
  void* const data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, static_cast<off_t>(offset));
  if (data == MAP_FAILED) fail("cannot map " + path_);
  return {data, size};
}

std::size_t page_size() noexcept { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

bool is_safe_to_map(const std::string& folder) noexcept {
  struct statfs status{};
  return statfs(folder.c_str(), &status) == 0 &&
         (status.f_type == EXT4_SUPER_MAGIC || status.f_type == XFS_SUPER_MAGIC || status.f_type == TMPFS_MAGIC);
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const auto absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute.string();
}

void create_folders(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail("cannot create " + path, error.value());
}

void sync_folder(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);  // Some file systems refuse this, and nothing else can be done there.
  ::close(descriptor);
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) names.push_back(entry.path().filename());
  if (error) fail("cannot read " + path, error.value());
  std::sort(names.begin(), names.end());
  return names;
}

bool may_exist(const std::string& path) noexcept { return access(path.c_str(), F_OK) == 0 || errno != ENOENT; }

bool is_own_file(const std::string& path) noexcept {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

void remove_file(const std::string& path) noexcept { unlink(path.c_str()); }

void move_file(const std::string& from, const std::string& to) {
  const std::string partial = to + ".partial" + std::to_string(gettid());
  std::error_code error;
  std::filesystem::copy_file(from, partial, error);
  if (!error) std::filesystem::rename(partial, to, error);
  remove_file(error ? partial : from);
  if (error) fail("cannot move " + from, error.value());
}

std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

}  // namespace stepwatch::detail::os
