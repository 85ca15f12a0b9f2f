// Lists the positions bucket by bucket, keeping their order within each, and with no gaps. That
// takes a count beforehand, which `dealing` does without.
#pragma once

#include "bucketing.hpp"

namespace idx::detail::host {

// Each payload is a position. Building one checks every index.
class partition : public bucketing {
 public:
  [[IDX_OUT_OF_LINE]] partition(context& c, const addressing& a, int64_t lanes, int bucket_bits)
      : bucketing{a.slots.size, bucket_bits, bits_to_number(a.positions.size)},
        starts_{c.scratch_for<int64_t>(buckets() + 1)},
        entries_{c.scratch_for<uint64_t>(a.positions.size)} {
    const int64_t pitch = round_up(buckets(), 16);  // lanes share no cache line
    auto* cursors = c.scratch_for<int64_t>(lanes, pitch);
    c.parallel(lanes, [&](int64_t lane) {
      count(c, a, share(a.positions.size, lanes, lane), cursors + lane * pitch);
    });
    starts_[buckets()] = counts_to_cursors(cursors, buckets(), lanes, pitch);
    std::memcpy(starts_, cursors, static_cast<size_t>(buckets()) * sizeof(int64_t));
    c.parallel(lanes, [&](int64_t lane) {
      place(c, a, share(a.positions.size, lanes, lane), cursors + lane * pitch);
    });
  }

  [[nodiscard]] int64_t size() const { return starts_[buckets()]; }
  [[nodiscard]] uint64_t* entries() const { return entries_; }
  [[nodiscard]] range entries_of(int64_t bucket) const {
    return {starts_[bucket], starts_[bucket + 1]};
  }

  [[nodiscard]] int64_t bucket_holding(int64_t entry) const {
    return std::upper_bound(starts_, starts_ + buckets(), entry) - starts_ - 1;
  }

 private:
  void count(const context& c, const addressing& a, range part, int64_t* counts) const {
    std::fill_n(counts, buckets(), 0);
    for_each_slot_block(c, a, part, [&](int64_t /*first*/, slot_block block) {
      for_each_slot(block, [counts, own = bucketing{*this}](int64_t /*i*/, int64_t slot)
                               IDX_MELT { ++counts[own.bucket_of(slot)]; });
    });
  }

  void place(const context& c, const addressing& a, range part, int64_t* cursors) const {
    for_each_slot_block(c, a, part, [&](int64_t first, slot_block block) {
      for_each_slot(block, [=, own = *this](int64_t i, int64_t slot) IDX_MELT {
        uint64_t* entry = own.entries_ + cursors[own.bucket_of(slot)]++;
        *entry = own.entry_for(slot, first + i);
        __builtin_prefetch(entry + 8, 1);
      });
    });
  }

  int64_t* starts_;
  uint64_t* entries_;
};

}  // namespace idx::detail::host
