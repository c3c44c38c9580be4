#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fold/source.hpp"
#include "log/writer_log.hpp"

namespace stepwatch::detail {

/// A writer, placed among the attempts of its run.
struct PlacedWriter {
  const WriterLog* log = nullptr;
  int attempt = 1;
  std::optional<std::int64_t> archived_from{};
  /// It ran at the same time as an earlier writer of its rank, so it is not a restart of that one.
  bool overlaps = false;

  [[nodiscard]] Source source() const { return {log->header(), log->names(), archived_from}; }
};

/// The writers in a run's folder, and the attempts that they make up.
class RunFolder {
 public:
  /// With a rank, other ranks' files are not opened.
  explicit RunFolder(std::string path, std::optional<int> rank = {}) : path_(std::move(path)), rank_(rank) {}

  /// True if anything is new. Throws `NewerFormat`, or `std::system_error`.
  bool refresh();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// By rank, and a rank's by their start.
  [[nodiscard]] const std::vector<PlacedWriter>& writers() const noexcept { return placed_; }

 private:
  std::string path_;
  std::optional<int> rank_;
  std::map<WriterName, WriterLog> logs_;
  std::vector<PlacedWriter> placed_;
};

}  // namespace stepwatch::detail
