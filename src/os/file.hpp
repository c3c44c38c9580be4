// Files and mappings. Unless it says otherwise, a call that fails throws std::system_error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace stepwatch::detail::os {

/// Pages that are faulted in as they are first written.
class Mapping {
 public:
  /// Zeroed memory that belongs to no file.
  static Mapping anonymous(std::size_t size);

  Mapping(Mapping&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  [[nodiscard]] char* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  friend class File;
  Mapping(void* data, std::size_t size) noexcept : data_(static_cast<char*>(data)), size_(size) {}

  char* data_;
  std::size_t size_;
};

class File {
 public:
  /// Fails if the file exists.
  static File create(const std::string& path);
  /// Refuses anything but a regular file, so a pipe in its place can't block the caller.
  static File open_to_read(const std::string& path);

  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(path_, other.path_);
    return *this;
  }
  ~File();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] std::uint64_t size() const;
  /// Returns fewer bytes than asked only at the end of the file.
  std::size_t read(std::uint64_t offset, char* into, std::size_t size) const;
  /// Does not throw: returns the number of bytes written, and sets `error` if that is not all.
  std::size_t append(std::string_view bytes, std::error_code& error) const noexcept;
  void sync() const;
  /// Allocates the range on the disk first, because a full disk raises SIGBUS in a sparse mapping.
  [[nodiscard]] Mapping allocate_and_map(std::uint64_t offset, std::size_t size) const;

 private:
  File(std::string path, int flags);

  int descriptor_;
  std::string path_;
};

std::size_t page_size() noexcept;
/// ext4, XFS or tmpfs: the file systems where a shared mapping is cheap and its allocation holds.
bool is_safe_to_map(const std::string& folder) noexcept;
/// Stays right when the process changes its working folder.
std::string absolute_path(const std::string& path);
void create_folders(const std::string& path);
/// Makes the names of new files durable.
void sync_folder(const std::string& path);
/// The names in a folder, sorted.
std::vector<std::string> list_folder(const std::string& path);
/// False only if the path is known to be missing.
bool may_exist(const std::string& path) noexcept;
bool is_own_file(const std::string& path) noexcept;
void remove_file(const std::string& path) noexcept;
/// Across file systems. `to` appears whole or not at all.
void move_file(const std::string& from, const std::string& to);
/// Of a file in /proc or /sys; empty if it can't be read.
std::string first_line(const std::string& path);

}  // namespace stepwatch::detail::os
