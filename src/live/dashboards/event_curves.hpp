#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "live/dashboards/caveats.hpp"
#include "live/dashboards/event_file.hpp"
#include "model/logged_point.hpp"
#include "model/recent_entries.hpp"
#include "os/less_as.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail::tensorboard {

/// Holds points until their step's values are all in, and writes each curve's by rising step, because
/// TensorBoard takes a step that goes back for a restart.
class EventCurves {
 public:
  /// What a curve is made of. Those of different origins never mix, even with one name.
  enum class Origin : std::uint8_t { logged, steps, sensors, notes };

  struct Key {
    Origin origin;
    Kind kind;
    std::string_view group;
    std::string_view name;
  };

  struct Point {
    double time = 0;
    /// The number of calls of `write_settled` before its last value.
    std::uint64_t round = 0;
    /// A scalar has a mean, and the other kinds an encoded value.
    LoggedPoint mean;
    std::string value;
  };

  /// `earlier` are the files that this one continues.
  EventCurves(EventFile& file, std::vector<std::string> earlier, Caveats& caveats);

  /// Null if the point can't be shown. It is valid until the next call.
  Point* point(const Key& key, std::int64_t step, double time);
  /// Sets a text's or a histogram's point.
  void set(const Key& key, std::int64_t step, double time, std::string value);

  /// Removes what the earlier files have from this step on.
  void restart_at(std::int64_t first_step);

  /// The same for this file too.
  void replay_from(std::int64_t first_step);

  /// Writes the points that have had no value since the call before, and whose steps are over.
  void write_settled(std::int64_t newest_step, std::int64_t ended_step);
  void write_all();

 private:
  struct Curve {
    /// Those not written yet, and the last few that were, so that a late value can correct them.
    std::map<std::int64_t, Point> points;
    std::optional<std::int64_t> first_unwritten;
    std::optional<std::int64_t> last_forgotten;
    std::string tag;
  };
  using CurveMap = std::map<std::tuple<Origin, Kind, std::string, std::string>, Curve,
                            LessAs<std::tuple<Origin, Kind, std::string_view, std::string_view>>>;

  struct Tag {
    Kind kind;
    bool taken = false;
    /// The last of the earlier files' points that stays. Writing at or before it would erase them.
    std::optional<std::int64_t> last_kept{};
  };

  void read_earlier(std::optional<std::int64_t> first_step);
  /// Writes each curve up to the first point that `is_ready(key, step and point, is_last)` refuses.
  template <class IsReady>
  void write_ready(const IsReady& is_ready);
  void write_point(CurveMap::value_type& entry, std::int64_t step, const Point& point);

  EventFile& file_;
  std::vector<std::string> earlier_;
  bool has_read_earlier_ = false;
  Caveats& caveats_;
  CurveMap curves_;
  RecentEntries<CurveMap::value_type> recent_;
  std::map<std::string, Tag, std::less<>> tags_;
  std::uint64_t round_ = 0;
  std::size_t held_bytes_ = 0;
};

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail::tensorboard
