// Ordered reduction of single elements by the block that owns their slots.
#pragma once

#include "fold_tiles.cuh"

namespace idx::detail::gpu {

// The results of one slot's finished runs, for a thread that folds all of them itself.
template <class Fold>
struct finished_runs {
  using state = typename Fold::state;
  state held[upper_levels];

  // Adds run `number`. If it is the slot's last, returns the total.
  __device__ __forceinline__ state add(const Fold& fold, uint32_t number, state result,
                                       bool is_last) {
    for (int level = 0; !is_last || number > 0; ++level, number /= run_length) {
      if (number % run_length != 0) result = fold.join(held[level], result);
      held[level] = result;
      if (!is_last && number % run_length != run_length - 1) break;
    }
    return result;
  }
};

// Whole batches as they were given, with their keys listed.
struct batch_list {
  const uint32_t* keys = nullptr;
  payloads values;
  int64_t size = 0;
  int64_t positions_each = 0;  // a block
};

// A block owns up to 2,048 slots, and all positions that reach them: a bin of the first pass, or
// some batches. It sorts them a tile at a time, and a thread folds four slots.
template <class Fold>
struct fold_owned {
  static constexpr int threads = tile_ranking::threads;
  static constexpr int resident_threads = 2 * threads;
  static constexpr int each = tile_ranking::bins_each;
  using word = carried_word<Fold>;
  using state = typename Fold::state;
  static constexpr int rows = entry<word>::rows;
  static constexpr int tile = entry<word>::tile;

  fold_target<Fold> target;
  piece_reader<word> bins;
  batch_list batches;
  int slots_each;
  tile_ranking ranking = tile_ranking::of(slots_each);

  [[nodiscard]] IDX_HOST_DEVICE int starts_offset() const {
    return ranking.shared_bytes(
        greater<int>(tile * sizeof(word), piece_reader<word>::shared_bytes));
  }
  [[nodiscard]] int shared_bytes() const { return starts_offset() + (ranking.bins + each) * 2; }

  __device__ void operator()() const {
    const bool in_bins = batches.keys == nullptr;
    if ((in_bins && !bins.index.found->balanced) || target.earlier.is_shut()) return;
    bin_start next{static_cast<uint32_t>(block() * batches.positions_each), 0};
    auto left = static_cast<uint32_t>(lesser(batches.positions_each, batches.size - next.start));
    if (in_bins) {
      next = bins.index.bins[block()];
      left = bins.index.bins[block() + 1].start - next.start;
    }
    if (left == 0) return;
    const Fold& fold = target.fold;
    const uint32_t first_key = blockIdx.x * slots_each;
    const int slots = lesser(slots_each, left_of(target.slots.size, first_key));
    state totals[each];
    uint32_t counts[each] = {};
    finished_runs<Fold> finished[each];
#pragma unroll
    for (int s = 0; s < each; ++s) {
      const int slot = thread() + s * threads;
      if (slot < slots && fold.include_self)
        totals[s] = fold.seed(load<typename Fold::value>(target.row(first_key + slot)));
    }
    const word* values = dynamic_shared<word>();
    const uint16_t* starts = dynamic_shared<uint16_t>(starts_offset());
    while (left > 0) {
      const auto size = static_cast<int>(lesser<uint32_t>(left, tile));
      left -= size;
      sort_tile(next, size, left > 0, first_key);
      next.start += size;
#pragma unroll
      for (int s = 0; s < each; ++s) {
        const int slot = thread() + s * threads;
        if (slot < slots)
          fold_slot(values + starts[slot], starts[slot + 1] - starts[slot], totals[s], counts[s],
                    finished[s]);
      }
      __syncthreads();
    }
#pragma unroll
    for (int s = 0; s < each; ++s) {
      if (counts[s] == 0) continue;
      if (counts[s] > run_length)
        totals[s] = finished[s].add(fold, (counts[s] - 1) / run_length, totals[s], true);
      store(target.row(first_key + thread() + s * threads), fold.finish(totals[s], counts[s]));
    }
  }

 private:
  __device__ __forceinline__ void sort_tile(bin_start& next, int size, bool goes_on,
                                            uint32_t first_key) const {
    const tile_share mine{size};
    entry<word> held[rows];
    if (batches.keys == nullptr) {
      bins.read(next.piece, next.start, size, goes_on, held);
    } else {
      const uint32_t* keys = batches.keys + next.start + mine.first;
#pragma unroll
      for (int row = 0; row < rows; ++row)
        held[row].key = mine.has(row) ? __ldcs(keys + row * warp_size) : dropped;
      batches.values.template read<word, rows, warp_size>(
          int64_t{next.start} + mine.first, mine.left,
          [&](int row, word value) { held[row].carry(value); });
    }
    uint32_t places[rows];
#pragma unroll
    for (int row = 0; row < rows; ++row)
      places[row] = lesser<uint32_t>(held[row].key - first_key, ranking.bins);
    const tile_ranking::bin_spans spans = ranking.rank(places, mine.rows);
    if (each * thread() < ranking.bins)
      dynamic_shared<uint64_t>(starts_offset())[thread()] = spans.starts;
    if (thread() == 0)
      dynamic_shared<uint16_t>(starts_offset())[ranking.bins] = static_cast<uint16_t>(spans.total);
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      if (places[row] < tile_ranking::nowhere)
        dynamic_shared<word>()[places[row]] = held[row].payload();
    }
    __syncthreads();
  }

  __device__ __forceinline__ void fold_slot(const word* values, int left, state& total,
                                            uint32_t& count, finished_runs<Fold>& finished) const {
    const Fold& fold = target.fold;
    while (left > 0) {
      const int length = lesser<int>(left, run_length - count % run_length);
      int i = 0;
      if (count % run_length == 0 && (count > 0 || !fold.include_self)) {
        if (count > 0) finished.add(fold, count / run_length - 1, total, false);
        total = take_carried(fold, values[i++]);
      }
#pragma unroll 2
      for (; i < length; ++i) total = fold.join(total, take_carried(fold, values[i]));
      values += length;
      count += length;
      left -= length;
    }
  }
};

}  // namespace idx::detail::gpu
