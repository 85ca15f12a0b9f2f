// Floating contributions that mostly go to one cell. Through memory each would wait for the last
// one's store, and a branch on the slot would often be mispredicted.
#pragma once

#include "../addressing.hpp"
#include "cells.hpp"

namespace idx::detail::host {

// A slot below `limit` that a sample finds all over a block, among others. Or else `left_out`.
[[IDX_OUT_OF_LINE]] inline int64_t hot_slot_of(const int64_t* slots, int64_t count,
                                               uint64_t limit) {
  constexpr int64_t probes = 64;
  if (count < 2 * probes) return left_out;
  const int64_t slot = slots[slots[0] == slots[1] ? 0 : slots[2] == slots[3] ? 2 : 4];
  if (std::find(slots + count - 4, slots + count, slot) == slots + count) return left_out;
  int64_t hits = 0;
  for (int64_t i = 0; i < probes; ++i) hits += slots[i * (count / probes)] == slot ? 1 : 0;
  const bool is_hot = 3 * hits >= 2 * probes && hits < probes - 1;
  return is_hot && static_cast<uint64_t>(slot) < limit ? slot : left_out;
}

template <class State>
struct set_aside {
  int64_t slots[block_size];
  State amounts[block_size];
};

// Folds a block's contributions to `hot` in a register, with the identity standing in for each of
// the others. Those go to `others`, and their number is returned.
template <class Rule, class State = typename Rule::state>
[[IDX_TIGHT_LOOP]] int64_t accumulate_hot(const Rule rule, cells& given, int64_t hot,
                                          const int64_t* slots, const byte* amounts, int64_t count,
                                          set_aside<State>& others) {
  using bits = unsigned_of<sizeof(State)>;
  const auto identity = bit_cast<bits>(identity_of(rule));
  byte* const cell = given.rows()[given.base + hot];
  uint8_t& length = given.lengths[given.base + hot];
  int64_t aside = 0;
  for (int64_t i = 0; i < count;) {
    const int64_t before = i - aside;
    auto total = load<State>(cell);
    for (const int64_t stop = lesser(i + run_length - length, count); i < stop; ++i) {
      prefetch_stream<1>(slots + i);
      const auto amount = load<bits>(amounts + i * size_of<State>);
      const bits is_other = (others.slots[aside] = slots[i]) != hot ? 1 : 0;
      others.amounts[aside] = bit_cast<State>(amount);
      aside += static_cast<int64_t>(is_other);
      total = rule.join(total, bit_cast<State>(identity ^ ((amount ^ identity) & (is_other - 1))));
    }
    store(cell, total);
    const int64_t filled = length + (i - aside - before);
    length = static_cast<uint8_t>(filled);
    if (filled == run_length) given.spill(hot);
  }
  return aside;
}

}  // namespace idx::detail::host
