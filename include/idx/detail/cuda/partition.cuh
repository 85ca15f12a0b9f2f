// One stable pass of the grouping: count each span's digits, add up the spans, move the items.
#pragma once

#include "ranking.cuh"
#include "slots.cuh"

namespace idx::detail::gpu {

// Partial results are folded in levels above the runs: 256^4 contributions need three.
inline constexpr int upper_levels = 3;

// What the data decides. Kernels that it makes needless return at once.
struct verdicts {
  uint32_t size;  // positions that are not left out
  bool sorted;    // from the start
  bool balanced;  // no bucket of the first pass is too large for one block
  uint32_t long_runs;
  uint32_t short_runs;
  uint32_t upper_runs[upper_levels];
};

struct pass {
  int shift;
  uint32_t mask;
  bool is_first;
  int64_t positions;
  int64_t span;  // positions a block
  int spans;
  tile_ranking ranking;
  uint32_t* counts;  // a histogram for each span, then one for all
  bool* disordered;  // for each span
  verdicts* found;

  [[nodiscard]] __device__ uint32_t digit(uint32_t key) const { return key >> shift & mask; }
  [[nodiscard]] __device__ bool is_needless() const { return !is_first && (found->sorted || found->balanced); }
  [[nodiscard]] __device__ int64_t span_end() const {
    return lesser<int64_t>((block() + 1) * span, is_first ? positions : found->size);
  }

  // `fill` counts into the histogram that it is given.
  template <class Fill>
  __device__ void count(Fill fill) const {
    auto* histogram = dynamic_shared<uint32_t>();
    for (int bin = thread(); bin < ranking.bins; bin += blockDim.x) histogram[bin] = 0;
    __syncthreads();
    fill(histogram);
    __syncthreads();
    for (int bin = thread(); bin < ranking.bins; bin += blockDim.x) {
      counts[block() * ranking.bins + bin] = histogram[bin];
    }
  }
};

// Slots from `begin` on become 32-bit keys. A larger table is taken one window after another.
struct key_window {
  static constexpr int64_t most_slots = int64_t{1} << 31;
  int64_t begin;
  int64_t size;

  [[nodiscard]] __device__ uint32_t key(int64_t slot) const {
    return static_cast<uint64_t>(slot - begin) < static_cast<uint64_t>(size)
               ? static_cast<uint32_t>(slot - begin)
               : dropped;
  }
};

// The only kernel that reads the indices: it checks them, counts the first digit, and notices
// whether they are sorted. A warp takes eight rows of 32 at a time.
struct make_keys {
  static constexpr int threads = 512;
  static constexpr int resident_threads = 1024;
  static constexpr int each = 8;
  slot_reader reader;
  key_window window;
  pass first;
  uint32_t* keys;

  __device__ void operator()() const {
    bool sorted = true;
    first.count([&](uint32_t* histogram) {
      const int64_t end = first.span_end();
      for (int64_t start = block() * first.span + warp() * warp_size * each; start < end; start += threads * each) {
        int64_t slots[each];
        reader.read(start + lane(), warp_size, end, slots);
        uint32_t previous = sorted ? key_before(start) : 0;
#pragma unroll
        for (int i = 0; i < each; ++i) {
          const int64_t position = start + i * warp_size + lane();
          const uint32_t key = window.key(slots[i]);
          if (position < end) keys[position] = key;
          if (key != dropped) atomicAdd(histogram + first.digit(key), 1);
          if (!sorted) continue;
          previous = __shfl_sync(all_lanes, lane() == warp_size - 1 ? previous : key, lane() + warp_size - 1);
          sorted = __all_sync(all_lanes, position >= end || (previous <= key && key != dropped)) != 0;
          previous = key;
        }
      }
    });
    const bool disordered = __syncthreads_or(!sorted) != 0;
    if (thread() == 0) first.disordered[block()] = disordered;
  }

  [[nodiscard]] __device__ uint32_t key_before(int64_t position) const {
    return position == 0 ? 0 : window.key(reader.slot_at(position - 1));
  }
};

struct count_digits {
  static constexpr int threads = 1024;
  pass own;
  const uint32_t* keys;

  __device__ void operator()() const {
    if (own.is_needless()) return;
    own.count([&](uint32_t* histogram) {
      const int64_t end = own.span_end();
#pragma unroll 4
      for (int64_t start = block() * own.span + 4 * thread(); start < end; start += 4 * threads) {
        const auto four = load_pack<uint32_t, 4>(reinterpret_cast<const byte*>(keys + start));
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          if (start + i < end) atomicAdd(histogram + own.digit(four.item[i]), 1);
        }
      }
    });
  }
};

// Turns each span's counts into those of all spans before it. A lane takes a bin, a warp some spans.
struct add_up_spans {
  static constexpr int threads = 1024;
  pass own;

  __device__ void operator()() const {
    if (own.is_needless()) return;
    __shared__ uint32_t sums[threads / warp_size][warp_size];
    const int bin = static_cast<int>(block()) * warp_size + lane();
    const int each = static_cast<int>(divide_up(own.spans, threads / warp_size));
    const int begin = warp() * each;
    const int end = bin < own.ranking.bins ? lesser(begin + each, own.spans) : 0;
    uint32_t sum = 0;
#pragma unroll 4
    for (int s = begin; s < end; ++s) sum += own.counts[s * own.ranking.bins + bin];
    sums[warp()][lane()] = sum;
    __syncthreads();
    uint32_t before = 0;
    for (int w = 0; w < warp(); ++w) before += sums[w][lane()];
    if (end == own.spans && begin < end) own.counts[end * own.ranking.bins + bin] = before + sum;
#pragma unroll 4
    for (int s = begin; s < end; ++s) {
      const uint32_t count = own.counts[s * own.ranking.bins + bin];
      own.counts[s * own.ranking.bins + bin] = before;
      before += count;
    }
  }
};

