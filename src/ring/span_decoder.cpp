#include "ring/span_decoder.hpp"

#include <bit>

namespace stepwatch::detail {
namespace {

constexpr std::size_t max_outputs = 64;
/// Every state holds these totals, so their number is bounded.
constexpr std::size_t max_allocators = 256;

pb::SpanExtra& extra_of(pb::OpenSpan& span) { return span.extra ? *span.extra : span.extra.emplace(); }

bool is_kind(const pb::OpenSpan& span, SpanKind kind) noexcept { return span.extra && span.extra->kind == kind; }

void add_output(pb::SpanExtra& extra, std::uint64_t type, std::uint64_t rank, const Cursor& cursor) {
  std::size_t outputs = 0;
  for_each_output(extra, [&](DataType /*type*/, std::span<const std::int64_t> /*shape*/) { ++outputs; });
  if (outputs >= max_outputs) return;
  extra.outputs.reserve(extra.outputs.size() + 2 + rank);
  extra.outputs.insert(extra.outputs.end(), {static_cast<std::int64_t>(type), static_cast<std::int64_t>(rank)});
  for (std::uint64_t dimension = 0; dimension < rank; ++dimension)
    extra.outputs.push_back(static_cast<std::int64_t>(cursor.operand(dimension)));
}

}  // namespace

void SpanDecoder::decode(Cursor& cursor, std::uint64_t until, std::uint64_t horizon) {
  const std::uint64_t start = cursor.position();
  for (const Record* record = nullptr; cursor.position() < until && (record = cursor.peek()) != nullptr;) {
    if (record->payload > horizon && has_ticks(kind_of(*record)) && cursor.position() != start) return;
    switch (kind_of(*record)) {
      case RecordKind::span_begin: {
        pb::OpenSpan& span = lane_.spans.emplace_back();
        span.id = record->position & span_id_mask;
        span.name = name_of(*record);
        span.step = lane_.span_step;
        span.start = next_time(*record);
        cursor.consume();
        break;
      }
      case RecordKind::span_end:
        end(span_id_of(*record), next_time(*record));
        cursor.consume();
        break;
      case RecordKind::span_context:
        if (!cursor.has_operands(1)) break;
        lane_.span_step = static_cast<std::int64_t>(record->payload);
        lane_.thread = static_cast<std::uint32_t>(cursor.operand(0));
        lane_.thread_name = name_of(*record);
        cursor.consume(1);
        break;
      case RecordKind::span_attribute: decode_attribute(*record, cursor); break;
      case RecordKind::allocation:
      case RecordKind::free: decode_allocation(*record, cursor); break;
      default: cursor.stop();
    }
  }
}

pb::OpenSpan* SpanDecoder::find(std::uint32_t id) const noexcept {
  const auto found =
      std::find_if(lane_.spans.rbegin(), lane_.spans.rend(), [&](const pb::OpenSpan& span) { return span.id == id; });
  return found != lane_.spans.rend() ? &*found : nullptr;
}

pb::OpenSpan* SpanDecoder::enclosing(pb::OpenSpan* above) const noexcept {
  while (above != lane_.spans.data()) {
    --above;
    if (!above->extra || !above->extra->async) return above;
  }
  return nullptr;
}

void SpanDecoder::decode_attribute(const Record& record, Cursor& cursor) {
  const std::uint64_t operands = record.payload >> 8U & 0xFFU;
  const std::uint64_t argument = record.payload >> 16U;
  if (!cursor.has_operands(operands)) return;
  const std::uint64_t operand = operands != 0 ? cursor.operand(0) : 0;
  if (pb::OpenSpan* const span = find(span_id_of(record))) {
    pb::SpanExtra& extra = extra_of(*span);
    switch (static_cast<SpanAttribute>(record.payload & 0xFFU)) {
      case SpanAttribute::kind:
        extra.kind = static_cast<SpanKind>(argument);
        extra.transferred = operand;
        break;
      case SpanAttribute::async: extra.async = true; break;
      case SpanAttribute::device: extra.device = static_cast<std::uint32_t>(argument + 1); break;
      case SpanAttribute::flops:
        extra.flops = extra.flops.value_or(0) + std::bit_cast<double>(operand);
        extra.precision = static_cast<Precision>(argument % precision_count);
        break;
      case SpanAttribute::output: add_output(extra, argument, operands, cursor); break;
      case SpanAttribute::temp_memory: extra.temp_memory += argument; break;
      case SpanAttribute::persistent_memory: extra.persistent_memory += argument; break;
    }
  }
  cursor.consume(operands);
}

void SpanDecoder::decode_allocation(const Record& record, Cursor& cursor) {
  if (!cursor.has_operands(1)) return;
  const std::uint64_t bytes = std::uint64_t{argument_of(record)} << 40U |
                              std::uint64_t{span_id_of(cursor.at(1))} << 16U | (cursor.operand(0) & 0xFFFFU);
  const bool is_free = kind_of(record) == RecordKind::free;
  pb::OpenSpan* const span = enclosing(lane_.spans.data() + lane_.spans.size());
  if (span != nullptr && !is_free) extra_of(*span).allocated += bytes;
  out_.allocations.push_back({.step = span != nullptr && !is_free ? span->step : lane_.span_step,
                              .time = next_time(record),
                              .address = cursor.operand(0) >> 16U,
                              .bytes = static_cast<std::int64_t>(bytes) * (is_free ? -1 : 1),
                              .thread = lane_.thread,
                              .allocator = name_of(record)});
  cursor.consume(1);
}

void SpanDecoder::add_to_totals(pb::OpenSpan& span, SpanRow& row, pb::OpenSpan* parent) {
  pb::DeviceTotals& totals = state_.totals;
  pb::OperationTotals operations = std::move(span.inner).value_or(pb::OperationTotals{});
  if (span.extra) {
    const pb::SpanExtra& extra = *(row.extra = std::make_shared<const pb::SpanExtra>(std::move(*span.extra)));
    if (extra.async) {
      std::int64_t& busy_until =
          totals.busy_until[std::uint64_t{extra.device} << 3U | static_cast<unsigned>(extra.kind)];
      row.children_ns = std::clamp<std::int64_t>(busy_until - row.start, 0, row.duration);
      busy_until = std::max(busy_until, row.end());
    }
    const auto ns = static_cast<std::uint64_t>(row.busy_ns());
    const auto is_inside = [&](SpanKind kind) {
      return !extra.async &&
             std::any_of(lane_.spans.data(), &span, [&](const pb::OpenSpan& outer) { return is_kind(outer, kind); });
    };
    switch (extra.kind) {
      case SpanKind::operation:
        if (extra.device == 0 && !extra.flops) break;
        if (extra.flops) operations.flops = {{extra.device, extra.precision, *extra.flops}};
        for (pb::FlopsTotal& total : operations.flops) total.device = total.device != 0 ? total.device : extra.device;
        operations.count = 1;
        operations.ns = ns;
        break;
      case SpanKind::host_to_device:
      case SpanKind::device_to_host:
        ++(extra.kind == SpanKind::host_to_device ? totals.h2d_transfers : totals.d2h_transfers);
        totals.transfer_ns += ns;
        break;
      case SpanKind::compilation: totals.compilation_ns += is_inside(SpanKind::compilation) ? 0 : ns; break;
      case SpanKind::cache_hit: ++totals.cache_hits; break;
      case SpanKind::cache_miss: ++totals.cache_misses; break;
    }
  }
  // Only when the spans around it have ended is it known whether one of them is an operation too.
  if (operations.count != 0)
    (parent == nullptr ? totals.operations : parent->inner ? *parent->inner : parent->inner.emplace()).add(operations);
}

void SpanDecoder::end(std::uint32_t id, std::int64_t time) {
  pb::OpenSpan* const span = find(id);
  if (span == nullptr) {  // It began before a state that was too deep to store whole.
    ++state_.discarded.spans;
    return;
  }
  const std::int64_t duration = std::max<std::int64_t>(time - span->start, 0);
  SpanRow& row =
      out_.spans.emplace_back(SpanRow{span->step, span->start, duration, std::min(span->children_ns, duration),
                                      lane_.thread, lane_.thread_name, span->name});
  pb::OpenSpan* const parent = span->extra && span->extra->async ? nullptr : enclosing(span);
  if (parent != nullptr) parent->children_ns = std::min(parent->children_ns + duration, max_time);
  if (span->extra || span->inner) add_to_totals(*span, row, parent);
  lane_.spans.erase(lane_.spans.begin() + (span - lane_.spans.data()));
}

void track_allocators(std::span<AllocationRow> allocations, pb::State& state) {
  if (!std::ranges::is_sorted(allocations, {}, &AllocationRow::time))
    std::ranges::stable_sort(allocations, {}, &AllocationRow::time);
  if (state.refused.allocations != 0) return;  // After a lost free, every sum would be too high.
  auto& allocators = state.totals.allocators;
  for (AllocationRow& row : allocations) {
    if (allocators.size() >= max_allocators && !allocators.contains(row.allocator)) continue;
    pb::Allocator& allocator = allocators[row.allocator];
    // Memory from before the recording began may be freed during it.
    allocator.in_use = row.bytes >= 0
                           ? allocator.in_use + static_cast<std::uint64_t>(row.bytes)
                           : allocator.in_use - std::min(allocator.in_use, static_cast<std::uint64_t>(-row.bytes));
    allocator.peak = std::max(allocator.peak, allocator.in_use);
    row.in_use = allocator.in_use;
  }
}

}  // namespace stepwatch::detail
