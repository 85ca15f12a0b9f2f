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
  uint32_t long_runs;
  uint32_t short_runs;
  uint32_t upper_runs[upper_levels];

  [[nodiscard]] __device__ bool needs_more_passes() const {
    return !sorted && !balanced && size > 0;
  }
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
  static constexpr int spacing = tile_share::least_rows * warp_size;
  uint32_t* spans;  // for each tile and bin, its start in the tile, and above that its size
  piece* pieces;
  uint32_t* signposts;  // the piece at each multiple of `spacing`, and then the last
  uint32_t* bin_starts;
  atomic_word<8>* totals;  // what each block of `list_pieces` has announced
  uint32_t* tickets;       // that its blocks have drawn
  verdicts* found;
};

__device__ inline uint32_t signposts_before(uint32_t place) {
  return (place + piece_index::spacing - 1) / piece_index::spacing;
}

// A block takes four bins, a warp a stretch of the tiles, and a lane one tile at a time.
template <int Tile>
struct list_pieces {
  static constexpr int threads = tile_ranking::threads;
  static constexpr int resident_threads = 1536;
  static constexpr int warps = threads / warp_size;
  using four = pack<uint32_t, 4>;

  piece_index index;
  int first_pass_tiles;  // 0 in a later pass
  uint32_t most_in_bin;

  __device__ void operator()() const {
    if (first_pass_tiles > 0 ? index.found->sorted : !index.found->needs_more_passes()) return;
    const int tiles = first_pass_tiles > 0
                          ? first_pass_tiles
                          : static_cast<int>((index.found->size + Tile - 1) / Tile);
    const int turns = (tiles + threads - 1) / threads;
    const int first = warp() * turns * warp_size + lane();
    const int share = draw_ticket();
    const auto spans_of = [&](int turn) {
      const int tile = first + turn * warp_size;
      return turn < turns && tile < tiles
                 ? load_pack<uint32_t, 4>(reinterpret_cast<const byte*>(
                       index.spans + 4 * (int64_t{tile} * gridDim.x + share)))
                 : four{};
    };
    bin_start next[4] = {};
#pragma unroll 4
    for (int turn = 0; turn < turns; ++turn) {
      const four spans = spans_of(turn);
      for (int b = 0; b < 4; ++b) {
        next[b].start += spans.item[b] >> 16;
        next[b].piece += __popc(__ballot_sync(all_lanes, spans.item[b] >> 16 != 0));
      }
    }
    four ahead = spans_of(0);
    find_starts(share, next);
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
      const four spans = ahead;
      ahead = spans_of(turn + 1);
#pragma unroll
      for (int b = 0; b < 4; ++b) note(next[b], first + turn * warp_size, spans.item[b]);
    }
  }

 private:
  // CUDA starts blocks in no promised order. One may wait only for those that drew before it.
  [[nodiscard]] __device__ int draw_ticket() const {
    __shared__ int ticket;
    if (thread() == 0) ticket = static_cast<int>(atomicAdd(index.tickets, 1));
    __syncthreads();
    return ticket;
  }

  // Takes each lane's items and each warp's pieces, and gives where the warp's start.
  __device__ __forceinline__ void find_starts(int share, bin_start (&next)[4]) const {
    constexpr uint64_t announced = uint64_t{1} << 63;
    __shared__ uint64_t starts[4 * warps + 1];
#pragma unroll
    for (int b = 0; b < 4; ++b) {
      warp_prefix(next[b].start, next[b].start);
      if (lane() == 0) starts[b * warps + warp()] = bit_cast<uint64_t>(next[b]);
    }
    __syncthreads();
    uint64_t total = 0;
    const uint64_t before =
        block_prefix<threads>(thread() < 4 * warps ? starts[thread()] : 0, total);
    if (thread() <= 4 * warps) starts[thread()] = before;
    if (thread() == 0) atomicExch(index.totals + share, announced + total);
    uint64_t earlier = thread() < share ? 0 : announced;
    while (earlier == 0) earlier = observe(index.totals + thread());
    __syncthreads();
    uint64_t base = 0;
    block_prefix<threads>(earlier - announced, base);
#pragma unroll
    for (int b = 0; b < 4; ++b) next[b] = bit_cast<bin_start>(base + starts[b * warps + warp()]);

    if (thread() > 4) return;
    const auto bin = bit_cast<bin_start>(base + starts[thread() * warps]);
    const bool is_end = thread() == 4;
    if (is_end && share + 1 < gridDim.x) return;
    if (is_end) index.signposts[signposts_before(bin.start)] = bin.piece - 1;
    if (first_pass_tiles == 0) return;
    index.bin_starts[4 * share + thread()] = bin.start;
    if (is_end) {
      index.found->size = bin.start;
    } else if (static_cast<uint32_t>(base + starts[(thread() + 1) * warps]) - bin.start >
               most_in_bin) {
      index.found->balanced = false;
    }
  }

  // A long piece passes many signposts, which the warp writes together.
  __device__ __forceinline__ void note(bin_start& next, int tile, uint32_t span) const {
    constexpr uint32_t few = 4;
    const uint32_t size = span >> 16;
    const unsigned present = __ballot_sync(all_lanes, size > 0);
    uint32_t all = 0;
    const bin_start at{next.start + warp_prefix(size, all),
                       next.piece + __popc(present & earlier_lanes())};
    next = {next.start + all, next.piece + __popc(present)};
    if (size > 0)
      index.pieces[at.piece] = {at.start,
                                static_cast<uint32_t>(tile) * Tile + (span & 0xffff) - at.start};
    const uint32_t first = signposts_before(at.start);
    const uint32_t posts = signposts_before(at.start + size) - first;
#pragma unroll
    for (uint32_t post = 0; post < few; ++post) {
      if (post < posts && posts <= few) (index.signposts + first)[post] = at.piece;
    }
#pragma unroll 1
    for (unsigned left = __ballot_sync(all_lanes, posts > few); left != 0;) {
      const int owner = 31 - __clz(static_cast<int>(left));
      left ^= 1U << owner;
      const uint3 theirs = of_lane(uint3{first, posts, at.piece}, owner);
#pragma unroll
      for (uint32_t post = 0; post < Tile / piece_index::spacing; post += warp_size) {
        if (post + lane() < theirs.y) (index.signposts + theirs.x + lane())[post] = theirs.z;
      }
    }
  }
};

