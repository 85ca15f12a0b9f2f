// The compact engine's first pass: a bit for each element, and how many ones each warp has seen.
#pragma once

#include "scan.cuh"

namespace idx::detail::gpu {

// A warp walks a chunk of the bitmap a step at a time. The first pass gives each block a group of
// chunks, since few blocks are quick to add up; the second gives each warp one, which evens out the
// work.
inline constexpr int step_bits = warp_size * 32;
inline constexpr int sparse_steps = 4;  // that the second pass takes at once, if they hold few ones
inline constexpr int compact_threads = 256;
inline constexpr int compact_warps = compact_threads / warp_size;
inline constexpr int units_a_group = warp_size;

// A bitmap's `starts` hold the ones before each group, then those before each chunk in its group.
inline int64_t groups_of(const bitmap& ones) {
  return greater(divide_up(ones.size, ones.chunk * units_a_group), 1);
}

// Each of these gives a lane its 32 bits of the step that starts at element `first`.

// An element a lane, in any layout.
template <class Test>
struct bits_by_vote {
  using element = typename Test::element;
  static constexpr int batch = sizeof(element) <= 4 ? 16 : sizeof(element) <= 16 ? 4 : 1;
  const byte* data;
  layout<1> walk;
  Test test;
  bool is_near = narrow_walk::fits(walk);
  narrow_walk near = is_near ? narrow_walk::of(walk, 0) : narrow_walk{};

  __device__ uint32_t operator()(int64_t first) const {
    if ((walk.rank > 1 && !is_near) || first + step_bits > walk.size) return anywhere(first);
    if (walk.rank > 1) {
      auto position = static_cast<uint32_t>(first) + lane() - warp_size;
      return vote<lesser(batch, 8)>(
          [&] { return stepped(data, near.at(afresh(position += warp_size)), 1); });
    }
    const byte* next = data + (first + lane() - warp_size) * walk.stride(0);
    return vote<batch>([&] { return next += warp_size * walk.stride(0); });
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t anywhere(int64_t first) const {
    uint32_t own = 0;
#pragma unroll 4
    for (int row = 0; row < warp_size; ++row) {
      const int64_t position = first + row * warp_size + lane();
      const uint32_t bits = __ballot_sync(
          all_lanes, position < walk.size && test(load<element>(data + walk.at(position)[0])));
      if (row == lane()) own = bits;
    }
    return own;
  }

 private:
  template <int Batch, class Next>
  __device__ __forceinline__ uint32_t vote(Next next) const {
    uint32_t own = 0;
#pragma unroll 1
    for (int start = 0; start < warp_size; start += Batch) {
      element items[Batch];
#pragma unroll
      for (element& item : items) item = stream_in<element>(next());
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        const uint32_t bits = __ballot_sync(all_lanes, test(items[i]));
        if (start + i == lane()) own = bits;
      }
    }
    return own;
  }
};

// Contiguous elements of up to four bytes, read in aligned packs, which `lead` elements precede.
template <class Test>
struct bits_by_pack {
  using element = typename Test::element;
  static constexpr int length = 16 / sizeof(element);
  bits_by_vote<Test> edges;
  int lead;

  __device__ uint32_t operator()(int64_t first) const {
    if (first < lead || first + step_bits + (lead > 0 ? length : 0) > edges.walk.size)
      return edges.anywhere(first);
    constexpr int parts = 32 / length;
    const byte* step = edges.data + (first - lead) * size_of<element>;
    uint4 packs[parts];
#pragma unroll
    for (int p = 0; p < parts; ++p)
      packs[p] = stream_in<uint4>(step + sizeof(uint4) * (p * warp_size + lane()));
    uint32_t judged_packs = 0;
#pragma unroll
    for (int p = 0; p < parts; ++p) judged_packs |= judged(packs[p]) << (p * length);
    uint32_t bits = 0;
#pragma unroll
    for (int p = 0; p < parts; ++p) {
      const uint32_t theirs = __shfl_sync(all_lanes, judged_packs, lane() * parts + p);
      bits |= (theirs >> (lane() / length * length) & ((1U << length) - 1)) << (p * length);
    }
    if (lead == 0) return bits;
    uint32_t next = __shfl_down_sync(all_lanes, bits, 1);
    if (lane() == warp_size - 1)
      next = judged(reinterpret_cast<const uint4*>(step)[parts * warp_size]);
    return __funnelshift_r(bits, next, lead);
  }

  [[nodiscard]] __device__ uint32_t judged(const uint4& loaded) const {
    uint32_t bits = 0;
    if constexpr (std::is_same_v<Test, nonzero_test<uint8_t, 1>>) {
      const auto words = bit_cast<pack<uint32_t, 4>>(loaded);
#pragma unroll
      for (int w = 0; w < 4;
           ++w) {  // each byte's top bit says whether it is set; the product joins them
        const uint32_t word = words.item[w];
        bits |= ((((word & 0x7f7f7f7fU) + 0x7f7f7f7fU) | word) & 0x80808080U) * 0x00204081U >>
                28 << 4 * w;
      }
    } else {
      const auto items = bit_cast<pack<element, length>>(loaded);
#pragma unroll
      for (int i = 0; i < length; ++i) bits |= (edges.test(items.item[i]) ? 1U : 0U) << i;
    }
    return bits;
  }
};

struct bits_as_stored {
  const uint32_t* words;
  int64_t size;

  __device__ uint32_t operator()(int64_t first) const {
    return first + 32 * lane() < size ? words[first / 32 + lane()] : 0;
  }
};

template <class Bits>
struct mark_kernel {
  static constexpr int threads = units_a_group * warp_size / 2;
  static constexpr int resident_threads = 1536;
  Bits bits;
  uint32_t* words;  // null to count only
  bitmap ones;
  count_targets publish;
  gate arrivals;

