// A block's stable counting sort of one tile, by a digit of up to 11 bits.
#pragma once

#include "scan.cuh"
#include "slots.cuh"

namespace idx::detail::gpu {

// A key and what travels with it: an element's bits, or its position.
template <class Payload>
struct alignas(sizeof(Payload) == 4 ? 8 : 4) entry {
  static constexpr int rows = 120 / (4 + sizeof(Payload));  // a tile is 60 KiB
  static constexpr int tile = rows * 512;
  uint32_t key;
  struct {
    uint32_t words[sizeof(Payload) / 4];
  } bits;

  [[nodiscard]] __device__ Payload payload() const { return bit_cast<Payload>(bits); }
  __device__ void carry(Payload payload) { bits = bit_cast<decltype(bits)>(payload); }
};

// The items of a tile of `size` that one thread holds. Each warp takes one stretch, in rows of 32.
struct tile_share {
  static constexpr int threads = 512;
  static constexpr int least_rows = 5;  // and what they are a multiple of
  int rows;
  int first;
  int in_warp;
  int left;

  __device__ explicit tile_share(int size)
      : rows{(size + least_rows * threads - 1) / (least_rows * threads) * least_rows},
        first{warp() * rows * warp_size + lane()},
        in_warp{lesser(size - warp() * rows * warp_size, rows * warp_size)},
        left{in_warp - lane()} {}

  [[nodiscard]] __device__ bool has(int row) const { return row * warp_size < left; }
};

// A vote for each bit is faster than the hardware's match, whose time grows with the distinct
// values. The complement is a multiply-add, since the logic units are the busy ones, by a -1 that
// the compiler cannot see.
template <int Bits>
__device__ __forceinline__ unsigned lanes_alike(uint32_t digit, int minus_one) {
  const uint32_t high = digit >> 6;  // ptxas 13.0 fails on seven bits of one word
  unsigned peers = all_lanes;
#pragma unroll
  for (int bit = 0; bit < Bits; ++bit) {
    unsigned alike;
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
        "vote.sync.ballot.b32 %0, set, 0xffffffff; @!set mad.lo.s32 %0, %0, %3, -1; }"
        : "=&r"(alike)
        : "r"(bit < 6 ? digit : high), "r"(1U << bit % 6), "r"(minus_one));
    peers &= alike;
  }
  return peers;
}

// Each warp has a 16-bit counter for each bin, and one more for the items that are not there.
struct tile_ranking {
  static constexpr int threads = tile_share::threads;
  static constexpr int warps = threads / warp_size;
  static constexpr int bins_each = 4;  // a thread, as the fields of one word

  static constexpr uint32_t nowhere = 0x4000;  // no place in a tile is as large

  int bits;
  int bins;  // also the digit of an item that is not there
  int minus_one = -1;

  // Before sm_80 a block has only 64 KiB of shared memory.
  static int most_bits(const card& device) { return device.shared_bytes >= 99 * 1024 ? 11 : 10; }

  static tile_ranking of(int64_t digits) {
    const int bits = greater(bit_width(digits - 1), 3);
    return {bits, 1 << bits};
  }

  // The counters are dead once a tile is ranked, and its sorted items take their place.
  [[nodiscard]] IDX_HOST_DEVICE int shared_bytes(int tile_bytes) const {
    return greater(warps * counters_a_warp() * 2, tile_bytes);
  }

  // Where a thread's four bins start in the sorted tile, and their sizes.
  struct bin_spans {
    uint64_t starts;
    uint64_t sizes;
    int total;
  };

  // Turns each digit into its place in the sorted tile, or at least `nowhere`. Shared memory must
  // be free before, and is after.
  template <int Rows>
  __device__ __forceinline__ bin_spans rank(uint32_t (&items)[Rows], int used_rows) const {
    uint16_t* counters = dynamic_shared<uint16_t>() + warp() * counters_a_warp();
#pragma unroll 1
    for (int i = lane(); i < counters_a_warp() / 8; i += warp_size)
      reinterpret_cast<uint4*>(counters)[i] = {};
    __syncwarp();
    bits < 10 ? count_rows<10>(items, used_rows, counters)
              : count_rows<12>(items, used_rows, counters);
    if (lane() == 0) counters[bins] = nowhere;
    __syncthreads();
    const bin_spans spans = scan_counters();
    __syncthreads();
#pragma unroll
    for (uint32_t& item : items) item = counters[item & 0xffff] + (item >> 16);
    __syncthreads();
    return spans;
  }

