#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fold/source.hpp"
#include "log/writer_log.hpp"

namespace stepwatch::detail {

/// A writer, placed among the attempts of its run. `Source` explains the fields.
struct PlacedWriter {
  const WriterLog* log = nullptr;
  int attempt = 1;
  std::optional<std::int64_t> archived_from{};
  bool overlaps = false;
  std::int64_t downtime_ns = 0;

  [[nodiscard]] Source source() const { return {log->header(), log->names(), archived_from, overlaps, downtime_ns}; }
};

/// The writers in a run's folder, and the attempts that they make up.
class RunFolder {
 public:
  /// With a rank, only its files are opened, and the lowest rank's if `with_lowest`.
  explicit RunFolder(std::string path, std::optional<int> rank = {}, bool with_lowest = false)
      : path_(std::move(path)), rank_(rank), with_lowest_(with_lowest) {}

  /// True if anything is new. Throws `NewerFormat`, or `std::system_error`.
  bool refresh();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// By rank, and a rank's by their start.
  [[nodiscard]] const std::vector<PlacedWriter>& writers() const noexcept { return placed_; }

 private:
  std::string path_;
  std::optional<int> rank_;
  bool with_lowest_;
  std::map<WriterName, WriterLog> logs_;
  std::vector<PlacedWriter> placed_;
};

}  // namespace stepwatch::detail
