#pragma once

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace support {

/// A new folder that is removed with everything in it.
class Scratch {
 public:
  Scratch() : path_(std::filesystem::temp_directory_path() / "stepwatch-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }

  [[nodiscard]] std::vector<std::string> files(const std::string& extension) const {
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      if (entry.path().extension() == extension) found.push_back(entry.path());
    }
    return found;
  }

  [[nodiscard]] std::uintmax_t log_bytes() const {
    std::uintmax_t bytes = 0;
    for (const std::string& file : files(".swlog")) bytes += std::filesystem::file_size(file);
    return bytes;
  }

 private:
  std::string path_;
};

}  // namespace support
