#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "stepwatch/detail/recorder.hpp"
#include "stepwatch/enums.hpp"

namespace stepwatch {

/// The less common arguments of `Run::span`.
struct SpanOptions {
  /// On the thread that runs the steps, the span's time counts as this activity.
  std::optional<Activity> activity{};
  /// The step that the span belongs to, for a prefetcher or a completion callback.
  std::optional<std::int64_t> step{};
};

/// Times one operation, from `Run::span` until it is destroyed. It may be moved to another thread.
class [[nodiscard]] Span {
 public:
  /// A span that records nothing.
  Span() noexcept = default;
  Span(Span&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Span& operator=(Span&& other) noexcept {
    const detail::SpanHandle taken = std::exchange(other.handle_, {});
    end();
    handle_ = taken;
    return *this;
  }
  [[gnu::always_inline]] ~Span() { end(); }

  /// Ends the span before its scope does.
  [[gnu::always_inline]] void end() noexcept {
    const detail::SpanHandle span = std::exchange(handle_, {});
    if (span.lane == nullptr) return;
    if (span.activity_parts == 0 && span.lane->is_mine()) [[likely]] {
      const detail::Ring& ring = span.lane->detail;
      const std::uint64_t ticks = detail::read_counter();
      ring.push(ring.next(), make_tag(detail::RecordKind::span_end, span.id), ticks);
    } else {
      span.lane->recorder->end_span(span);
    }
  }

 private:
  friend class Run;

  explicit Span(detail::SpanHandle handle) noexcept : handle_(handle) {}

  [[gnu::always_inline]] static detail::SpanHandle begin(detail::Recorder& recorder, Name name) noexcept {
    detail::Lane& lane = recorder.likely_lane();
    const std::uint64_t name_id = recorder.find_name(name.text());
    if (lane.is_mine() && detail::Recorder::is_name_id(name_id)) [[likely]] {
      const std::uint64_t reserved = lane.reserved.load(std::memory_order_relaxed) + 2;
      if (reserved <= lane.detail.limit && lane.span_step == recorder.span_step.load(std::memory_order_relaxed))
          [[likely]] {
        lane.reserved.store(reserved, std::memory_order_relaxed);
        const std::uint64_t position = lane.detail.next();
        lane.detail.push(position, make_tag(detail::RecordKind::span_begin, static_cast<std::uint32_t>(name_id)),
                         detail::read_counter());
        return {&lane, static_cast<std::uint32_t>(position) & detail::span_id_mask};
      }
    }
    return recorder.begin_span(name.text());
  }

  detail::SpanHandle handle_;
};

}  // namespace stepwatch
