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
