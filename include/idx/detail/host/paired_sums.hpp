// Sums of floats into a few cells. A sum and the length of its run lie side by side, so that one
// addition and one store serve both.
#pragma once

#include "cells.hpp"

#ifdef __x86_64__

namespace idx::detail::host {

#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(precise, on, push)
#endif
// It is a template only so that a file with no such sum does not compile it.
template <std::same_as<float> Real>
class paired_sums {
 public:
  // Pairing the cells and parting them again must be little beside the contributions.
  static bool suits(const cells& given, int64_t count) {
    const int64_t slots = given.slots_in_reach();
    return slots > 0 && slots <= most_slots && 3 * slots <= count;
  }

  [[IDX_OUT_OF_LINE]] static void accumulate(cells& given, const int64_t* slots,
                                             const byte* amounts, int64_t count) {
    const int64_t size = given.slots_in_reach();
    alignas(cache_line) uint64_t pairs[most_slots];
    byte* const sums = given.rows()[given.base];
    uint8_t* const lengths = given.lengths + given.base;
    vector_for(size, [&](int64_t slot) IDX_MELT { pairs[slot] = pair_of(sums, lengths, slot); });
    add(given, pairs, slots, amounts, count);
    vector_for(size, [&](int64_t slot) IDX_MELT { part(pairs[slot], sums, lengths, slot); });
  }

 private:
  static constexpr int64_t most_slots = 8 * block_size / 3;  // as many as a block can repay

  // From 2^23 on, a float counts in its lowest bits. A length is shifted so that a full run sets
  // the top bit of the pair's sixth byte.
  static constexpr uint64_t no_length = bit_cast<uint32_t>(Real{1 << 23});
  static constexpr int length_shift = 7;
  static constexpr int full_run = 1 << 5;
  static_assert(run_length << length_shift == 0x8000);

  IDX_MELT static uint64_t pair_of(const byte* sums, const uint8_t* lengths, int64_t slot) {
    return (no_length | uint64_t{lengths[slot]} << length_shift) << 32 |
           load<uint32_t>(sums + slot * size_of<Real>);
  }

  IDX_MELT static void part(uint64_t pair, byte* sums, uint8_t* lengths, int64_t slot) {
    store(sums + slot * size_of<Real>, static_cast<uint32_t>(pair));
    lengths[slot] = static_cast<uint8_t>(pair >> (32 + length_shift));
  }

  [[IDX_TIGHT_LOOP]] static void add(cells& given, uint64_t* pairs, const int64_t* slots,
                                     const byte* amounts, int64_t count) {
    const auto size = static_cast<uint64_t>(given.slots_in_reach());
    const __m128 steps = _mm_set1_ps(1 << length_shift);
    for_each_prefetched(
        count, 0, [](int64_t /*i*/) {},
        [&](int64_t i) IDX_MELT {
          const auto slot = static_cast<uint64_t>(slots[i]);
          if (__builtin_expect(slot >= size, 0)) {
            given.has_met_stray = true;
            return;
          }
          auto* const cell = reinterpret_cast<x86::xmm*>(pairs + slot);
          const __m128 amount = _mm_set_ss(load<Real>(amounts + i * size_of<Real>));
          const x86::xmm total = _mm_castps_si128(_mm_castsi128_ps(_mm_loadl_epi64(cell)) +
                                                  _mm_unpacklo_ps(amount, steps));
          _mm_storel_epi64(cell, total);
          if (__builtin_expect(_mm_movemask_epi8(total) & full_run, 0))
            spill(given, slots[i], pairs);
        },
        [&](int64_t i) IDX_MELT {
          prefetch_stream<8>(slots + i);
          prefetch_stream<8>(reinterpret_cast<const Real*>(amounts) + i);
        });
  }

  [[IDX_OUT_OF_LINE]] static void spill(cells& given, int64_t slot, uint64_t* pairs) {
    byte* const sums = given.rows()[given.base];
    uint8_t* const lengths = given.lengths + given.base;
    part(pairs[slot], sums, lengths, slot);
    given.spill(slot);
    pairs[slot] = pair_of(sums, lengths, slot);
  }
};
#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(pop)
#endif

}  // namespace idx::detail::host

#endif
