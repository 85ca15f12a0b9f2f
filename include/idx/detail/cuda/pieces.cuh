// A list that is sorted only within each tile, read as if it were sorted as a whole.
//
// A radix sort's scattered writes leave sectors partly written, which costs several times as much
// as scattered reads. So a pass leaves each tile where it is, and the next one collects the pieces:
// all tiles' first bins, then their second, and so on.
#pragma once

#include "ranking.cuh"

namespace idx::detail::gpu {

// Partial results are folded in levels above the runs: 256^4 contributions need three.
inline constexpr int upper_levels = 3;

// What the data decides. Kernels that it makes needless return at once.
struct verdicts {
  bool sorted;    // from the start
  bool balanced;  // blocks can own the first pass's bins, none of which is too large
  uint32_t size;  // positions that are not left out
  uint32_t pieces;
  uint32_t long_runs;
  uint32_t short_runs;
  uint32_t upper_runs[upper_levels];

  [[nodiscard]] __device__ bool needs_more_passes() const { return !sorted && !balanced; }
};

// One bin of one tile, if it is not empty.
struct alignas(8) piece {
  uint32_t start;  // in the whole order
  uint32_t shift;  // from there to where it lies
};

struct alignas(8) bin_start {
  uint32_t start;
  uint32_t piece;
};

struct piece_index {
  static constexpr int most_blocks = tile_ranking::threads;
  uint32_t* spans;  // for each tile and bin, its start in the tile, and above that its size
  piece* pieces;
  uint32_t* first_of_tile;  // the piece in which each tile of the whole order starts
  bin_start* bins;
  atomic_word<8>* totals;  // what each block of `list_pieces` has announced
  verdicts* found;
};

// A block takes four bins, and a thread one tile at a time.
template <int Tile>
struct list_pieces {
  static constexpr int threads = tile_ranking::threads;
  static constexpr int size_bits = 22;  // of the threads' joint size, below their count of pieces
  static_assert(Tile * threads < 1 << size_bits);
  using four = pack<uint32_t, 4>;

  piece_index index;
  int64_t first_pass_tiles;  // 0 in a later pass
  uint32_t most_in_bin;

  __device__ void operator()() const {
    if (first_pass_tiles > 0 ? index.found->sorted : !index.found->needs_more_passes()) return;
    const auto tiles = static_cast<int>(first_pass_tiles > 0 ? first_pass_tiles
                                                             : divide_up(index.found->size, Tile));
    uint64_t next[4];  // pieces, above items
    find_starts(tiles, next);
    four ahead = spans_of(thread(), tiles);
    for (int tile = thread(); tile - thread() < tiles; tile += threads) {
      const four spans = ahead;
      ahead = spans_of(tile + threads, tiles);
      four own;
      for (int b = 0; b < 4; ++b)
        own.item[b] = (spans.item[b] >> 16) + (spans.item[b] >> 16 != 0 ? 1U << size_bits : 0);
      four total;
      __syncthreads();
      const four before = block_prefix<threads>(own, total, add_each{});
      for (int b = 0; b < 4; ++b) {
        if (own.item[b] != 0) note(next[b] + widened(before.item[b]), tile, spans.item[b]);
        next[b] += widened(total.item[b]);
      }
    }
  }

 private:
  struct add_each {
    template <class T, int Count>
    __device__ pack<T, Count> operator()(pack<T, Count> a, const pack<T, Count>& b) const {
      for (int i = 0; i < Count; ++i) a.item[i] += b.item[i];
      return a;
    }
  };

  __device__ static uint64_t widened(uint32_t sum) {
    return uint64_t{sum >> size_bits} << 32 | (sum & ((1U << size_bits) - 1));
  }

  [[nodiscard]] __device__ four spans_of(int tile, int tiles) const {
    if (tile >= tiles) return {};
    return load_pack<uint32_t, 4>(
        reinterpret_cast<const byte*>(index.spans + 4 * (int64_t{tile} * gridDim.x + block())));
  }

