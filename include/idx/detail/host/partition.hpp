// Deals the positions into buckets of neighbouring slots, keeping their order within each bucket.
#pragma once

#include <bit>

#include "slot_reader.hpp"

namespace idx::detail::host {

// An entry holds a payload in its low bits, and above them as much of its slot as fits, which is
// at least what its bucket does not tell. Building one checks every index.
class partition {
 public:
  // The payload is the position, or with `carried_bytes` the source element itself.
  [[IDX_OUT_OF_LINE]] partition(context& c, const addressing& a, int64_t lanes, int bucket_bits,
                                int64_t carried_bytes)
      : payload_bits_{carried_bytes > 0 ? 32 : bits_to_number(a.positions.size)},
        shift_{std::clamp(bits_to_number(a.slots.size) - bucket_bits, 0, 63 - payload_bits_)},
        buckets_{((a.slots.size - 1) >> shift_) + 1},
        starts_{c.scratch_for<int64_t>(buckets_ + 1)},
        entries_{c.scratch_for<uint64_t>(a.positions.size)} {
    const int64_t pitch = round_up(buckets_, 16);  // lanes share no cache line
    auto* cursors = c.scratch_for<int64_t>(lanes, pitch);
    c.parallel(lanes, [&](int64_t lane) {
      count(c, a, share(a.positions.size, lanes, lane), cursors + lane * pitch);
    });
    starts_[buckets_] = counts_to_cursors(cursors, buckets_, lanes, pitch);
    std::memcpy(starts_, cursors, static_cast<size_t>(buckets_) * sizeof(int64_t));
    c.parallel(lanes, [&](int64_t lane) {
      deal(c, a, share(a.positions.size, lanes, lane), cursors + lane * pitch, carried_bytes);
    });
  }

  // Whether an entry has room for a source element, which spares its reader a random access.
  static bool can_carry(const addressing& a, int64_t source_item) {
    return std::endian::native == std::endian::little && a.columns() == 1 &&
           std::has_single_bit(static_cast<uint64_t>(source_item)) && source_item <= 4;
  }

  [[nodiscard]] int64_t size() const { return starts_[buckets_]; }
  [[nodiscard]] int64_t buckets() const { return buckets_; }
  [[nodiscard]] uint64_t* entries() const { return entries_; }
  [[nodiscard]] int payload_bits() const { return payload_bits_; }
  [[nodiscard]] int slot_bits() const { return shift_; }  // those that vary within a bucket
  [[nodiscard]] range entries_of(int64_t bucket) const {
    return {starts_[bucket], starts_[bucket + 1]};
  }
  [[nodiscard]] int64_t first_slot(int64_t bucket) const { return bucket << shift_; }

  [[nodiscard]] int64_t bucket_holding(int64_t entry) const {
    return std::upper_bound(starts_, starts_ + buckets_, entry) - starts_ - 1;
  }
  [[nodiscard]] int64_t slot_of(int64_t bucket, uint64_t entry) const {
    return first_slot(bucket) | static_cast<int64_t>(entry >> payload_bits_);
  }
  [[nodiscard]] int64_t position_of(uint64_t entry) const {
    return static_cast<int64_t>(entry & ((uint64_t{1} << payload_bits_) - 1));
  }

  template <class Payload>
  void unpack(isa level, int64_t bucket, range part, int64_t* slots, Payload* payloads) const {
    // With whole positions, the random reads that follow take far longer than this.
    dispatch<sizeof(Payload) == 4 ? isa::avx2 : isa::baseline>(
        level, [=, own = *this](any_isa) IDX_MELT {
          const uint64_t* entries = own.entries_ + part.begin;
          streaming_for(entries, part.size(), [&](int64_t i) IDX_MELT {
            slots[i] = own.slot_of(bucket, entries[i]);
            payloads[i] = static_cast<Payload>(own.position_of(entries[i]));
          });
        });
  }

  // Drops the entries of a bucket that a later one in the same of `parts` parts would overwrite.
  // Returns where the rest now lie, still in order.
  range drop_overwritten(context& c, int64_t bucket, int64_t parts) const {
    const range all = entries_of(bucket);
    const int64_t slots = int64_t{1} << shift_;
    const int64_t pitch = slots + prefetcher_reach;
    auto* marks = c.scratch_for<uint8_t>(parts, pitch);
    auto* kept = c.scratch_for<range>(parts);
    c.parallel(parts, [=, this](int64_t part) {
      uint8_t* const seen = marks + part * pitch;
      std::fill_n(seen, slots, 0);
      uint64_t* const own = entries_ + all.begin;
      const range given = share(all.size(), parts, part);
      int64_t first = given.end;
      for (int64_t i = given.end, payload = payload_bits_; i-- > given.begin;) {
        const uint64_t entry = own[first - 1] = own[i];
        first -= 1 - std::exchange(seen[static_cast<int64_t>(entry >> payload) & (slots - 1)], 1);
      }
      kept[part] = {all.begin + first, all.begin + given.end};
    });
    int64_t end = all.begin;
    for (const range* part = kept; part < kept + parts; end += part++->size()) {
      std::memmove(entries_ + end, entries_ + part->begin, static_cast<size_t>(part->size()) * 8);
    }
    return {all.begin, end};
  }

 private:
  void count(const context& c, const addressing& a, range part, int64_t* counts) const {
    std::fill_n(counts, buckets_, 0);
    for_each_slot_block(c, a, part, [counts, shift = shift_](int64_t, slot_block block) {
      for_each_slot(block, [=](int64_t /*i*/, int64_t slot) IDX_MELT { ++counts[slot >> shift]; });
    });
  }

  void deal(const context& c, const addressing& a, range part, int64_t* cursors,
            int64_t carried_bytes) const {
    for_each_slot_block(c, a, part, [&](int64_t first, slot_block block) {
      if (carried_bytes == 0) return place(block, cursors, first, counting_words());
      int64_t spare[block_size];
      uint32_t values[block_size];
      const places source = places_of(a.dense, a.positions, {first, first + block.size}, spare);
      const byte* words = source.base;
      if (carried_bytes != 4 || source.list != nullptr || source.stride != 4) {
        std::fill_n(values, block.size, 0);
        words = reinterpret_cast<byte*>(values);
        stage_items({words, 4}, source, block.size, carried_bytes);
      }
      place(block, cursors, 0, words);
    });
  }

  static const byte* counting_words() {
    return reinterpret_cast<const byte*>(counting_to<block_size, uint32_t>.data());
  }

  // Each payload is `first` plus a 32-bit word.
  [[IDX_OUT_OF_LINE]] void place(slot_block block, int64_t* cursors, int64_t first,
                                 const byte* words) const {
    const partition own = *this;
    for_each_slot(block, [&](int64_t i, int64_t slot) IDX_MELT {
      uint64_t* entry = own.entries_ + cursors[slot >> own.shift_]++;
      const auto payload = static_cast<uint64_t>(first + load<uint32_t>(words + 4 * i));
      *entry = static_cast<uint64_t>(slot) << own.payload_bits_ | payload;
      __builtin_prefetch(entry + 8, 1);
    });
  }

  int payload_bits_;
  int shift_;
  int64_t buckets_;
  int64_t* starts_;
  uint64_t* entries_;
};

}  // namespace idx::detail::host
