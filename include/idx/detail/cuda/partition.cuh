// The kernels of the grouping: a look for sorted indices, the passes, and the final collection.
#pragma once

#include "pieces.cuh"

namespace idx::detail::gpu {

// Sorted indices need no pass. A block lists the keys of its span, and stops at the first that is
// out of order or left out, which for most inputs is at once.
struct list_if_sorted {
  static constexpr int threads = 512;
  static constexpr int resident_threads = 1024;
  static constexpr int each = 8;
  static constexpr int stretch = warp_size * each - 8;  // a warp's, which overlaps the next
  slot_reader reader;
  int64_t span;
  uint32_t* keys;

  __device__ void operator()() const {
    const int64_t end = lesser((block() + 1) * span, reader.size);
    bool sorted = true;
#pragma unroll 1
    for (int64_t start = block() * span + warp() * stretch; start < end && sorted;
         start += threads / warp_size * stretch) {
      const int left = left_of(reader.size, start + lane());
      uint32_t own[each];
      reader.read(start + lane(), warp_size, left, own);
#pragma unroll
      for (int i = 0; i < each; ++i) {
        const uint32_t previous = __shfl_sync(
            all_lanes, lane() < warp_size - 1 || i == 0 ? own[i] : own[(i + each - 1) % each],
            lane() + warp_size - 1);
        if (i * warp_size >= left) continue;
        sorted &= (previous <= own[i] || (i == 0 && lane() == 0)) && own[i] != dropped;
        keys[start + lane() + i * warp_size] = own[i];
      }
      sorted = __all_sync(all_lanes, sorted) != 0;
    }
    if (__syncthreads_or(!sorted) != 0 && thread() == 0)
      reader.report.block->disordered = reader.report.epoch;
  }
};

// Divides a key by the slots that share a digit.
struct digit_of {
  uint32_t reciprocal;
  int shift;

  static digit_of every(int64_t slots) {
    if (slots == 1) return {1U << 31, 0};
    const divisor by = divisor::of(slots);
    return {by.narrow_reciprocal, by.shift + 1};
  }

  __device__ uint32_t operator()(uint32_t key) const {
    return __umulhi(2 * key, reciprocal) >> shift;
  }
};

// What the passes share: a block sorts a tile by one digit, and notes where each bin lies in it.
template <class Payload>
struct tile_sorter {
  static constexpr int threads = tile_ranking::threads;
  static constexpr int resident_threads = 2 * threads;
  static constexpr int rows = entry<Payload>::rows;
  static constexpr int tile = entry<Payload>::tile;

  digit_of digit;
  tile_ranking ranking;
  piece_index index;
  entry<Payload>* out;

  [[nodiscard]] int shared_bytes() const {
    return ranking.shared_bytes(tile * sizeof(entry<Payload>));
  }

  // The payloads are needed only after `complete`, which leaves their registers free until then.
  template <class Complete>
  __device__ __forceinline__ void sort(int64_t number, const entry<Payload> (&held)[rows],
                                       int used_rows, Complete complete) const {
    if (number == 0) index.totals[thread()] = 0;
    if (number == 0 && thread() == 0) *index.tickets = 0;
    uint32_t places[rows];
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      places[row] =
          held[row].key == dropped ? ranking.bins : digit(held[row].key) & (ranking.bins - 1);
    }
    const tile_ranking::bin_spans spans = ranking.rank(places, used_rows);
    complete();
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      if (places[row] < tile_ranking::nowhere)
        dynamic_shared<entry<Payload>>()[places[row]] = held[row];
    }
    if (4 * thread() < ranking.bins) {
      const auto starts = bit_cast<uint2>(spans.starts);
      const auto sizes = bit_cast<uint2>(spans.sizes);
      reinterpret_cast<uint4*>(index.spans + number * ranking.bins)[thread()] = {
          __byte_perm(starts.x, sizes.x, 0x5410), __byte_perm(starts.x, sizes.x, 0x7632),
          __byte_perm(starts.y, sizes.y, 0x5410), __byte_perm(starts.y, sizes.y, 0x7632)};
    }
    __syncthreads();
    auto* words = reinterpret_cast<uint4*>(out + number * tile) + thread();
    const int left = (spans.total * static_cast<int>(sizeof(entry<Payload>)) + 15) / 16 - thread();
#pragma unroll
    for (int i = 0; i * 16 < tile * static_cast<int>(sizeof(entry<Payload>)); i += threads) {
      if (i < left) words[i] = dynamic_shared<uint4>()[thread() + i];
    }
  }
};

// Reads and checks the indices.
template <class Payload>
struct first_pass : tile_sorter<Payload> {
  using base = tile_sorter<Payload>;
  slot_reader reader;
  payloads given;
  bool may_be_sorted;
  bool may_be_balanced;

  __device__ void operator()() const {
    const bool sorted = may_be_sorted && reader.report.block->disordered != reader.report.epoch;
    if (block() == 0 && thread() == 0)
      *this->index.found = {
          sorted, may_be_balanced && !sorted, static_cast<uint32_t>(reader.size), 0, 0, {}};
    if (sorted) return;
    const int size = lesser<int>(left_of(reader.size, block() * base::tile), base::tile);
    const tile_share mine{size};
    given.fetch_ahead(block() * base::tile, size);
    const int64_t first = block() * base::tile + mine.first;
    uint32_t keys[base::rows];
    reader.read(first, warp_size, mine.left, keys);
    entry<Payload> held[base::rows];
#pragma unroll
    for (int row = 0; row < base::rows; ++row) held[row].key = keys[row];
    this->sort(block(), held, mine.rows, [&] {
      given.read<Payload, base::rows, warp_size>(
          first, mine.left, [&](int row, Payload word) { held[row].carry(word); });
    });
  }
};

template <class Payload>
struct later_pass : tile_sorter<Payload> {
  using base = tile_sorter<Payload>;
  piece_reader<Payload> from;

  __device__ void operator()() const {
    const verdicts& found = *from.index.found;
    if (!found.needs_more_passes()) return;
#pragma unroll 1
    for (uint32_t number = blockIdx.x; number * base::tile < found.size; number += gridDim.x) {
      const tile_share mine{lesser<int>(found.size - number * base::tile, base::tile)};
      entry<Payload> held[base::rows];
      from.read_tile(number * base::tile, mine, held);
      this->sort(number, held, mine.rows, [] {});
      __syncthreads();
    }
  }
};

// Writes the whole order out, for the kernels that need to look around in it.
struct write_order {
  static constexpr int threads = 256;
  static constexpr int resident_threads = 1536;
  static constexpr int rows = 10;
  static constexpr int stretch = rows * warp_size;
  static constexpr int shared_bytes =
      threads / warp_size * piece_reader<uint32_t>::warp_bytes(rows);
  piece_reader<uint32_t> from;
  uint32_t* keys;
  uint32_t* positions;

  __device__ void operator()() const {
    const verdicts& found = *from.index.found;
    if (!found.needs_more_passes()) return;
#pragma unroll 1
    for (uint32_t begin = (blockIdx.x * threads / warp_size + warp()) * stretch; begin < found.size;
         begin += gridDim.x * threads * rows) {
      const int size = lesser<int>(found.size - begin, stretch);
      entry<uint32_t> held[rows];
      from.read(begin, size, held);
#pragma unroll
      for (int row = 0; row < rows; ++row) {
        if (row * warp_size >= size - lane()) continue;
        (keys + begin + lane())[row * warp_size] = held[row].key;
        (positions + begin + lane())[row * warp_size] = held[row].payload();
      }
    }
  }
};

}  // namespace idx::detail::gpu
