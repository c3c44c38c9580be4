#include "ring/main_decoder.hpp"

#include <bit>
#include <cstring>

#include "ring/cursor.hpp"
#include "ring/span_decoder.hpp"
#include "ring/timeline.hpp"

namespace stepwatch::detail {
namespace {

constexpr bool is_timed(RecordKind kind) noexcept { return kind != RecordKind::value && kind != RecordKind::count; }

class MainDecoder {
 public:
  MainDecoder(const std::vector<LaneHeads>& heads, const std::vector<bool>& behind, std::int64_t latest,
              pb::State& state, Events& out)
      : behind_(behind), latest_(latest), state_(state), out_(out), timeline_(state.timeline, out) {
    for (std::size_t index = 0; index < heads.size(); ++index) {
      const auto& [lane, due, head, detail] = heads[index];
      pb::LaneState& lane_state = state.lanes[index];
      if (lane == nullptr || lane_state.main_position == head) continue;
      sources_.push_back(
          {Cursor(lane->main_records(), lane->main_capacity, lane_state.main_position, head), due, &lane_state});
    }
  }

  void run(std::uint64_t budget, DrainResult& result) {
    for (; Source* const source = earliest(); --budget) {
      if (budget == 0 || !decode(*source)) {
        result.more = true;
        break;
      }
    }
    for (const Source& source : sources_) {
      source.lane->main_position = source.cursor.position();
      result.stopped = result.stopped || source.cursor.stopped();
    }
  }

 private:
  struct Source {
    Cursor cursor;
    std::uint64_t due;
    pb::LaneState* lane;
  };

  /// Null once nothing is due. A record without a time goes straight after the one before it.
  Source* earliest() noexcept {
    Source* best = nullptr;
    std::uint64_t best_ticks = 0;
    bool any_due = false;
    for (Source& source : sources_) {
      const Record* const record = source.cursor.peek();
      if (record == nullptr) continue;
      any_due = any_due || source.cursor.position() < source.due;
      const std::uint64_t ticks = is_timed(kind_of(*record)) ? record->payload : 0;
      if (best == nullptr || ticks < best_ticks) std::tie(best, best_ticks) = std::pair(&source, ticks);
    }
    return any_due ? best : nullptr;
  }

  [[nodiscard]] std::int64_t time(const Record& record) const noexcept {
    return time_of(state_.clock, record.payload, latest_);
  }

  [[nodiscard]] std::optional<std::int64_t> epoch() const noexcept {
    const pb::TimelineState& open = state_.timeline;
    return open.step ? open.step->epoch : open.epoch ? std::optional(open.epoch->number) : std::nullopt;
  }

  /// False if the entry has to wait for a detail ring.
  bool decode(Source& source) {
    Cursor& cursor = source.cursor;
    const Record record = *cursor.peek();
    switch (kind_of(record)) {
      case RecordKind::value:
        if (argument_of(record) >= static_cast<unsigned>(ValueType::text)) break;
        out_.values.push_back({.step = source.lane->value_step,
                               .time = source.lane->value_time,
                               .epoch = epoch(),
                               .bits = record.payload,
                               .name = name_of(record),
                               .type = static_cast<ValueType>(argument_of(record))});
        cursor.consume();
        return true;
      case RecordKind::count:
        timeline_.count(argument_of(record), record.payload);
        cursor.consume();
        return true;
      case RecordKind::order: cursor.consume(); return true;
      case RecordKind::long_value: decode_long_value(record, cursor); return true;
      case RecordKind::foreign_span_end: return decode_foreign_end(record, cursor);
      default:
        if (kind_of(record) < RecordKind::step_begin || kind_of(record) > RecordKind::pause) break;
        decode_mark(record, source);
        return true;
    }
    cursor.stop();
    return true;
  }

