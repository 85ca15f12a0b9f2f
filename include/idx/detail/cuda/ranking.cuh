// A block's stable counting sort of one tile, by a digit of up to 11 bits.
#pragma once

#include "block.cuh"

namespace idx::detail::gpu {

inline constexpr uint32_t dropped = ~0U;  // the key or digit of what is left out

// Each warp takes one stretch of the tile, a row of 32 at a time, and has a counter for each bin.
struct tile_ranking {
  static constexpr int threads = 512;
  static constexpr int warps = threads / warp_size;
  static constexpr int most_rows = 16;
  static constexpr int bins_each = 4;  // a thread, as the 16-bit fields of one word

  // What fits in shared memory twice, or on older cards once.
  struct limits {
    int bits;
    int rows;

    static limits of(const card& device) {
      return device.shared_bytes >= 112 * 1024 ? limits{11, most_rows} : limits{10, most_rows / 2};
    }
  };

  int bins;  // a multiple of 8
  int bits;
  int rows;  // at most, for each warp

  static tile_ranking of(int64_t digits, const limits& room) {
    return {static_cast<int>(round_up(digits, 8)), bit_width(digits - 1), room.rows};
  }

  [[nodiscard]] IDX_HOST_DEVICE int tile() const { return rows * threads; }

  // The counters are dead once a tile is ranked, and its sorted items take their place.
  [[nodiscard]] IDX_HOST_DEVICE int shared_bytes(int item_bytes) const {
    return greater(warps * bins * 2, tile() * item_bytes);
  }

  // The items of a tile of `size` that one thread holds: first + 32 * row, while below `left`.
  struct share {
    int rows;
    int first;
    int left;

    __device__ explicit share(int size)
        : rows{(size + threads - 1) / threads},
          first{warp() * rows * warp_size + lane()},
          left{lesser(size - first, rows * warp_size)} {}

    [[nodiscard]] __device__ bool has(int row) const { return row * warp_size < left; }
  };

  // Where a thread's four bins start in the sorted tile, and their sizes.
  struct bin_spans {
    uint64_t starts;
    uint64_t sizes;
    int total;

    [[nodiscard]] __device__ int start(int bin) const { return static_cast<uint16_t>(starts >> 16 * bin); }
    [[nodiscard]] __device__ int size(int bin) const { return static_cast<uint16_t>(sizes >> 16 * bin); }
  };

  // Turns each digit into its place in the sorted tile. Shared memory must be free before, and is after.
  __device__ __forceinline__ bin_spans rank(uint32_t (&items)[most_rows], int used_rows) const {
    uint16_t* counters = dynamic_shared<uint16_t>() + warp() * bins;
    for (int i = lane(); i < bins / 8; i += warp_size) reinterpret_cast<uint4*>(counters)[i] = {};
    __syncwarp();
#pragma unroll
    for (int row = 0; row < most_rows; ++row) {
      if (row >= used_rows) break;
      const uint32_t digit = items[row];
      const unsigned peers = lanes_alike(digit);
      const int earlier = __popc(peers & earlier_lanes());
      const int seen = digit != dropped ? counters[digit] : 0;
      __syncwarp();
      if (digit != dropped && earlier == 0) counters[digit] = static_cast<uint16_t>(seen + __popc(peers));
      __syncwarp();
      items[row] = digit | (seen + earlier) << 16;
    }
    __syncthreads();
    const bin_spans spans = scan_counters();
    __syncthreads();
#pragma unroll
    for (int row = 0; row < most_rows; ++row) {
      if (items[row] != dropped) items[row] = counters[items[row] & 0xffff] + (items[row] >> 16);
    }
    __syncthreads();
    return spans;
  }

 private:
  // A vote for each bit is faster than the hardware's match, whose time grows with the distinct values.
  [[nodiscard]] __device__ __forceinline__ unsigned lanes_alike(uint32_t digit) const {
    unsigned peers = __ballot_sync(all_lanes, digit != dropped);
    const auto narrow = [&](int from, int to) {
#pragma unroll
      for (int bit = from; bit < to; ++bit) {
        unsigned alike;
        asm volatile(
            "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
            "vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
            : "=&r"(alike)
            : "r"(digit), "r"(1U << bit));
        peers &= alike;
      }
    };
    narrow(0, 6);
    if (bits > 6) narrow(6, 9);
    if (bits > 9) narrow(9, 11);
    return peers;
  }

  [[nodiscard]] __device__ __forceinline__ bin_spans scan_counters() const {
    constexpr uint64_t each_field = 0x0001000100010001;
    uint64_t* column = dynamic_shared<uint64_t>() + thread();
    const int words = bins / bins_each;
    bin_spans spans{};
    if (thread() < words) {
#pragma unroll
      for (int w = 0; w < warps; ++w) spans.sizes += column[w * words];
    }
    const uint64_t running_sizes = spans.sizes * each_field;
    const int before = block_prefix<threads>(static_cast<int>(running_sizes >> 48), spans.total);
    spans.starts = before * each_field + (running_sizes << 16);
    if (thread() < words) {
      uint64_t next = spans.starts;
#pragma unroll
      for (int w = 0; w < warps; ++w) {
        const uint64_t count = column[w * words];
        column[w * words] = next;
        next += count;
      }
    }
    return spans;
  }
};

// What travels with a key: an element's bits, or with no data its position.
struct payloads {
  const byte* data = nullptr;
  int64_t stride = 0;
  int bytes = 4;

  template <class Word>
  static payloads in(const Word* list) {
    return {reinterpret_cast<const byte*>(list), sizeof(Word), sizeof(Word)};
  }

  // Reads positions first + i * step for the i that `wanted` accepts.
  template <class Word, int Count, class Wanted>
  __device__ __forceinline__ void read(int64_t first, int step, Word (&words)[Count], Wanted wanted) const {
    const auto as = [&](auto stored) {
      const byte* from = data + first * stride;
#pragma unroll
      for (int i = 0; i < Count; ++i, from += step * stride) {
        if (wanted(i)) words[i] = load<decltype(stored)>(from);
      }
    };
    if (data == nullptr) {
#pragma unroll
      for (int i = 0; i < Count; ++i) words[i] = static_cast<Word>(first + i * step);
    } else if (sizeof(Word) == 8 || bytes == 4) {
      as(Word{});
    } else {
      bytes == 2 ? as(uint16_t{}) : as(uint8_t{});
    }
  }

  // Brings a tile into L2 while the block is busy with something else.
  __device__ void prefetch(int64_t first, int size) const {
    constexpr int line = 128;
    if (data == nullptr || stride != bytes || thread() * line >= size * bytes) return;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(data + first * stride + thread() * line));
  }
};

}  // namespace idx::detail::gpu
