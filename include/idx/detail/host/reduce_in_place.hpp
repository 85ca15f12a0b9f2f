// The plain loop, which updates each element where it lies. It follows the contract's order as long
// as no slot has more than one run.
#pragma once

#include <atomic>

#include "fold_traits.hpp"
#include "owners.hpp"

namespace idx::detail::host {

// Calls `update(element, contribution)` for a strip of each contribution, in order.
template <class Source, class Update>
IDX_MELT inline void update_each(const addressing& a, const contributions& block,
                                 const strip columns, const Update& update) {
  int64_t spare[block_size];
  const listed table =
      places_of(a.table, a.slots, block.slots, block.size, spare) + columns.in_table;
  const places source = block.source + columns.in_dense;
  const int64_t ahead = prefetch_distance(a.batch_slots * columns.width * a.item, a.item);
  const int64_t last = (columns.width - 1) * columns.table_step;
  if (columns.width == 1 && source.list == nullptr) {
    const stepped line{source.base, source.stride};
    return for_each_prefetched(
        block.size, ahead, [&](int64_t i) IDX_MELT { __builtin_prefetch(table[i], 1); },
        [&](int64_t i) IDX_MELT { update(table[i], load<Source>(line[i])); });
  }
  for_each_prefetched(
      block.size, ahead,
      [&](int64_t i) IDX_MELT {
        __builtin_prefetch(table[i], 1);
        __builtin_prefetch(table[i] + last, 1);
      },
      [&](int64_t i) IDX_MELT {
        const stepped to{table[i], columns.table_step};
        const stepped from{source[i], columns.dense_step};
        for (int64_t j = 0; j < columns.width; ++j) {
          update(to[j], load<Source>(from[j]));
          asm("");  // rows here are too short to repay -O3's vector loop and its tests
        }
      });
}

template <class Fold>
void reduce_in_place(context& c, const addressing& a, const Fold& given, bool checked) {
  using source = typename Fold::source;
  feed_in_place(c, a, sizeof(source), c.settings.unique, checked,
                [&](const contributions& block, const strip& columns) {
                  std::conditional_t<is_opaque<Fold>, const Fold&, const Fold> fold = given;
                  update_each<source>(a, block, columns, [&](byte* at, const source& x) IDX_MELT {
                    const auto old = fold.seed(load<typename Fold::value>(at));
                    store(at, fold.finish(fold.join(old, fold.take(x)), 1));
                  });
                });
}

// Counts the positions by a hash of their slot, which bounds how often any slot repeats. True
// proves that none has more than one run, and that every index is good. Skew shows early, and then
// the count stops.
inline bool census_finds_single_runs(context& c, const addressing& a) {
  const int bits = greater(bits_to_number(divide_up(a.positions.size, run_length / 2)), 6);
  const int64_t bins = int64_t{1} << bits;
  const int64_t lanes = c.lanes_for(a.positions.size, work_per_index);
  auto* counts = c.scratch_for<uint8_t>(lanes, bins);
  std::atomic<bool> crowded{false};
  c.parallel(lanes, [&](int64_t lane) {
    uint8_t* own = counts + lane * bins;
    std::fill_n(own, bins, 0);
    slot_reader reader{c, a};
    for_each_block(share(a.positions.size, lanes, lane), [&, own, drop = 64 - bits](range part) {
      if (crowded.load(std::memory_order_relaxed)) return;
      const slot_block block = reader.read(part);
      constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
      for (int64_t i = 0; i < block.size; ++i) {
        const int64_t slot = block.slots[i];
        if (slot != left_out && ++own[static_cast<uint64_t>(slot) * golden_ratio >> drop] == 0) {
          return crowded.store(true, std::memory_order_relaxed);
        }
      }
    });
  });
  if (crowded || lanes == 1) return !crowded;
  c.split(bins / 64, 64 * lanes, [&](range part) {
    for (int64_t first = part.begin * 64; first < part.end * 64; first += 64) {
      uint32_t totals[64] = {};
      for (const uint8_t* own = counts + first; own < counts + lanes * bins; own += bins) {
        whole_vectors<64>(64, [&](int64_t i) { totals[i] += own[i]; });
      }
      uint32_t any = 0;
      whole_vectors<64>(64, [&](int64_t i) { any |= totals[i]; });
      if (any >= run_length) crowded = true;
    }
  });
  return !crowded;
}

}  // namespace idx::detail::host