// A block takes its span a tile at a time: it sorts the tile in shared memory, and appends each bin's
// part to that bin. A thread keeps the next free places of four bins.
template <class Payload>
struct partition_kernel {
  static constexpr int threads = tile_ranking::threads;
  static constexpr int resident_threads = 2 * threads;
  static constexpr int item_bytes = sizeof(uint32_t) + sizeof(Payload);
  using four = pack<uint32_t, tile_ranking::bins_each>;

  pass own;
  const uint32_t* keys;
  payloads from;
  uint32_t* sorted_keys;
  Payload* sorted_payloads;
  uint32_t* bucket_starts;  // null unless blocks could own the first pass's bins
  uint32_t most_in_bucket;

  [[nodiscard]] int shared_bytes() const { return own.ranking.shared_bytes(item_bytes) + own.ranking.bins * 4; }

  __device__ void operator()() const {
    if (own.is_first ? is_sorted() : own.is_needless()) return;
    four next = first_places();
    const int64_t end = own.span_end();
    for (int64_t start = block() * own.span; start < end; start += own.ranking.tile()) {
      move_tile(start, static_cast<int>(lesser<int64_t>(own.ranking.tile(), end - start)), end, next);
    }
  }

 private:
  __device__ bool is_sorted() const {
    bool disordered = false;
    for (int s = thread(); s < own.spans; s += threads) disordered |= own.disordered[s];
    if (__syncthreads_or(disordered) != 0) return false;
    if (block() == 0 && thread() == 0) *own.found = {static_cast<uint32_t>(own.positions), true, false, 0, 0, {}};
    return true;
  }

  __device__ four first_places() const {
    const int words = own.ranking.bins / 4;
    const auto counts = [&](int64_t span) { return reinterpret_cast<const four*>(own.counts)[span * words + thread()]; };
    four places{};
    four totals{};
    if (thread() < words && own.spans > tuning::most_spans_unscanned) {
      places = counts(block());
      totals = counts(own.spans);
    } else if (thread() < words) {
#pragma unroll 8
      for (int s = 0; s < own.spans; ++s) {
        if (s == block()) places = totals;
        const four more = counts(s);
        for (int b = 0; b < 4; ++b) totals.item[b] += more.item[b];
      }
    }
    uint32_t size = 0;
    uint32_t start = block_prefix<threads>(totals.item[0] + totals.item[1] + totals.item[2] + totals.item[3], size);
    const bool announces = own.is_first && block() == 0;
    bool overfull = bucket_starts == nullptr;
    for (int b = 0; b < 4; ++b) {
      if (announces && bucket_starts != nullptr) bucket_starts[4 * thread() + b] = start;
      overfull |= totals.item[b] > most_in_bucket;
      places.item[b] += start;
      start += totals.item[b];
    }
    overfull = __syncthreads_or(overfull) != 0;
    if (announces && thread() == 0) {
      if (bucket_starts != nullptr) bucket_starts[4 * threads] = size;
      *own.found = {size, false, !overfull, 0, 0, {}};
    }
    return places;
  }

  __device__ __forceinline__ void move_tile(int64_t start, int size, int64_t end, four& next) const {
    const tile_ranking::share mine{size};
    const uint32_t* own_keys = keys + start + mine.first;
    uint32_t held[tile_ranking::most_rows];
    uint32_t places[tile_ranking::most_rows];
#pragma unroll
    for (int row = 0; row < tile_ranking::most_rows; ++row) {
      held[row] = mine.has(row) ? __ldcs(own_keys + row * warp_size) : dropped;
    }
    from.prefetch(start, size);
    payloads{reinterpret_cast<const byte*>(keys), 4, 4}.prefetch(start + size, static_cast<int>(lesser<int64_t>(size, end - start - size)));
#pragma unroll
    for (int row = 0; row < tile_ranking::most_rows; ++row) {
      places[row] = held[row] != dropped ? own.digit(held[row]) : dropped;
    }
    const tile_ranking::bin_spans spans = own.ranking.rank(places, mine.rows);

    auto* tile_keys = dynamic_shared<uint32_t>();
    auto* tile_payloads = dynamic_shared<Payload>(own.ranking.tile() * 4);
    auto* shifts = dynamic_shared<uint32_t>(own.ranking.shared_bytes(item_bytes));  // from a place in the tile to one in the whole
#pragma unroll
    for (int row = 0; row < tile_ranking::most_rows; ++row) {
      if (places[row] != dropped) tile_keys[places[row]] = held[row];
    }
    Payload carried[tile_ranking::most_rows];
    from.read(start + mine.first, warp_size, carried, [&](int row) { return places[row] != dropped; });
    if (4 * thread() < own.ranking.bins) {
      four shift;
#pragma unroll
      for (int b = 0; b < 4; ++b) {
        shift.item[b] = next.item[b] - spans.start(b);
        next.item[b] += spans.size(b);
      }
      reinterpret_cast<four*>(shifts)[thread()] = shift;
    }
#pragma unroll
    for (int row = 0; row < tile_ranking::most_rows; ++row) {
      if (places[row] != dropped) tile_payloads[places[row]] = carried[row];
    }
    __syncthreads();
#pragma unroll 4
    for (int i = thread(); i < spans.total; i += threads) {
      const uint32_t key = tile_keys[i];
      const uint32_t place = shifts[own.digit(key)] + i;
      sorted_keys[place] = key;
      sorted_payloads[place] = tile_payloads[i];
    }
    __syncthreads();
  }
};

}  // namespace idx::detail::gpu
