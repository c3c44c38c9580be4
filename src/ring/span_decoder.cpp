#include "ring/span_decoder.hpp"

namespace stepwatch::detail {

void SpanDecoder::decode(Cursor& cursor, std::uint64_t budget) {
  for (const Record* record = nullptr; budget > 0 && (record = cursor.peek()) != nullptr; --budget) {
    switch (kind_of(*record)) {
      case RecordKind::span_begin:
        lane_.spans.push_back({.id = record->position & span_id_mask,
                               .name = name_of(*record),
                               .step = lane_.span_step,
                               .start = next_time(*record)});
        cursor.consume();
        break;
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
      default: cursor.stop();
    }
  }
}

void SpanDecoder::end(std::uint32_t id, std::int64_t time) {
  auto& open = lane_.spans;
  std::size_t depth = open.size();
  while (depth > 0 && open[depth - 1].id != id) --depth;
  if (depth == 0) {  // It began before a state that was too deep to store whole.
    ++state_.discarded.spans;
    return;
  }
  const pb::OpenSpan& span = open[depth - 1];
  const std::int64_t duration = std::max<std::int64_t>(time - span.start, 0);
  out_.spans.push_back({span.step, span.start, duration, std::min(span.children_ns, duration), lane_.thread,
                        lane_.thread_name, span.name});
  if (depth > 1) open[depth - 2].children_ns = std::min(open[depth - 2].children_ns + duration, max_time);
  open.erase(open.begin() + static_cast<std::ptrdiff_t>(depth - 1));
}

}  // namespace stepwatch::detail