// A warp collects a stretch of the whole order.
template <class Payload>
struct piece_reader {
  static constexpr int head_words = 16;
  const entry<Payload>* entries;
  piece_index index;

  // Each warp takes so much from the start of shared memory.
  IDX_HOST_DEVICE static constexpr int warp_bytes(int rows) {
    return 4 * (head_words + rows * warp_size);
  }

  // `begin` is a multiple of the signposts' spacing. Past `size`, keys are dropped.
  template <int Rows>
  __device__ __forceinline__ void read(uint32_t begin, int size,
                                       entry<Payload> (&held)[Rows]) const {
    static_assert(Rows <= head_words);
    if (size <= 0) {
#pragma unroll
      for (entry<Payload>& none : held) none = {dropped, {}};
      return;
    }
    auto* heads =
        dynamic_shared<uint32_t>(warp() * warp_bytes(Rows));  // a bit where a piece starts
    if (lane() < head_words) heads[lane()] = 0;
    __syncwarp();
    mark_heads(begin, size, heads);
    __syncwarp();
    const uint32_t* shifts = heads + head_words - 1;
    const unsigned up_to_lane = ~(~1U << lane());
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
      const uint32_t word = heads[row];
      // A load that might be skipped would make the next ones wait for it.
      held[row] = entries[begin + lesser(lane() + row * warp_size, size - 1) +
                          shifts[__popc(word & up_to_lane)]];
      shifts += __popc(word);
    }
    __syncwarp();
    if (size == Rows * warp_size) return;
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
      if (row * warp_size >= size - lane()) held[row].key = dropped;
    }
  }

  // A whole block collects a tile. Shared memory must be free before, and is after.
  __device__ __forceinline__ void read_tile(uint32_t begin, const tile_share& mine,
                                            entry<Payload> (&held)[entry<Payload>::rows]) const {
    read(begin + mine.first - lane(), __shfl_sync(all_lanes, mine.in_warp, 0), held);
    __syncthreads();
  }

 private:
  __device__ __forceinline__ void mark_heads(uint32_t begin, int size, uint32_t* heads) const {
    constexpr int each = 3;
    const uint32_t first = index.signposts[begin / piece_index::spacing];
    const uint32_t last = index.signposts[signposts_before(begin + size)] - first;
#pragma unroll 1
    for (uint32_t done = 0; done <= last; done += each * warp_size) {
      const uint32_t number = done + lane();
      piece some[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
        some[i] = index.pieces[first + lesser(number + i * warp_size, last)];
      }
#pragma unroll
      for (int i = 0; i < each; ++i) {
        const uint32_t offset = i == 0 && number == 0 ? 0 : some[i].start - begin;
        if (number + i * warp_size > last || offset >= static_cast<uint32_t>(size)) continue;
        atomicOr(heads + offset / 32, 1U << offset % 32);
        heads[head_words + number + i * warp_size] = some[i].shift;
      }
    }
  }
};

}  // namespace idx::detail::gpu
