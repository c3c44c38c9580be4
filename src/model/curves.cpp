#include "model/curves.hpp"

#include <map>
#include <unordered_map>

#include "model/lowest_keys.hpp"
#include "model/recent_entries.hpp"
#include "store/measure/open_points.hpp"
#include "store/replay/step_filter.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {
namespace {

struct JoinedCurve {
  const CurveKey* key = nullptr;
  std::size_t number = 0;
  OpenPoints<DatedPoint> open{};
  /// Its values come too late for `open`.
  bool is_unordered = false;
};

class CurveTable {
 public:
  /// In the order of their first values.
  std::vector<JoinedCurve*> curves;

  /// Calls `visit(curve, writer, value, events)` with each value that is chosen.
  template <class Visit>
  void read(Writers writers, const CurveChoice& choice, const Visit& visit) {
    for (const PlacedWriter& writer : writers) {
      const StepFilter filter{choice.steps, writer.archive};
      const NameList& names = writer.log->names();
      std::unordered_map<std::uint64_t, JoinedCurve*> by_ids;
      RecentEntries<decltype(by_ids)::value_type> recent;
      writer.log->replay(filter.narrow({.values = true}), [&](const Events& events) {
        for (const ValueRow& value : events.values) {
          if (value.role != ValueRole::metric || !filter.takes(value)) continue;
          const bool is_apart = choice.first_apart && value.type >= *choice.first_apart;
          const std::uint64_t ids =
              std::uint64_t{value.group} << 17U | std::uint64_t{value.name} << 1U | (is_apart ? 1 : 0);
          const auto search = [&] {
            const auto [known, is_new] = by_ids.try_emplace(ids);
            if (is_new) known->second = find({names[value.group], names[value.name], is_apart}, choice);
            return &*known;
          };
          JoinedCurve* const curve = recent.find(value.name, ids, search)->second;
          if (curve != nullptr) visit(*curve, writer, value, events);
        }
      });
    }
  }

 private:
  JoinedCurve* find(CurveKey key, const CurveChoice& choice) {
    if (choice.wants && !choice.wants(key)) return nullptr;
    const auto [entry, is_new] = by_key_.try_emplace(std::move(key));
    entry->second.key = &entry->first;
    if (is_new) entry->second.number = curves.size(), curves.push_back(&entry->second);
    return &entry->second;
  }

  std::map<CurveKey, JoinedCurve> by_key_;
};

void add_to(DatedPoint& point, const PlacedWriter& writer, const ValueRow& value, const Events& events) {
  if (point.empty()) {
    point.attempt = writer.attempt;
    point.unix_time = writer.source().unix_time(value.time / 1000 * 1000);
    point.axis = value.axis != no_name ? writer.log->names().view(value.axis) : "";
    point.recorded_step = value.axis != no_name ? std::optional(value.step) : std::nullopt;
  }
  point.add(value, events);
}

}  // namespace

void for_each_point(Writers writers, const CurveChoice& choice,
                    const std::function<void(const CurveKey&, std::int64_t, const DatedPoint&)>& give) {
  CurveTable table;
  table.read(writers, choice, [](JoinedCurve& curve, const PlacedWriter&, const ValueRow& value, const Events&) {
    curve.open.at(value.place(), [](std::int64_t /*step*/, const DatedPoint& /*point*/) {});
  });
  for (JoinedCurve* const curve : table.curves) curve->is_unordered = !std::exchange(curve->open, {}).is_exact();

  const auto giver = [&](const JoinedCurve& curve) {
    return [&give, &curve](std::int64_t step, const DatedPoint& point) { give(*curve.key, step, point); };
  };
  // The unordered curves' points wait here, by curve and step.
  LowestKeys<std::pair<std::size_t, std::int64_t>, DatedPoint> held(choice.most_held_points);
  std::size_t finished = 0;
  const auto finish_curves_before = [&](std::size_t end) {
    for (; finished < end; ++finished) table.curves[finished]->open.flush(giver(*table.curves[finished]));
  };
  bool is_first_pass = true;
  do {
    table.read(writers, choice,
               [&](JoinedCurve& curve, const PlacedWriter& writer, const ValueRow& value, const Events& events) {
                 DatedPoint* const point = curve.is_unordered ? held.find({curve.number, value.place()})
                                           : is_first_pass    ? &curve.open.at(value.place(), giver(curve))
                                                              : nullptr;
                 if (point != nullptr) add_to(*point, writer, value, events);
               });
    is_first_pass = false;
    for (const auto& [place, point] : held.take()) {
      finish_curves_before(place.first);
      give(*table.curves[place.first]->key, place.second, point);
    }
  } while (held.next_pass());
  finish_curves_before(table.curves.size());
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