  __device__ void operator()() const {
    __shared__ int64_t counts[units_a_group];
#pragma unroll 1
    for (int unit = warp(); unit < units_a_group; unit += threads / warp_size) {
      const int64_t begin = (block() * units_a_group + unit) * ones.chunk;
      const int64_t end = lesser(begin + ones.chunk, ones.size);
      int64_t count = 0;
#pragma unroll 1
      for (int64_t first = begin; first < end; first += step_bits) {
        const uint32_t own = bits(first);
        if (words != nullptr) words[first / 32 + lane()] = own;
        count += __popc(own);
      }
      warp_prefix(count, count);
      if (lane() == 0) counts[unit] = count;
    }
    __syncthreads();
    auto* starts = const_cast<int64_t*>(ones.starts);
    int64_t total = 0;
    if (warp() == 0)
      starts[gridDim.x + block() * units_a_group + lane()] = warp_prefix(counts[lane()], total);
    scan_blocks<threads>(arrivals, total, starts, publish);
  }
};

// Where memory runs along an outer axis, as in a channels-last image, lanes lie along that axis. A
// thread makes the word that starts in one window of 32 elements of its line.
template <class Test>
struct mark_across {
  using element = typename Test::element;
  static constexpr int batch = bits_by_vote<Test>::batch;
  const byte* data;
  layout<1> walk;
  Test test;
  uint32_t* words;
  int64_t line_length;
  splitter lines;
  splitter windows;
  splitter row;

  __device__ void operator()(int64_t task, const gate& /*report*/) const {
    const int64_t across = lines.split(task);
    const int64_t window = windows.split(task);
    const int64_t line_start = (task * lines.by.value + across) * line_length;
    const int64_t first = round_up(line_start, 32) + 32 * window;
    if (first >= line_start + line_length) return;
    const int count = static_cast<int>(lesser<int64_t>(32, walk.size - first));
    int64_t rest = first;
    int64_t in_row = walk.extent(0) - row.split(rest);
    const byte* next = data + walk.at(first)[0];
    uint32_t bits = 0;
#pragma unroll 1
    for (int start = 0; start < count; start += batch) {
      element items[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (start + i >= count) continue;
        if (in_row-- == 0) {
          next = data + walk.at(first + start + i)[0];
          in_row += walk.extent(0);
        }
        items[i] = load<element>(next);
        next += walk.stride(0);
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (start + i < count && test(items[i])) bits |= 1U << (start + i);
      }
    }
    words[first / 32] = bits;
  }
};

// The outer axis along which memory runs, or 0.
inline int axis_across(const layout<1>& walk, int64_t item) {
  if (absolute(walk.stride(0)) <= item || walk.extent(0) < tuning::least_line_to_mark_across)
    return 0;
  for (int d = 1; d < walk.rank; ++d) {
    if (absolute(walk.stride(d)) == item) return d;
  }
  return 0;
}

template <device_call C, class Test>
bitmap mark(C& c, const tensor& x, const Test& test, int64_t* count, bool keeps_bits) {
  using element = typename Test::element;
  const layout<1> walk = row_major_walk(x);
  const int64_t units = c.template resident_blocks<mark_kernel<bits_as_stored>>() *
                        (keeps_bits ? tuning::mark_waves : 1) * units_a_group;
  const int64_t steps = greater(divide_up(walk.size, units * step_bits), 1);
  bitmap ones{nullptr, nullptr, nullptr, walk.size,
              step_bits * (steps > 1 && keeps_bits ? round_up(steps, sparse_steps) : steps)};
  const int64_t blocks = groups_of(ones);
  auto* total = c.template scratch<int64_t>(1 + blocks * (1 + units_a_group));
  auto* words =
      keeps_bits ? c.template scratch<uint32_t>(round_up(walk.size, step_bits) / 32) : nullptr;
  ones = {reinterpret_cast<const uint64_t*>(words), total + 1, total, ones.size, ones.chunk};
  const auto launch = [&]<class Bits>(const Bits& bits) {
    c.launch(mark_kernel<Bits>{bits, words, ones, {{total, count, c.mailbox()}}, c.open_gate()},
             blocks);
    return ones;
  };
  if (const int d = axis_across(walk, x.item); d != 0 && keeps_bits) {
    int64_t line_length = 1;
    for (int inner = 0; inner < d; ++inner) line_length *= walk.extent(inner);
    const int64_t windows = divide_up(line_length, 32);
    run_each(c, walk.size / line_length * windows,
             mark_across<Test>{x.data, walk, test, words, line_length, splitter::of(walk.extent(d)),
                               splitter::of(windows), splitter::of(walk.extent(0))});
    return launch(bits_as_stored{words, walk.size});
  }
  const bits_by_vote<Test> by_vote{x.data, walk, test};
  if constexpr (sizeof(element) <= 2 || sizeof(element) == 4) {
    if (walk.rank == 1 && walk.stride(0) == x.item && address_of(x.data) % sizeof(element) == 0) {
      return launch(
          bits_by_pack<Test>{by_vote, static_cast<int>(address_of(x.data) % 16 / sizeof(element))});
    }
  }
  return launch(by_vote);
}

template <device_call C, class Test>
bitmap run_mark(C& c, const tensor& x, const Test& test, int64_t* count) {
  return mark(c, x, test, count, true);
}

template <device_call C, class Test>
void run_count(C& c, const tensor& x, const Test& test, int64_t* count) {
  mark(c, x, test, count, false);
}

}  // namespace idx::detail::gpu
