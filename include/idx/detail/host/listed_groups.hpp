// Walks groups that are listed already, in shares of their entries.
#pragma once

#include <span>

#include "../groups.hpp"
#include "long_groups.hpp"
#include "walking.hpp"

namespace idx::detail::host {

// Entries count from the first place in a group.
class listed_groups {
 public:
  listed_groups(context& c, const group_list& list, const int32_t* sources)
      : offsets_{list.offsets},
        groups_{list.groups},
        sources_{sources},
        first_place_{offsets_[0]},
        size_{offsets_[groups_] - first_place_},
        long_{c.scratch(long_groups::bytes_for(size_)), size_} {
    if (size_ <= run_length) return;
    c.split(groups_, 4, [&](range part) {
      for_each_block(part, [&](range block) { note_long_groups(block); }, 8);
    });
    long_.number_runs();
  }

  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] int64_t first_place() const { return first_place_; }
  [[nodiscard]] const long_groups& long_ones() const { return long_; }
  [[nodiscard]] static std::span<byte> leftover() { return {}; }
  [[nodiscard]] int64_t allowance() const { return 8 * size_; }

  // By entry, or null if they are not in memory.
  [[nodiscard]] const int32_t* positions() const {
    return sources_ != nullptr ? sources_ + first_place_ : nullptr;
  }

  [[nodiscard]] int64_t position(int64_t entry) const {
    return sources_ != nullptr ? sources_[first_place_ + entry] : first_place_ + entry;
  }

  // The same for `count` entries.
  void list_positions(int64_t first, int64_t count, int32_t* positions) const {
    const auto place = static_cast<int32_t>(first_place_ + first);
    if (sources_ != nullptr) {
      std::memcpy(positions, sources_ + place, static_cast<size_t>(count) * sizeof(int32_t));
    } else {
      vector_for(count,
                 [=](int64_t i) IDX_MELT { positions[i] = place + static_cast<int32_t>(i); });
    }
  }

  // Calls `body(group)` in order for each group that has an entry in `part`.
  template <class Body>
  void for_each_group(range part, const Body& body) const {
    if (part.size() == 0) return;
    const listed_groups own = *this;  // which no store can change
    const range holding{group_at(part.begin), group_at(part.end - 1) + 1};
    for_each_block(holding, [&](range block) {
      int64_t filled[block_size];
      int64_t found = 0;
      for (int64_t g = block.begin; g < block.end; ++g) {
        filled[found] = g;
        found += own.offsets_[g] != own.offsets_[g + 1] ? 1 : 0;
      }
      for (int64_t i = 0; i < found; ++i) body(own.numbered(filled[i]));
    });
  }

 private:
  [[nodiscard]] group numbered(int64_t g) const {
    return {g, {offsets_[g] - first_place_, offsets_[g + 1] - first_place_}};
  }

  [[nodiscard, IDX_OUT_OF_LINE]] int64_t group_at(int64_t entry) const {
    return std::upper_bound(offsets_, offsets_ + groups_, first_place_ + entry) - offsets_ - 1;
  }

  void note_long_groups(range block) const {
    if (offsets_[block.end] - offsets_[block.begin] <= run_length) return;
    for (int64_t g = block.begin; g < block.end; ++g) long_.note_if_long(numbered(g));
  }

  const int32_t* offsets_;
  int64_t groups_;
  const int32_t* sources_;
  int64_t first_place_;
  int64_t size_;
  long_groups long_;
};

}  // namespace idx::detail::host
