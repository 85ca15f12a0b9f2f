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

// Goes on with a slot's fold, which has had `count` contributions so far.
template <class Fold>
__device__ __forceinline__ void continue_fold(const Fold& fold, const carried_word<Fold>* values,
                                              int left, uint32_t count, typename Fold::state& total,
                                              finished_runs<Fold>& finished) {
  while (left > 0) {
    const int length = lesser<int>(left, run_length - count % run_length);
    int i = 0;
    if (count % run_length == 0 && (count > 0 || !fold.include_self)) {
      if (count > 0) finished.add(fold, count / run_length - 1, total, false);
      total = fold.take(carried_value<Fold>(values[i++]));
    }
    fold_carried(fold, total, values + i, length - i);
    values += length;
    count += length;
    left -= length;
  }
}

template <class Fold>
__device__ __forceinline__ typename Fold::state end_fold(const Fold& fold, uint32_t count,
                                                         const typename Fold::state& total,
                                                         finished_runs<Fold>& finished) {
  return count > run_length ? finished.add(fold, (count - 1) / run_length, total, true) : total;
}

// Whole batches as they were given, with their keys listed.
struct batch_list {
  const uint32_t* keys = nullptr;
  payloads values;
  int64_t size = 0;
  int64_t positions_each = 0;  // a block
};

// A block owns up to 2,048 slots, and all positions that reach them: a bin of the first pass, or
// some batches. It sorts their payloads a tile at a time in shared memory, and a thread folds four
// slots.
template <class Payload>
struct slot_owner {
  static constexpr int threads = tile_ranking::threads;
  static constexpr int resident_threads = 2 * threads;
  static constexpr int each = tile_ranking::bins_each;
  static constexpr int rows = entry<Payload>::rows;
  static constexpr int tile = entry<Payload>::tile;

  piece_reader<Payload> bins;
  batch_list batches;
  int slots_each;
  int room;  // bytes of shared memory for the sorted tile and whatever follows it
  tile_ranking ranking = tile_ranking::of(slots_each);
  int starts_offset = ranking.shared_bytes(greater(room, piece_reader<Payload>::shared_bytes));

  [[nodiscard]] int shared_bytes() const { return starts_offset + (ranking.bins + each) * 2; }
  [[nodiscard]] __device__ uint32_t first_key() const { return blockIdx.x * slots_each; }

  // Where each slot's payloads start in the sorted tile, and where the last one's end.
  [[nodiscard]] __device__ uint16_t* starts() const {
    return dynamic_shared<uint16_t>(starts_offset);
  }

  // The number of the block's positions, and where they start.
  __device__ uint32_t find_share(const gate& earlier, bin_start& next) const {
    const bool in_bins = batches.keys == nullptr;
    if ((in_bins && !bins.index.found->balanced) || earlier.is_shut()) return 0;
    next = in_bins ? bins.index.bins[block()]
                   : bin_start{static_cast<uint32_t>(block() * batches.positions_each), 0};
    return in_bins
               ? bins.index.bins[block() + 1].start - next.start
               : static_cast<uint32_t>(lesser(batches.positions_each, batches.size - next.start));
  }

  // Sorts up to `Rows` entries a thread, and gives `lay_out` those of this thread, and their
  // places.
  template <int Rows, class LayOut>
  __device__ __forceinline__ void sort_next_tile(bin_start& next, uint32_t& left,
                                                 LayOut lay_out) const {
    const auto size = static_cast<int>(lesser<uint32_t>(left, Rows * threads));
    left -= size;
    const tile_share mine{size};
    entry<Payload> held[rows];
    if (batches.keys == nullptr) {
      bins.read(next.piece, next.start, size, left > 0, held);
    } else {
      const uint32_t* keys = batches.keys + next.start + mine.first;
#pragma unroll
      for (int row = 0; row < rows; ++row)
        held[row].key = mine.has(row) ? __ldcs(keys + row * warp_size) : dropped;
      batches.values.template read<Payload, rows, warp_size>(
          int64_t{next.start} + mine.first, mine.left,
          [&](int row, Payload value) { held[row].carry(value); });
    }
    next.start += size;
    uint32_t places[Rows];
#pragma unroll
    for (int row = 0; row < Rows; ++row)
      places[row] = lesser<uint32_t>(held[row].key - first_key(), ranking.bins);
    const tile_ranking::bin_spans spans = ranking.rank(places, mine.rows);
    if (each * thread() < ranking.bins)
      reinterpret_cast<uint64_t*>(starts())[thread()] = spans.starts;
    if (thread() == 0) starts()[ranking.bins] = static_cast<uint16_t>(spans.total);
    lay_out(held, places);
    __syncthreads();
  }
};

// Single elements, which are the payloads.
template <class Fold>
struct fold_owned : slot_owner<carried_word<Fold>> {
  using word = carried_word<Fold>;
  using owner = slot_owner<word>;
  using owner::each;
  using owner::threads;
  static constexpr int tile_bytes = owner::tile * sizeof(word);
  fold_target<Fold> target;

  __device__ void operator()() const {
    bin_start next{};
    uint32_t left = this->find_share(target.earlier, next);
    if (left == 0) return;
    const Fold& fold = target.fold;
    const uint32_t own_key = this->first_key() + thread();
    const int slots = lesser(this->slots_each - thread(), left_of(target.slots.size, own_key));
    typename Fold::state totals[each];
    uint32_t counts[each] = {};
    finished_runs<Fold> finished[each];
#pragma unroll
    for (int s = 0; s < each; ++s) {
      if (s * threads < slots && fold.include_self)
        totals[s] = fold.seed(load<typename Fold::value>(target.row(own_key + s * threads)));
    }
    while (left > 0) {
      this->template sort_next_tile<owner::rows>(
          next, left, [](const auto& held, const auto& places) {
#pragma unroll
            for (int row = 0; row < owner::rows; ++row) {
              if (places[row] < tile_ranking::nowhere)
                dynamic_shared<word>()[places[row]] = held[row].payload();
            }
          });
#pragma unroll
      for (int s = 0; s < each; ++s) {
        if (s * threads >= slots) continue;
        const uint16_t* start = this->starts() + thread() + s * threads;
        continue_fold(fold, dynamic_shared<word>() + start[0], start[1] - start[0], counts[s],
                      totals[s], finished[s]);
        counts[s] += start[1] - start[0];
      }
      __syncthreads();
    }
#pragma unroll
    for (int s = 0; s < each; ++s) {
      if (counts[s] > 0)
        store(target.row(own_key + s * threads),
              fold.finish(end_fold(fold, counts[s], totals[s], finished[s]), counts[s]));
    }
  }
};

}  // namespace idx::detail::gpu