  void decode_mark(const Record& record, Source& source) {
    const RecordKind kind = kind_of(record);
    const bool has_operand = kind == RecordKind::step_begin || kind == RecordKind::epoch_begin ||
                             kind == RecordKind::activity_begin || kind == RecordKind::activity_end;
    if (has_operand && !source.cursor.has_operands(1)) return;
    const std::uint64_t operand = has_operand ? source.cursor.operand(0) : 0;
    source.cursor.consume(has_operand ? 1 : 0);

    const auto activity = static_cast<Activity>(argument_of(record) % activity_count);
    timeline_.advance(time(record));
    switch (kind) {
      case RecordKind::step_begin:
        source.lane->value_step = static_cast<std::int64_t>(operand);
        source.lane->value_time = state_.timeline.sliced_until;
        return timeline_.begin_step(source.lane->value_step);
      case RecordKind::step_end:
        if (argument_of(record) == next_step_dropped) timeline_.drop_steps();
        return timeline_.end_step();
      case RecordKind::phase_begin: return timeline_.begin_phase(name_of(record), activity);
      case RecordKind::phase_end: return timeline_.end_phase();
      case RecordKind::epoch_begin: return timeline_.begin_epoch(static_cast<std::int64_t>(operand));
      case RecordKind::epoch_end: return timeline_.end_epoch();
      case RecordKind::activity_begin: return timeline_.begin_activity(name_of(record), activity, operand);
      case RecordKind::pause: return timeline_.set_paused(argument_of(record) != 0);
      default: return timeline_.end_activity(operand);
    }
  }

  void decode_long_value(const Record& record, Cursor& cursor) {
    if (!cursor.has_operands(long_value_operands)) return;
    ValueRow value{.step = static_cast<std::int64_t>(cursor.operand(0)),
                   .time = time(record),
                   .epoch = epoch(),
                   .bits = cursor.operand(2),
                   .weight = std::bit_cast<double>(cursor.operand(3)),
                   .group = static_cast<NameId>(cursor.operand(1)),
                   .name = name_of(record),
                   .role = static_cast<ValueRole>(cursor.operand(1) >> 16U & 7U),
                   .type = static_cast<ValueType>(argument_of(record))};
    const std::uint64_t text_size = value.type == ValueType::text ? value.bits : 0;
    if (value.type > ValueType::text || text_size > max_text_bytes) return cursor.stop();
    const std::uint64_t words = (text_size + 7) / 8;
    if (!cursor.has_operands(long_value_operands + words)) return;
    if (value.type == ValueType::text) {
      value.bits = out_.texts.size();
      std::string& text = out_.texts.emplace_back(words * 8, '\0');
      for (std::uint64_t word = 0; word < words; ++word) {
        const std::uint64_t bytes = cursor.operand(long_value_operands + word);
        std::memcpy(&text[word * 8], &bytes, 8);
      }
      text.resize(text_size);
    }
    const auto& step = state_.timeline.step;
    if (step && step->number == value.step && value.group == training_group) value.time = step->start;
    out_.values.push_back(value);
    cursor.consume(long_value_operands + words);
  }

  bool decode_foreign_end(const Record& record, Cursor& cursor) {
    if (!cursor.has_operands(1)) return true;
    const std::uint64_t index = cursor.operand(0);
    if (index < behind_.size()) {
      if (behind_[index]) return false;
      SpanDecoder(state_, index, latest_, out_).end(span_id_of(record), time(record));
    }
    cursor.consume(1);
    return true;
  }

  const std::vector<bool>& behind_;
  std::int64_t latest_;
  pb::State& state_;
  Events& out_;
  Timeline timeline_;
  std::vector<Source> sources_;
};

}  // namespace

void decode_main_rings(const std::vector<LaneHeads>& heads, const std::vector<bool>& behind, std::uint64_t budget,
                       std::int64_t latest, pb::State& state, Events& out, DrainResult& result) {
  MainDecoder(heads, behind, latest, state, out).run(budget, result);
}

}  // namespace stepwatch::detail
