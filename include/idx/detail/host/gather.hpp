// The gather engine: each task reads blocks of slots, and moves their rows strip by strip.
#pragma once

#include "slot_reader.hpp"
#include "strips.hpp"

namespace idx::detail::host {

// A block of positions, ready to be moved in any strip.
class gathered_block {
 public:
  gathered_block(const context& c, const addressing& a)  // NOLINT(*-member-init)
      : a_{a}, reader_{c, a} {}

  void load(range part) {
    slot_block block = reader_.read(part);
    dense_ = places_of(a_.dense, a_.positions, part, dense_list_);
    present_ = absent_ = 0;
    if (block.has_gaps) {
      set_gaps_aside(block);
      block.slots = table_list_;
    } else {
      present_ = block.size;
    }
    table_ = places_of(a_.table, a_.slots, block.slots, present_, table_list_);
  }

  void move(const strip& columns, const byte* fill) const {
    const strip_mover mover{a_, columns};
    mover.read(dense_, table_, present_);
    if (absent_ > 0) mover.fill({a_.dense, 1, gap_list_}, fill, absent_);
  }

 private:
  void set_gaps_aside(const slot_block& block) {
    for (int64_t i = 0; i < block.size; ++i) {
      const int64_t slot = block.slots[i];
      const int64_t offset = dense_[i] - a_.dense;
      table_list_[present_] = slot;
      dense_list_[present_] = gap_list_[absent_] = offset;
      present_ += slot != left_out ? 1 : 0;
      absent_ = i + 1 - present_;
    }
    dense_ = {a_.dense, 1, dense_list_};
  }

  const addressing& a_;
  slot_reader reader_;
  places table_{nullptr, 0, nullptr};
  places dense_{nullptr, 0, nullptr};
  int64_t present_ = 0;
  int64_t absent_ = 0;
  int64_t table_list_[block_size];
  int64_t dense_list_[block_size];
  int64_t gap_list_[block_size];
};

inline void run_gather(context& c, const addressing& a, const constant_item& fill) {
  const strips all{a, widest_to_move(a.item)};
  const int64_t row_work = all.widest() * a.item + work_per_index;
  const int64_t block = std::clamp(work_per_lane / row_work, int64_t{1}, block_size);
  const int64_t blocks = divide_up(a.positions.size, block);
  // One strip at a time keeps its part of the table in cache, unless strips share cache lines.
  const bool block_by_block = a.inner.rank > 1 && all.widest() * a.item < cache_line;

  c.split(all.size() * blocks, lesser(block, a.positions.size) * row_work, [&](range part) {
    gathered_block current{c, a};
    int64_t loaded = -1;
    const int64_t period = block_by_block ? all.size() : blocks;
    int64_t slow = part.begin / period;
    int64_t fast = part.begin % period;
    for (int64_t left = part.size(); left > 0; --left) {
      if (const int64_t wanted = block_by_block ? slow : fast; wanted != loaded) {
        loaded = wanted;
        current.load({loaded * block, lesser((loaded + 1) * block, a.positions.size)});
      }
      current.move(all[block_by_block ? fast : slow], fill.get());
      if (++fast == period) fast = 0, ++slow;
    }
  });
}

}  // namespace idx::detail::host