  // Blocks start in order, so each can wait for the totals of those before it.
  __device__ void find_starts(int tiles, uint64_t (&next)[4]) const {
    constexpr uint64_t announced = uint64_t{1} << 63;
    pack<uint64_t, 4> sums{};
#pragma unroll 4
    for (int tile = thread(); tile < tiles; tile += threads) {
      const four spans = spans_of(tile, tiles);
      for (int b = 0; b < 4; ++b)
        sums.item[b] += (spans.item[b] >> 16) + (spans.item[b] >> 16 != 0 ? uint64_t{1} << 32 : 0);
    }
    pack<uint64_t, 4> totals;
    block_prefix<threads>(sums, totals, add_each{});
    if (thread() == 0) {
      atomicExch(index.totals + block(),
                 announced + totals.item[0] + totals.item[1] + totals.item[2] + totals.item[3]);
    }
    uint64_t earlier = thread() < block() ? 0 : announced;
    while (earlier == 0) earlier = observe(index.totals + thread());
    uint64_t start = 0;
    block_prefix<threads>(earlier - announced, start);
    for (int b = 0; b < 4; start += totals.item[b++]) {
      next[b] = start;
      if (thread() != 0 || first_pass_tiles == 0) continue;
      index.bins[4 * block() + b] = bit_cast<bin_start>(start);
      if (static_cast<uint32_t>(totals.item[b]) > most_in_bin) index.found->balanced = false;
    }
    if (thread() != 0 || block() + 1 < gridDim.x) return;
    const auto end = bit_cast<bin_start>(start);
    index.found->pieces = end.piece;
    if (first_pass_tiles == 0) return;
    index.bins[4 * gridDim.x] = end;
    index.found->size = end.start;
  }

  __device__ void note(uint64_t place, int tile, uint32_t span) const {
    const auto at = bit_cast<bin_start>(place);
    index.pieces[at.piece] = {at.start,
                              static_cast<uint32_t>(tile) * Tile + (span & 0xffff) - at.start};
    const uint32_t last = (at.start + (span >> 16) - 1) / Tile;
    if (last * Tile >= at.start) index.first_of_tile[last] = at.piece;
  }
};

// Collects up to a tile of the whole order.
template <class Payload>
struct piece_reader {
  static constexpr int threads = tile_share::threads;
  static constexpr int rows = entry<Payload>::rows;
  static constexpr int head_words = 256;
  static constexpr int each = 4;
  static constexpr int shared_bytes = 4 * (head_words + entry<Payload>::tile + each * threads);

  const entry<Payload>* entries;
  piece_index index;

  // `first` is the piece that holds `begin`, and then the one that holds the end. With `goes_on`,
  // the next tile is fetched into L2. Shared memory must be free before, and is after.
  __device__ __forceinline__ void read(uint32_t& first, uint32_t begin, int size, bool goes_on,
                                       entry<Payload> (&held)[rows]) const {
    auto* heads = dynamic_shared<uint32_t>();  // a bit for each item that starts a piece
    const uint32_t* shifts = heads + head_words;
    mark_heads(first, begin, size, goes_on);
    const tile_share mine{size};
    const int first_row = warp() * mine.rows;
    int counts = 0;  // the heads before this warp's rows, and above them all heads
#pragma unroll
    for (int word = 0; word < head_words; word += warp_size) {
      counts += __popc(heads[word + lane()]) * (word + lane() < first_row ? 0x10001 : 0x10000);
    }
#pragma unroll
    for (int other = 1; other < warp_size; other *= 2)
      counts += __shfl_xor_sync(all_lanes, counts, other);
    first += (counts >> 16) - 1;
    shifts += (counts & 0xffff) - 1;
    const unsigned up_to_lane = ~(~1U << lane());
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      const uint32_t word = heads[first_row + row];
      held[row] = {dropped, {}};
      if (mine.has(row))
        held[row] =
            entries[begin + mine.first + row * warp_size + shifts[__popc(word & up_to_lane)]];
      shifts += __popc(word);
    }
    __syncthreads();
  }

 private:
  __device__ __forceinline__ void mark_heads(uint32_t first, uint32_t begin, int size,
                                             bool goes_on) const {
    auto* heads = dynamic_shared<uint32_t>();
    uint32_t* shifts = heads + head_words;
    const uint32_t left = index.found->pieces - first;
    if (thread() < head_words) heads[thread()] = 0;
    bool more = true;
#pragma unroll 1
    for (uint32_t number = thread(); more; number += each * threads) {
      piece some[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
        some[i] = number + i * threads < left ? index.pieces[first + number + i * threads]
                                              : piece{begin - 1, 0};
      }
      __syncthreads();
#pragma unroll
      for (int i = 0; i < each; ++i) {
        const uint32_t offset = i == 0 && number == 0 ? 0 : some[i].start - begin;
        more = offset <= static_cast<uint32_t>(size);
        if (more) {
          atomicOr(heads + offset / 32, 1U << offset % 32);
          shifts[number + i * threads] = some[i].shift;
        } else if (goes_on && offset < 2U * size) {
          prefetch(entries + (some[i].start + some[i].shift));
        }
      }
      more = __syncthreads_or(more && thread() == threads - 1) != 0;
    }
  }
};

}  // namespace idx::detail::gpu
