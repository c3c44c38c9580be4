// Loads Fashion-MNIST (Zalando Research, MIT licence) from its gzipped IDX files.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace fashion_mnist {

/// Where Debian's dataset-fashion-mnist package puts the files.
inline constexpr const char* default_folder = "/usr/share/datasets/fashion-mnist";
inline constexpr int pixels = 28 * 28;
inline constexpr int classes = 10;

struct Images {
  std::vector<std::uint8_t> bytes;
  std::vector<std::uint8_t> labels;

  [[nodiscard]] int size() const { return static_cast<int>(labels.size()); }
};

inline std::vector<std::uint8_t> read_idx(const std::string& path, unsigned header_bytes, unsigned data_bytes) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  std::vector<std::uint8_t> data(data_bytes);
  if (!file || gzseek(file.get(), header_bytes, SEEK_SET) < 0 ||
      gzread(file.get(), data.data(), data_bytes) != static_cast<int>(data_bytes)) {
    throw std::runtime_error("cannot read " + path + "; on Debian, install dataset-fashion-mnist");
  }
  return data;
}

inline Images load(const std::string& prefix, unsigned count) {
  Images images{read_idx(prefix + "-images-idx3-ubyte.gz", 16, count * pixels),
                read_idx(prefix + "-labels-idx1-ubyte.gz", 8, count)};
  if (std::ranges::max(images.labels) >= classes) throw std::runtime_error(prefix + " is not Fashion-MNIST");
  return images;
}

inline Images load_training(const std::string& folder) { return load(folder + "/train", 60'000); }
inline Images load_test(const std::string& folder) { return load(folder + "/t10k", 10'000); }

}  // namespace fashion_mnist
