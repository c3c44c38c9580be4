#include "live/dashboards/event_curves.hpp"

#include <cmath>
#include <set>

#include "model/names.hpp"
#include "os/clock.hpp"
#include "stepwatch/detail/name_hash.hpp"
#include "store/measure/open_points.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail::tensorboard {
namespace {

constexpr std::size_t max_curves = 10'000;
constexpr std::size_t max_held_bytes = std::size_t{8} << 20U;

}  // namespace

EventCurves::EventCurves(EventFile& file, std::vector<std::string> earlier, Caveats& caveats)
    : file_(file), earlier_(std::move(earlier)), caveats_(caveats) {
  tags_.emplace(hparams_tag, Tag{Kind::text, true});
  if (earlier_.empty()) file_.add_start(INT64_MIN);
}

template <class IsReady>
void EventCurves::write_ready(const IsReady& is_ready) {
  held_bytes_ = 0;
  for (auto& entry : curves_) {
    Curve& curve = entry.second;
    if (!curve.first_unwritten) continue;
    auto next = curve.points.lower_bound(*curve.first_unwritten);
    const auto* const last = next != curve.points.end() ? &*curve.points.rbegin() : nullptr;
    for (; next != curve.points.end() && is_ready(entry.first, *next, &*next == last); ++next) {
      write_point(entry, next->first, next->second);
    }
    curve.first_unwritten = next != curve.points.end() ? std::optional(next->first) : std::nullopt;
    for (std::size_t kept = 0; kept < open_steps && next != curve.points.begin(); ++kept) --next;
    if (next != curve.points.begin()) curve.last_forgotten = std::prev(next)->first;
    curve.points.erase(curve.points.begin(), next);
  }
  file_.flush();
}

EventCurves::Point* EventCurves::point(const Key& key, std::int64_t step, double time) {
  if (held_bytes_ > max_held_bytes) write_ready([](const auto&, const auto&, bool is_last) { return !is_last; });
  const auto wanted = std::tie(key.origin, key.kind, key.group, key.name);
  const auto search = [&]() -> CurveMap::value_type* {
    if (const auto known = curves_.find(wanted); known != curves_.end()) return &*known;
    if (curves_.size() >= max_curves && key.origin != Origin::notes) return nullptr;
    return &*curves_.try_emplace({key.origin, key.kind, std::string(key.group), std::string(key.name)}).first;
  };
  auto* const found = recent_.find(hash_words(key.name), wanted, search);
  if (found == nullptr) {
    caveats_.add("Curves past the first 10,000 are left out", curve_name(key.group, key.name));
    return nullptr;
  }
  Curve& curve = found->second;
  if (step <= curve.last_forgotten) {
    if (key.origin != Origin::notes) caveats_.add("Points that came long after later steps are left out", curve.tag);
    return nullptr;
  }
  curve.first_unwritten = std::min(curve.first_unwritten.value_or(step), step);
  Point& point = curve.points.try_emplace(curve.points.end(), step, Point{time, 0, {}, {}})->second;
  point.round = round_;
  held_bytes_ += sizeof point + key.group.size() + key.name.size();
  return &point;
}

void EventCurves::set(const Key& key, std::int64_t step, double time, std::string value) {
  Point* const found = point(key, step, time);
  if (found == nullptr) return;
  held_bytes_ += value.size();
  found->value = std::move(value);
}

void EventCurves::read_earlier(std::optional<std::int64_t> first_step) {
  has_read_earlier_ = true;
  for (auto& [name, tag] : tags_) tag.last_kept.reset();
  std::set<std::string_view> superseded;
  for (const std::string& path : earlier_) {
    read_points(path, [&](std::string_view name, Kind kind, std::int64_t step) {
      auto tag = tags_.find(name);
      if (tag == tags_.end()) tag = tags_.emplace(name, Tag{kind}).first;
      if (first_step && step >= *first_step) {
        if (name != hparams_tag) superseded.insert(tag->first);
      } else {
        tag->second.last_kept = step;
      }
    });
  }
  const double now = static_cast<double>(os::unix_ns()) / 1e9;
  for (const std::string_view name : superseded) file_.add(name, *first_step, now, eraser_value());
}

void EventCurves::restart_at(std::int64_t first_step) {
  if (earlier_.empty()) return;
  file_.add_start(first_step);
  read_earlier(first_step);
}

void EventCurves::replay_from(std::int64_t first_step) {
  write_all();  // A point that came after the eraser would take it back.
  file_.add_start(first_step);
  read_earlier(first_step);
  const double now = static_cast<double>(os::unix_ns()) / 1e9;
  for (auto& [key, curve] : curves_) {
    const auto replayed = curve.points.lower_bound(first_step);
    if (replayed == curve.points.end() && curve.last_forgotten < first_step) continue;
    curve.points.erase(replayed, curve.points.end());
    if (curve.first_unwritten >= first_step) curve.first_unwritten.reset();
    if (curve.last_forgotten >= first_step) curve.last_forgotten = std::max(first_step, INT64_MIN + 1) - 1;
    if (!curve.tag.empty()) file_.add(curve.tag, first_step, now, eraser_value());
  }
}

void EventCurves::write_point(CurveMap::value_type& entry, std::int64_t step, const Point& point) {
  if (!has_read_earlier_) read_earlier(std::nullopt);
  const Kind kind = std::get<Kind>(entry.first);
  std::string& tag = entry.second.tag;
  if (tag.empty()) {
    const std::string wanted = valid_utf8(curve_name(std::get<2>(entry.first), std::get<3>(entry.first)));
    tag = claim_name(wanted.empty() ? "(no name)" : wanted, [&](const std::string& name) {
      Tag& known = tags_.try_emplace(name, Tag{kind}).first->second;
      return known.kind == kind && !std::exchange(known.taken, true);
    });
  }
  if (!earlier_.empty() && step <= tags_.at(tag).last_kept) return;
  if (kind != Kind::scalar) return file_.add(tag, step, point.time, point.value);
  const double number = point.mean.number();
  const auto rounded = static_cast<float>(number);
  if (std::isfinite(number) && rounded != number && !std::isnormal(rounded)) {
    caveats_.add("TensorBoard holds 32-bit floats, so numbers past their range become infinite or zero", tag);
  }
  file_.add(tag, step, point.time, scalar_value(rounded));
}

void EventCurves::write_settled(std::int64_t newest_step, std::int64_t ended_step) {
  const std::uint64_t this_round = round_++;
  write_ready([&](const auto& key, const auto& place, bool is_last) {
    const auto& [origin, kind, group, name] = key;
    const auto& [step, point] = place;
    if (origin == Origin::steps || origin == Origin::notes) return true;
    if (point.round == this_round) return false;
    // Reports and samples go on after a step's end, until the next begins.
    return !is_last || step < newest_step || (group == "training" && step <= ended_step);
  });
}

void EventCurves::write_all() {
  write_ready([](const auto&, const auto&, bool) { return true; });
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail::tensorboard
