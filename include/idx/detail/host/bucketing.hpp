// Buckets of neighbouring slots, and the 64-bit entries that they hold.
#pragma once

#include "slot_reader.hpp"

namespace idx::detail::host {

// An entry holds a payload in its low bits, and above them as much of its slot as fits, which is
// at least what its bucket does not tell.
class bucketing {
 public:
  bucketing(int64_t slots, int bucket_bits, int payload_bits)
      : payload_bits_{payload_bits},
        slot_bits_{std::clamp(bits_to_number(slots) - bucket_bits, 0, 63 - payload_bits)},
        buckets_{((slots - 1) >> slot_bits_) + 1} {}

  [[nodiscard]] IDX_MELT int64_t buckets() const { return buckets_; }
  [[nodiscard]] IDX_MELT int payload_bits() const { return payload_bits_; }
  [[nodiscard]] IDX_MELT int slot_bits() const { return slot_bits_; }  // that vary within a bucket

  [[nodiscard]] IDX_MELT int64_t bucket_of(int64_t slot) const { return slot >> slot_bits_; }
  [[nodiscard]] IDX_MELT int64_t first_slot(int64_t bucket) const { return bucket << slot_bits_; }

  [[nodiscard]] IDX_MELT uint64_t entry_for(int64_t slot, int64_t payload) const {
    return static_cast<uint64_t>(slot) << payload_bits_ | static_cast<uint64_t>(payload);
  }
  [[nodiscard]] IDX_MELT int64_t slot_of(int64_t bucket, uint64_t entry) const {
    return first_slot(bucket) | static_cast<int64_t>(entry >> payload_bits_);
  }
  [[nodiscard]] IDX_MELT int64_t payload_of(uint64_t entry) const {
    return static_cast<int64_t>(entry & ((uint64_t{1} << payload_bits_) - 1));
  }

 private:
  int payload_bits_;
  int slot_bits_;
  int64_t buckets_;
};

}  // namespace idx::detail::host
