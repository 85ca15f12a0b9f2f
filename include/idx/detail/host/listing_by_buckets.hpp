// Fills a group_list's offsets and positions on many lanes, each of which reads only its own part.
//
// The slots are dealt into buckets of neighbouring groups. Each bucket's task turns them into the
// places where their positions belong. A second deal then meets those places in the same order.
#pragma once

#include "../groups.hpp"
#include "slot_reader.hpp"

namespace idx::detail::host {

class bucket_lister {
 public:
  // `spare` has an entry for each position.
  bucket_lister(const context& c, const addressing& a, const group_list& list, int32_t* spare,
                int64_t lanes)  // NOLINT(*-member-init)
      : c_{c},
        a_{a},
        list_{list},
        dealt_{spare},
        lanes_{lesser(lanes, most_lanes)},
        shift_{greater(bits_to_number(list.groups) - bucket_bits, 0)} {}

  void run() {
    c_.parallel(lanes_, [&](int64_t lane) { count(lane); });
    const int32_t total = counts_to_cursors(cursors_, buckets, lanes_, buckets);
    c_.parallel(lanes_, [&](int64_t lane) { deal_slots(lane); });
    list_.offsets[0] = 0;
    c_.parallel(((list_.groups - 1) >> shift_) + 1, [&](int64_t bucket) {
      find_places(bucket, {cursors_[bucket], bucket + 1 < buckets ? cursors_[bucket + 1] : total});
    });
    c_.parallel(lanes_, [&](int64_t lane) { place_positions(lane); });
    c_.split(list_.size - total, 4, [&](range part) {
      std::fill_n(list_.positions + total + part.begin, part.size(), 0);
    });
  }

 private:
  // The cursors are on the stack, since a rebuild allocates nothing.
  static constexpr int bucket_bits = 8;
  static constexpr int64_t buckets = 1 << bucket_bits;
  static constexpr int64_t most_lanes = 64;

  template <class Body>
  void for_each_own_block(int64_t lane, const Body& body) const {
    for_each_slot_block(c_, a_, share(list_.size, lanes_, lane), body);
  }

  void count(int64_t lane) {
    int32_t* const counts = cursors_ + lane * buckets;
    std::fill_n(counts, buckets, 0);
    for_each_own_block(lane, [counts, shift = shift_](int64_t /*first*/, slot_block block) {
      for_each_slot(block, [=](int64_t /*i*/, int64_t slot) IDX_MELT { ++counts[slot >> shift]; });
    });
  }

  void deal_slots(int64_t lane) const {
    int32_t cursors[buckets];
    std::copy_n(cursors_ + lane * buckets, buckets, cursors);
    for_each_own_block(lane, [&](int64_t /*first*/, slot_block block) {
      for_each_slot(block,
                    [&, dealt = dealt_, shift = shift_](int64_t /*i*/, int64_t slot) IDX_MELT {
                      int32_t* const entry = dealt + cursors[slot >> shift]++;
                      *entry = static_cast<int32_t>(slot);
                      __builtin_prefetch(entry + 16, 1);
                    });
    });
  }

  // Each group's end starts at its beginning, and placing its entries moves it on.
  void find_places(int64_t bucket, range entries) const {
    int32_t* const ends = list_.offsets + 1;
    int32_t* const dealt = dealt_;
    int32_t* const first = ends + (bucket << shift_);
    int32_t* const last = ends + lesser((bucket + 1) << shift_, list_.groups);
    std::fill(first, last, 0);
    for (int64_t i = entries.begin; i < entries.end; ++i) ++ends[dealt[i]];
    std::exclusive_scan(first, last, first, static_cast<int32_t>(entries.begin));
    for (int64_t i = entries.begin; i < entries.end; ++i) dealt[i] = ends[dealt[i]]++;
  }

  void place_positions(int64_t lane) const {
    int32_t cursors[buckets];
    std::copy_n(cursors_ + lane * buckets, buckets, cursors);
    for_each_own_block(lane, [&](int64_t first, slot_block block) {
      int32_t* const positions = list_.positions;
      int32_t places[block_size];
      for_each_slot(block, [&, dealt = dealt_, shift = shift_](int64_t i, int64_t slot) IDX_MELT {
        const int32_t* const entry = dealt + cursors[slot >> shift]++;
        __builtin_prefetch(entry + 16);
        places[i] = *entry;
        __builtin_prefetch(positions + *entry, 1);
      });
      for_each_slot(block, [&](int64_t i, int64_t /*slot*/) IDX_MELT {
        positions[places[i]] = static_cast<int32_t>(first + i);
      });
    });
  }

  const context& c_;
  const addressing& a_;
  group_list list_;
  int32_t* dealt_;  // by bucket, and within it by position: first slots, then places
  int64_t lanes_;
  int shift_;
  alignas(cache_line) int32_t cursors_[most_lanes * buckets];  // where each lane's entries begin
};

}  // namespace idx::detail::host
