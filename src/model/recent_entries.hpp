#pragma once

#include <array>
#include <cstdint>

#include "stepwatch/detail/version.hpp"

namespace stepwatch::inline STEPWATCH_LAYOUT::detail {

/// Spares a search of a map for a key that comes again and again. The map's entries must stay where they are.
template <class Entry>
class RecentEntries {
 public:
  /// `hash` need not cover the whole key. `search` gives a pointer to the key's entry, or null.
  template <class Key, class Search>
  Entry* find(std::uint64_t hash, const Key& key, const Search& search) {
    Entry*& recent = recent_[hash % recent_.size()];
    return recent != nullptr && recent->first == key ? recent : recent = search();
  }

 private:
  std::array<Entry*, 1024> recent_{};
};

}  // namespace stepwatch::inline STEPWATCH_LAYOUT::detail
