#include "store/replay/tail.hpp"

#include "store/format/frame.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

namespace {

template <class SomeEvents, class Visit>
void for_each_kind(SomeEvents& events, const Visit& visit) {
  std::size_t kind = 0;
  [&](auto&... rows) { (visit(kind++, rows), ...); }(events.slices, events.steps, events.epochs, events.values,
                                                     events.samples, events.ledger, events.waits, events.departures,
                                                     events.stacks);
}

}  // namespace

TailRows::TailRows(const Events& events) noexcept {
  for_each_kind(events, [&](std::size_t kind, const auto& rows) { counts_[kind] = rows.size(); });
}

void TailRows::skip(Events& events) noexcept {
  for_each_kind(events, [&](std::size_t kind, auto& rows) {
    const std::size_t skipped = std::min(counts_[kind], rows.size());
    rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(skipped));
    counts_[kind] -= skipped;
  });
}

bool is_behind(const pb::State& state, const pb::State& other) noexcept {
  for (std::size_t lane = 0; lane < std::min(state.lanes.size(), other.lanes.size()); ++lane) {
    const pb::LaneState &own = state.lanes[lane], &others = other.lanes[lane];
    if (own.main_position < others.main_position || own.detail_position < others.detail_position) return true;
  }
  return false;
}

void encode_tail(const pb::Names& names, const Events& events, const pb::State& state, Commit& commit) {
  if (!names.names.empty()) commit.add(names);
  encode_all_but_detail(events, commit);
  encode_spans(events, commit);
  encode_allocations(events, commit);
  commit.add(state);
}

Commit Tail::encode() const {
  Commit encoded(commit);
  if (header) encoded.add(*header);
  encode_tail(names.from(0), events, state, encoded);
  return encoded;
}

std::optional<Tail> Tail::read(const std::string& path) {
  Tail tail;
  return tail.read_on(path) ? std::optional(std::move(tail)) : std::nullopt;
}

void Tail::complete_from(const std::optional<Tail>& written) {
  if (!written || written->commit < commit) return;
  if (written->commit > commit || is_behind(state, written->state)) {
    header = std::exchange(*this, *written).header;
    return;
  }
  const auto fill = [](auto& rows, const auto& from) {
    if (rows.empty()) rows = from;
  };
  fill(events.samples, written->events.samples);
  fill(events.waits, written->events.waits);
  fill(events.departures, written->events.departures);
  fill(events.stacks, written->events.stacks);
}

bool Tail::read_on(const std::string& path) {
  constexpr Wanted rows{.timeline = true,
                        .values = true,
                        .spans = true,
                        .allocations = true,
                        .samples = true,
                        .ledger = true,
                        .stacks = true};
  const std::uint64_t before = bytes;
  makes_sense([&] {
    Events part;
    std::uint64_t end = bytes;
    try {
      for (FrameReader frames(path, {bytes, UINT64_MAX}); const auto frame = frames.next();) {
        const pb::Chunk chunk = decode_chunk(frame->payload);
        if (end == 0 && commit == 0) commit = chunk.commit;
        if (frame->place.begin != std::exchange(end, frame->place.end) || chunk.commit != commit) return;
        if (chunk.kind == pb::ChunkKind::header) header = decode_header(chunk);
        if (chunk.kind == pb::ChunkKind::names) names.add(decode_names(chunk));
        Events decoded;
        decode_wanted(chunk, rows, decoded);
        part.take(decoded);
        if (chunk.kind != pb::ChunkKind::state) continue;
        state = decode_state(chunk);
        events.take(part);
        bytes = end;
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): there is none, or it is someone else's
    }
  });
  return bytes != before;
}

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
