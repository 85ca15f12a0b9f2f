// Fills a group_list by a counting sort within the list itself, so a rebuild allocates nothing.
//
// Each lane owns a range of groups, and picks its own positions out of all the slots.
#pragma once

#include "../groups.hpp"
#include "slot_reader.hpp"

namespace idx::detail::host {

class lister {
 public:
  lister(context& c, const group_list& list)
      : c_{c},
        slots_{list.slots != nullptr ? list.slots : c.scratch_for<int32_t>(list.size)},
        list_{list},
        ends_{list.offsets + 1},
        lanes_{lesser(c.lanes_for(list.size, 2 * work_per_index), most_lanes)} {}

  void run(const addressing& a) const {
    c_.split(list_.size, work_per_index / 2, [&](range part) { read_slots(a, part); });
    c_.parallel(lanes_, [&](int64_t lane) { count(share(list_.groups, lanes_, lane)); });
    // Each group's end starts at its beginning, and placing its positions moves it on.
    list_.offsets[0] = 0;
    const int64_t last_count = ends_[list_.groups - 1];
    std::exclusive_scan(ends_, ends_ + list_.groups, ends_, 0);
    const int64_t total = ends_[list_.groups - 1] + last_count;
    int64_t firsts[most_lanes + 1];
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      firsts[lane] = std::lower_bound(ends_, ends_ + list_.groups, total * lane / lanes_) - ends_;
    }
    firsts[lanes_] = list_.groups;
    c_.parallel(lanes_, [&](int64_t lane) { place({firsts[lane], firsts[lane + 1]}); });
    std::fill(list_.positions + total, list_.positions + list_.size, 0);
  }

 private:
  static constexpr int64_t most_lanes = 16;  // every lane reads every slot

  void read_slots(const addressing& a, range part) const {
    for_each_slot_block(c_, a, part, [slots = slots_](int64_t first, slot_block block) {
      vector_for(block.size, [&](int64_t i) IDX_MELT {
        slots[first + i] = static_cast<int32_t>(block.slots[i]);
      });
    });
  }

  // Calls `body(positions, count)` in order for the positions whose slots lie in `own`.
  template <class Body>
  void for_each_own(range own, const Body& body) const {
    if (own.size() == 0) return;
    const int32_t* const slots = slots_;
    const auto first = static_cast<uint32_t>(own.begin);
    const auto count = static_cast<uint32_t>(own.size());
    for_each_block({0, list_.size}, [&](range block) {
      int32_t positions[block_size];
      int64_t found = 0;
      for (int64_t p = block.begin; p < block.end; ++p) {
        positions[found] = static_cast<int32_t>(p);
        found += static_cast<uint32_t>(slots[p]) - first < count ? 1 : 0;
      }
      body(positions, found);
    });
  }

  void count(range own) const {
    std::fill(ends_ + own.begin, ends_ + own.end, 0);
    for_each_own(own, [slots = slots_, ends = ends_](const int32_t* positions, int64_t found) {
      for (int64_t i = 0; i < found; ++i) ++ends[slots[positions[i]]];
    });
  }

  void place(range own) const {
    int32_t* const listed = list_.positions;
    for_each_own(own, [=, slots = slots_, ends = ends_](const int32_t* positions, int64_t found) {
      int32_t places[block_size];
      for (int64_t i = 0; i < found; ++i) {
        places[i] = ends[slots[positions[i]]]++;
        __builtin_prefetch(listed + places[i], 1);
      }
      for (int64_t i = 0; i < found; ++i) listed[places[i]] = positions[i];
    });
  }

  context& c_;
  int32_t* slots_;
  group_list list_;
  int32_t* ends_;
  int64_t lanes_;
};

// A bad index throws, and the caller empties a list that outlives the call.
inline void run_group(context& c, const addressing& a, const group_list& list) {
  lister{c, list}.run(a);
}

}  // namespace idx::detail::host
