// The producer's side of a ring. docs/format.md describes the records and their recovery.
//
//   record    16 bytes: a payload, a tag, and the low half of the record's own position
//   entry     a record and the operand records after it; published as a whole
//   position  the count of records written before this one; it never wraps
//   head      the position after the last published entry, kept in the mapped file
//   tail      the position up to which the log holds the entries
//
//        tail                    head         limit           tail + capacity
//   ------|=======================|------------|---------------------|
//    free   waits for the writer    inline path   the compiled code looks at the tail again,
//                                   may write     wakes the writer, and waits or drops
#pragma once

#include <atomic>
#include <cstdint>

namespace stepwatch::detail {

/// Dead processes' rings hold these numbers, so new kinds go last.
enum class RecordKind : std::uint8_t {
  none,
  operand,
  // The main ring.
  value,
  count,
  long_value,
  order,
  step_begin,
  step_end,
  phase_begin,
  phase_end,
  epoch_begin,
  epoch_end,
  activity_begin,
  activity_end,
  pause,
  cache_lookup,
  // The detail ring.
  span_context,
  span_begin,
  span_end,
  foreign_span_end,
  span_attribute,
  allocation,
  free,
  queue_span,
  // The main ring again.
  resume,
};

struct Record {
  std::uint64_t payload;
  /// The kind in the top byte. Below it a span's id, or a small argument above a 16-bit name.
  std::uint32_t tag;
  /// Tells a record from an older one in the same place, which a power loss can leave behind.
  std::uint32_t position;
};
static_assert(sizeof(Record) == 16);

/// A span's id is the position of its first record, cut to fit a tag.
inline constexpr std::uint32_t span_id_mask = 0xFFFFFF;

constexpr std::uint32_t make_tag(RecordKind kind, std::uint32_t name_or_id = 0, std::uint32_t argument = 0) noexcept {
  return static_cast<std::uint32_t>(kind) << 24U | argument << 16U | name_or_id;
}

/// The low byte of a `span_attribute`'s payload. The next holds its number of operands, and the rest an argument.
enum class SpanAttribute : std::uint8_t { kind, async, device, flops, output, temp_memory, persistent_memory };

enum class SpanKind : std::uint8_t { operation, host_to_device, device_to_host, compilation };

/// Written by one thread.
struct Ring {
  Record* records = nullptr;
  std::atomic<std::uint64_t>* head = nullptr;
  std::uint64_t mask = 0;
  std::uint64_t limit = 0;

  [[nodiscard, gnu::always_inline]] std::uint64_t next() const noexcept {
    return head->load(std::memory_order_relaxed);
  }

  [[gnu::always_inline]] void write(std::uint64_t position, std::uint32_t tag, std::uint64_t payload) const noexcept {
    records[position & mask] = {payload, tag, static_cast<std::uint32_t>(position)};
  }

  [[gnu::always_inline]] void publish(std::uint64_t end) const noexcept { head->store(end, std::memory_order_release); }

  /// Writes and publishes an entry of one record at `position`, which is `next()`.
  [[gnu::always_inline]] void push(std::uint64_t position, std::uint32_t tag, std::uint64_t payload) const noexcept {
    write(position, tag, payload);
    publish(position + 1);
  }

  /// Two records hold the time, 48 bits of the address and, in three pieces, 48 bits of the size.
  [[gnu::always_inline]] void push_allocation(RecordKind kind, std::uint32_t allocator, const void* address,
                                              std::uint64_t bytes, std::uint64_t ticks) const noexcept {
    const Ring ring = *this;
    const std::uint64_t position = next();
    ring.write(position, make_tag(kind, allocator, bytes >> 40U & 0xFFU), ticks);
    ring.write(position + 1, make_tag(RecordKind::operand, bytes >> 16U & 0xFFFFFFU),
               reinterpret_cast<std::uintptr_t>(address) << 16U | (bytes & 0xFFFFU));
    ring.publish(position + 2);
  }
};

}  // namespace stepwatch::detail