 private:
  [[nodiscard]] IDX_HOST_DEVICE int counters_a_warp() const { return bins + 8; }

  template <int Bits, int Rows>
  __device__ __forceinline__ void count_rows(uint32_t (&items)[Rows], int used_rows,
                                             uint16_t* counters) const {
    const unsigned later_lanes = ~1U << lane();
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
      if (row % tile_share::least_rows == 0 && row >= used_rows) break;
      const uint32_t digit = items[row];
      const uint32_t seen = counters[digit];
      const unsigned peers = lanes_alike<Bits>(digit, minus_one);
      const uint32_t place = seen + __popc(peers & earlier_lanes());
      __syncwarp();
      if ((peers & later_lanes) == 0) counters[digit] = static_cast<uint16_t>(place + 1);
      __syncwarp();
      items[row] = digit + (place << 16);
    }
  }

  [[nodiscard]] __device__ __forceinline__ bin_spans scan_counters() const {
    constexpr uint64_t each_field = 0x0001000100010001;
    uint2* column = dynamic_shared<uint2>() + thread();
    const int words = counters_a_warp() / bins_each;
    const bool has_bins = thread() * bins_each < bins;
    const auto add = [](uint2 a, uint2 b) { return uint2{a.x + b.x, a.y + b.y}; };
    uint2 sum{};
    if (has_bins) {
#pragma unroll
      for (int w = 0; w < warps; ++w) sum = add(sum, column[w * words]);
    }
    bin_spans spans{0, bit_cast<uint64_t>(sum), 0};
    const uint64_t running_sizes = spans.sizes * each_field;
    const int before = block_prefix<threads>(static_cast<int>(running_sizes >> 48), spans.total);
    spans.starts = before * each_field + (running_sizes << 16);
    if (has_bins) {
      auto next = bit_cast<uint2>(spans.starts);
#pragma unroll
      for (int w = 0; w < warps; ++w) {
        const uint2 count = column[w * words];
        column[w * words] = next;
        next = add(next, count);
      }
    }
    return spans;
  }
};

// Payloads in a list of their own. With no data, they are the positions themselves.
struct payloads {
  const byte* data = nullptr;
  int stride = 0;
  int bytes = 4;

  // Brings a tile into L2 while the block is busy with its keys.
  __device__ void fetch_ahead(int64_t first, int size) const {
    if (data != nullptr && stride == bytes) prefetch_span(data + first * stride, size * bytes);
  }

  // Gives `keep` i and the payload at first + i * Step, which is 0 from `left` on.
  template <class Word, int Count, int Step, class Keep>
  __device__ __forceinline__ void read(int64_t first, int left, Keep keep) const {
    const byte* from = data + first * stride;
    const auto as = [&](auto stored, int step) {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        keep(i, i * Step < left ? Word{load<decltype(stored)>(from)} : 0);
        from += int64_t{step} * Step;
      }
    };
    if (data == nullptr) {
#pragma unroll
      for (int i = 0; i < Count; ++i) keep(i, static_cast<Word>(first) + i * Step);
    } else if (bytes == sizeof(Word)) {
      stride == sizeof(Word) ? as(Word{}, sizeof(Word)) : as(Word{}, afresh(stride));
    } else if constexpr (sizeof(Word) == 4) {
      bytes == 2 ? as(uint16_t{}, afresh(stride)) : as(uint8_t{}, afresh(stride));
    }
  }
};

// Keys and payloads in the order of their positions.
struct listed_entries {
  const uint32_t* keys = nullptr;
  payloads values = {};

  // A warp reads a stretch. Past `size`, keys are dropped.
  template <class Payload, int Rows>
  __device__ __forceinline__ void read(uint32_t begin, int size,
                                       entry<Payload> (&held)[Rows]) const {
    const uint32_t* own = keys + begin + lane();
#pragma unroll
    for (int row = 0; row < Rows; ++row)
      held[row].key = row * warp_size < size - lane() ? __ldcs(own + row * warp_size) : dropped;
    values.read<Payload, Rows, warp_size>(int64_t{begin} + lane(), size - lane(),
                                          [&](int row, Payload value) { held[row].carry(value); });
  }
};

}  // namespace idx::detail::gpu
