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
  const listed table = rows_of(a, block, spare) + columns.in_table;
  const places source = block.source + columns.in_dense;
  const int64_t ahead =
      prefetch_distance(a.batch_slots * columns.width * a.item, columns.width * a.item);
  const int64_t last = (columns.width - 1) * columns.table_step;
  if (columns.width == 1 && source.list == nullptr) {
    const stepped line{source.base, source.stride};
    return for_each_prefetched(
        block.size, ahead, [&](int64_t i) IDX_MELT { prefetch_far(table[i]); },
        [&](int64_t i) IDX_MELT { update(table[i], load_number<Source>(line[i])); },
        [&](int64_t i) IDX_MELT {
          prefetch_stream<1>(table.list + i);
          prefetch_stream<1>(reinterpret_cast<const Source*>(line[i]));
        });
  }
  for (int64_t i = 0; i < block.size; ++i) {
    const int64_t soon = lesser(i + 24, block.size - 1);
    __builtin_prefetch(table[soon], 1);
    __builtin_prefetch(table[soon] + last, 1);
    __builtin_prefetch(source[soon]);
    const stepped to{table[i], columns.table_step};
    const stepped from{source[i], columns.dense_step};
    for (int64_t j = 0; j < columns.width; ++j) {
      update(to[j], load_number<Source>(from[j]));
      stay_scalar();
    }
  }
}

// A copy of a built-in fold with all that the loop need not test made known to the compiler.
template <class Fold>
IDX_MELT inline Fold simplified(Fold fold) {
  if constexpr (requires { fold.rule.averages; }) fold.rule.averages = false;
#if defined(__x86_64__) && !defined(__FMA__) && !defined(__FMA4__) && !defined(__AVX512F__)
  if constexpr (requires { fold.rule.barrier; }) fold.rule.barrier.zero = 0;  // nothing can fuse
#endif
  return fold;
}

#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(precise, on, push)
#endif
// Cheaper than a test of the bits for a value that is in a floating-point register.
template <class State>
IDX_MELT inline bool is_unordered(const State& x) {
  if constexpr (is_complex<State>) {
    return __builtin_isunordered(x.re, x.im);
  } else {
    return __builtin_isunordered(x, x);
  }
}
#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(pop)
#endif

template <class Fold>
IDX_MELT inline void update_element(const Fold& fold, byte* element,
                                    const typename Fold::source& x) {
  using state = typename Fold::state;
  const state total =
      fold.join(fold.seed(load_number<typename Fold::value>(element)), fold.take(x));
  if constexpr ((real_float<state> || is_complex<state>) &&
                has_exact_math<state>) {  // only a NaN changes on its way out
    store_number(element, total);
    if (__builtin_expect(!is_unordered(total), 1)) return;
  }
  store_number(element, fold.finish(total, 1));
}

template <class Fold>
[[gnu::noinline]] void update_block(const Fold& given, const addressing& a,
                                    const contributions& block, const strip& columns) {
  using source = typename Fold::source;
  const auto update_with = [&](const Fold& fold) IDX_MELT {
    update_each<source>(a, block, columns, [&](byte* element, const source& x) IDX_MELT {
      update_element(fold, element, x);
    });
  };
  if constexpr (is_opaque<Fold>) {
    update_with(given);
  } else {
    update_with(simplified(given));
  }
}

template <class Fold>
void reduce_in_place(context& c, const addressing& a, const Fold& fold, bool checked) {
  feed_in_place(c, a, sizeof(typename Fold::source), c.settings.unique, checked,
                [&](const contributions& block, const strip& columns) {
                  update_block(fold, a, block, columns);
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
      constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
      for_each_slot(reader.read(part), [&crowded, own, drop](int64_t /*i*/, int64_t slot) IDX_MELT {
        if (++own[static_cast<uint64_t>(slot) * golden_ratio >> drop] == 0) crowded = true;
      });
    });
  });
  if (crowded || lanes == 1) return !crowded;
  c.split(bins / 64, 64 * lanes, [&](range part) {
    for (int64_t first = part.begin * 64; first < part.end * 64; first += 64) {
      uint32_t totals[64] = {};
      for (const uint8_t* own = counts + first; own < counts + lanes * bins; own += bins) {
        for_lanes<64>([&](int64_t i) { totals[i] += own[i]; });
      }
      uint32_t any = 0;
      for_lanes<64>([&](int64_t i) { any |= totals[i]; });
      if (any >= run_length) crowded = true;
    }
  });
  return !crowded;
}

}  // namespace idx::detail::host
