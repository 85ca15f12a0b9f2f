// Fills a group_list by a counting sort within the list itself, so a rebuild allocates nothing.
//
// A few lanes each own a range of groups, and pick their own positions out of all the slots. More
// go by way of buckets.
#pragma once

#include "listing_by_buckets.hpp"

namespace idx::detail::host {

class lister {
 public:
  static constexpr int64_t most_lanes = 4;  // every lane reads every slot

  // `slots` has each position's.
  lister(const context& c, const group_list& list, const int32_t* slots, int64_t lanes)
      : c_{c}, slots_{slots}, list_{list}, ends_{list.offsets + 1}, lanes_{lanes} {}

  void run() const {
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
  // The positions of a block whose slots lie in some range, and those slots.
  struct picked {  // NOLINT(*-member-init)
    int64_t size = 0;
    int32_t slots[block_size + 64];
    int32_t positions[block_size + 64];
  };

  void pick(range block, range own, picked& out) const {
    dispatch(c_.level, [=, slots = slots_, &out](auto tag) IDX_MELT {
      const auto is_own = [=](int64_t p) IDX_MELT {
        return static_cast<uint32_t>(slots[p]) - static_cast<uint32_t>(own.begin) <
               static_cast<uint32_t>(own.size());
      };
      int64_t size = 0;
      int64_t p = block.begin;
      for (; p + 64 <= block.end; p += 64) {
        byte flags[64];
        int32_t numbers[64];
        for_lanes<64>([&](int64_t i) IDX_MELT { flags[i] = static_cast<byte>(is_own(p + i)); });
        for_lanes<64>([&](int64_t i) IDX_MELT { numbers[i] = static_cast<int32_t>(p + i); });
        const uint64_t bits = nonzero_bits(tag, flags);
        compress<int32_t>(tag, reinterpret_cast<byte*>(out.slots + size),
                          reinterpret_cast<const byte*>(slots + p), bits);
        compress<int32_t>(tag, reinterpret_cast<byte*>(out.positions + size),
                          reinterpret_cast<const byte*>(numbers), bits);
        size += count_ones(bits);
      }
      for (; p < block.end; ++p) {
        out.slots[size] = slots[p];
        out.positions[size] = static_cast<int32_t>(p);
        size += is_own(p) ? 1 : 0;
      }
      out.size = size;
    });
  }

  template <class Body>
  void for_each_pick(range own, const Body& body) const {
    if (own.size() == 0) return;
    picked mine;
    for_each_block({0, list_.size}, [&](range block) {
      pick(block, own, mine);
      body(mine);
    });
  }

  void count(range own) const {
    std::fill(ends_ + own.begin, ends_ + own.end, 0);
    for_each_pick(own, [ends = ends_](const picked& mine) {
      for (int64_t i = 0, size = mine.size; i < size; ++i) ++ends[mine.slots[i]];
    });
  }

  void place(range own) const {
    for_each_pick(own, [listed = list_.positions, ends = ends_](const picked& mine) {
      int32_t places[block_size];
      const int64_t size = mine.size;
      for (int64_t i = 0; i < size; ++i) {
        places[i] = ends[mine.slots[i]]++;
        __builtin_prefetch(listed + places[i], 1);
      }
      for (int64_t i = 0; i < size; ++i) listed[places[i]] = mine.positions[i];
    });
  }

  const context& c_;
  const int32_t* slots_;
  group_list list_;
  int32_t* ends_;
  int64_t lanes_;
};

inline void write_slots(const context& c, const addressing& a, int32_t* slots) {
  c.split(a.positions.size, work_per_index / 2, [&](range part) {
    for_each_slot_block(c, a, part, [slots](int64_t first, slot_block block) {
      vector_for(block.size, [&](int64_t i) IDX_MELT {
        slots[first + i] = static_cast<int32_t>(block.slots[i]);
      });
    });
  });
}

// A bad index throws, and the caller empties a list that outlives the call.
inline void run_group(context& c, const addressing& a, const group_list& list) {
  int32_t* const slots = list.slots != nullptr ? list.slots : c.scratch_for<int32_t>(list.size);
  const int64_t lanes = c.lanes_for(list.size, 2 * work_per_index);
  if (lanes <= lister::most_lanes) {
    write_slots(c, a, slots);
    return lister{c, list, slots, lanes}.run();
  }
  bucket_lister{c, a, list, slots, lanes}.run();
  if (list.slots != nullptr) write_slots(c, a, slots);
}

}  // namespace idx::detail::host
