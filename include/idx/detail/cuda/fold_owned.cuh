// Ordered reduction of single elements by the block that owns their slots, however often they
// repeat.
#pragma once

#include "owners.cuh"

namespace idx::detail::gpu {

// A block has up to 2,048 slots: a bin of the first pass, or some whole batches. It sorts their
// values a tile at a time in shared memory, and a thread folds four slots.
template <class Fold>
struct fold_owned {
  using word = carried_word<Fold>;
  using state = typename Fold::state;
  using finished = finished_runs<Fold, upper_levels>;
  static constexpr int threads = tile_ranking::threads;
  static constexpr int resident_threads = 2 * threads;
  static constexpr int each = tile_ranking::bins_each;
  static constexpr int rows = entry<word>::rows;
  static constexpr int tile = entry<word>::tile;

  fold_target<Fold> target;
  owner_share share;
  piece_reader<word> bins;
  listed_entries batches = {};  // in place of the bins, if it has keys
  uint32_t batch_size = 0;      // all positions
  tile_ranking ranking = tile_ranking::of(share.slots);
  int starts_offset = room_to_sort(ranking);

  static owner_limits limits(const card& device) {
    return {int64_t{1} << tile_ranking::most_bits(device), narrow_limit};
  }
  static int shared_bytes(const owner_share& share) {
    const tile_ranking ranking = tile_ranking::of(share.slots);
    return room_to_sort(ranking) + (ranking.bins + each) * 2;
  }

  __device__ void operator()() const {
    stretch_of_order left =
        batches.keys == nullptr ? own_bin(bins.index, target.earlier) : own_batches();
    if (left.begin == left.end) return;
    const Fold& fold = target.fold;
    const uint32_t own_key = first_key() + thread();
    const int slots = lesser(share.slots - thread(), left_of(target.slots.size, own_key));
    state totals[each];
    uint32_t counts[each] = {};
    finished runs[each];
#pragma unroll
    for (int s = 0; s < each; ++s) {
      if (s * threads < slots && fold.include_self)
        totals[s] = fold.seed(load<typename Fold::value>(target.row(own_key + s * threads)));
    }
    for (; left.begin < left.end; left.begin += tile) {
      sort_tile(left.begin, lesser<int>(left.end - left.begin, tile));
#pragma unroll
      for (int s = 0; s < each; ++s) {
        if (s * threads >= slots) continue;
        const uint16_t* start = starts() + thread() + s * threads;
        continue_fold(dynamic_shared<word>() + start[0], start[1] - start[0], counts[s], totals[s],
                      runs[s]);
        counts[s] += start[1] - start[0];
      }
      __syncthreads();
    }
#pragma unroll
    for (int s = 0; s < each; ++s) {
      if (counts[s] > run_length) totals[s] = runs[s].add(fold, counts[s], totals[s], true);
      if (counts[s] > 0)
        store(target.row(own_key + s * threads), fold.finish(totals[s], counts[s]));
    }
  }

 private:
  static int room_to_sort(const tile_ranking& ranking) {
    return ranking.shared_bytes(greater<int>(
        tile * sizeof(word), tile_ranking::warps * piece_reader<word>::warp_bytes(rows)));
  }

  [[nodiscard]] __device__ uint32_t first_key() const { return blockIdx.x * share.slots; }

  // Where each slot's values start in the sorted tile, and where the last one's end.
  [[nodiscard]] __device__ uint16_t* starts() const {
    return dynamic_shared<uint16_t>(starts_offset);
  }

  [[nodiscard]] __device__ stretch_of_order own_batches() const {
    if (target.earlier.is_shut()) return {};
    const uint32_t begin = blockIdx.x * share.most_positions;
    return {begin, lesser(begin + share.most_positions, batch_size)};
  }

  __device__ __forceinline__ void sort_tile(uint32_t begin, int size) const {
    const tile_share mine{size};
    entry<word> held[rows];
    if (batches.keys == nullptr) {
      bins.read_tile(begin, mine, held);
    } else {
      batches.read(begin + mine.first - lane(), mine.in_warp, held);
    }
    uint32_t places[rows];
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      const uint32_t slot = held[row].key - first_key();
      places[row] = slot < static_cast<uint32_t>(share.slots) ? slot : ranking.bins;
    }
    const tile_ranking::bin_spans spans = ranking.rank(places, mine.rows);
    if (each * thread() < ranking.bins)
      reinterpret_cast<uint64_t*>(starts())[thread()] = spans.starts;
    if (thread() == 0) starts()[ranking.bins] = static_cast<uint16_t>(spans.total);
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      if (places[row] < tile_ranking::nowhere)
        dynamic_shared<word>()[places[row]] = held[row].payload();
    }
    __syncthreads();
  }

  // Goes on with a slot's fold, which has had `count` contributions so far.
  __device__ __forceinline__ void continue_fold(const word* values, int left, uint32_t count,
                                                state& total, finished& runs) const {
    const Fold& fold = target.fold;
    while (left > 0) {
      const int length = lesser<int>(left, run_length - count % run_length);
      int i = 0;
      if (count % run_length == 0 && (count > 0 || !fold.include_self)) {
        if (count > 0) runs.add(fold, count, total, false);
        total = fold.take(carried_value<Fold>(values[i++]));
      }
      fold_carried(fold, total, values + i, length - i);
      values += length;
      count += length;
      left -= length;
    }
  }
};

}  // namespace idx::detail::gpu
