// The copy engine.
#pragma once

#include "block.cuh"

namespace idx::detail::gpu {

// The walk has fewer than 2^31 words.
struct copy_operands {
  byte* target;
  const byte* source;  // null for the constant
  const byte* selected;
  layout<3> walk;
  constant_item constant;
  gate earlier;

  [[nodiscard]] __device__ const byte* from() const {
    return source != nullptr ? source : constant.get();
  }
};

// Any copy. A thread moves a few words, a block apart.
template <class Word>
struct copy_words : copy_operands {
  static constexpr int threads = 256;
  static constexpr int each = 4;

  __device__ void operator()() const {
    if (earlier.is_shut()) return;
    Word words[each];
    byte* places[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      const uint32_t position = (blockIdx.x * each + i) * threads + threadIdx.x;
      places[i] = nullptr;
      if (position >= walk.size) continue;
      const offsets<3> at = walk.at_narrow(position);
      if (selected != nullptr && selected[at[copy_job::mask]] == byte{0}) continue;
      words[i] = load<Word>(from() + at[copy_job::from]);
      places[i] = target + at[copy_job::to];
    }
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (places[i] != nullptr) store(places[i], words[i]);
    }
  }
};

// Narrow words into a contiguous target. A thread collects aligned packs of them, and stores each
// at once. Within the two inner axes, a pack's words lie in one of a few patterns.
template <class Word, bool Masked>
struct copy_packs : copy_operands {
  static constexpr int threads = 256;
  static constexpr int length = lesser<int>(16 / sizeof(Word), 8);
  static constexpr int each = Masked && length > 4 ? 2 : 4;
  static constexpr int resident_threads = Masked ? 1024 : 1280;
  static constexpr int sector = 32;
  using words = pack<Word, length>;

  // Offsets from a pack's first word, by how many of its words share that one's row.
  struct alignas(16) patterns {
    int of[length][length];
  };

  int lead;   // words between the first pack's start and the target's
  int width;  // of a row
  int plane;  // words in the two inner axes
  narrow_walk source_walk;
  narrow_walk mask_walk;
  patterns in_source;
  patterns in_mask;
  bool mask_is_packed;  // contiguous, and aligned as the target is
  int one = 1;          // as a factor, makes an address one instruction

  static patterns patterns_of(const layout<3>& walk, int operand) {
    patterns result{};
    for (int in_row = 1; in_row <= length; ++in_row) {
      for (int w = 0; w < length; ++w) {
        const int64_t turns = w < in_row ? 0 : 1 + (w - in_row) / walk.extent(0);
        const int64_t turn = walk.stride(1, operand) - walk.extent(0) * walk.stride(0, operand);
        result.of[in_row - 1][w] = static_cast<int>(w * walk.stride(0, operand) + turns * turn);
      }
    }
    return result;
  }

  __device__ void operator()() const {
    __shared__ patterns source_patterns;
    __shared__ patterns mask_patterns;
    if (thread() < length * length) {
      source_patterns.of[thread() / length][thread() % length] =
          in_source.of[thread() / length][thread() % length];
      if (Masked)
        mask_patterns.of[thread() / length][thread() % length] =
            in_mask.of[thread() / length][thread() % length];
    }
    __syncthreads();
    if (earlier.is_shut()) return;
    in_flight<Word, length, false> loaded[each];
    in_flight<uint8_t, length, false> flags[each];
    in_flight<uint8_t, length, true> packed_flags[each];
    bool whole[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      const int first = first_of(i);
      const uint32_t line = source_walk.extents[0].divide_narrow(first);
      const int in_plane =
          first - static_cast<int>(source_walk.extents[1].divide_narrow(line)) * plane;
      whole[i] = static_cast<uint32_t>(first) < static_cast<uint32_t>(walk.size) &&
                 in_plane + length <= plane;
      if (!whole[i]) continue;
      const int pattern = lesser<int>(width - (first - static_cast<int>(line) * width), length) - 1;
      if (source != nullptr)
        collect(stepped(source, source_walk.at(first), 1), source_patterns.of[pattern], loaded[i]);
      if (Masked && mask_is_packed) {
        packed_flags[i].load_all(selected + first);
        // The target's loads wait for the mask's, so those should find it in L2.
        if (first + tuning::mask_bytes_ahead < walk.size)
          prefetch(selected + first + tuning::mask_bytes_ahead);
      } else if (Masked) {
        collect(stepped(selected, mask_walk.at(first), 1), mask_patterns.of[pattern], flags[i]);
      }
    }
    // Memory moves whole sectors anyway, so one that is partly chosen is read and written back
    // whole.
    constexpr unsigned all = (1U << length) - 1;
    constexpr int sector_lanes = sector / sizeof(words);
    in_flight<Word, length, true> old[each];
    unsigned chosen[each] = {};
    bool writes[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      writes[i] = whole[i];
      if constexpr (Masked) {
        chosen[i] = mask_is_packed ? bits_of(packed_flags[i]) : bits_of(flags[i]);
        const unsigned lanes = __ballot_sync(all_lanes, chosen[i] != 0) >> (lane() & -sector_lanes);
        writes[i] = whole[i] && lanes % (1U << sector_lanes) != 0;
        if (writes[i] && chosen[i] != all) old[i].load_all(place_of(i));
      }
    }
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (!writes[i]) continue;
      words result = load_pack<Word, length>(constant.near);
      if (source != nullptr) {
#pragma unroll
        for (int w = 0; w < length; ++w) result.item[w] = loaded[i][w];
      }
#pragma unroll
      for (int w = 0; Masked && w < length; ++w) {
        if ((chosen[i] >> w & 1U) == 0) result.item[w] = old[i][w];
      }
      store_pack(place_of(i), result);
    }
    unsigned broken = 0;
#pragma unroll
    for (int i = 0; i < each; ++i) broken |= whole[i] ? 0 : 1U << i;
    for (; broken != 0; broken &= broken - 1)
      copy_singly(first_of(__ffs(static_cast<int>(broken)) - 1));
  }

 private:
  [[nodiscard]] __device__ int first_of(int i) const {
    return static_cast<int>(((blockIdx.x * each + i) * threads + threadIdx.x) * length) - lead;
  }
  [[nodiscard]] __device__ byte* place_of(int i) const {
    return stepped(target, first_of(i), sizeof(Word));
  }

  template <class Flags>
  __device__ __forceinline__ static unsigned bits_of(const Flags& flags) {
    unsigned bits = 0;
#pragma unroll
    for (int w = 0; w < length; ++w) bits |= flags[w] != 0 ? 1U << w : 0;
    return bits;
  }

  template <class T>
  __device__ __forceinline__ void collect(const byte* first, const int (&pattern)[length],
                                          in_flight<T, length, false>& items) const {
    constexpr int together = lesser<int>(length, 4);
#pragma unroll
    for (int w = 0; w < length; w += together) {
      const auto steps = load_pack<int, together>(reinterpret_cast<const byte*>(pattern + w));
#pragma unroll
      for (int i = 0; i < together; ++i) items.load_one(w + i, stepped(first, steps.item[i], one));
    }
  }

  // A pack that sticks out of the target, or of the two inner axes.
  __device__ __forceinline__ void copy_singly(int first) const {
    for (int w = greater(first, 0); w < lesser<int64_t>(first + length, walk.size); ++w) {
      const offsets<3> at = walk.at_narrow(w);
      if (Masked && selected[at[copy_job::mask]] == byte{0}) continue;
      store(target + at[copy_job::to], load<Word>(from() + at[copy_job::from]));
    }
  }
};

// Where the source runs along another axis than the target, a block turns a square tile in shared
// memory. `walk` holds the remaining axes.
template <class Word>
struct copy_tiles : copy_operands {
  static constexpr int threads = 256;
  static constexpr int side = sizeof(Word) > 8 ? 32 : 64;
  layout<3>::axis along_target;
  layout<3>::axis along_source;
  splitter target_tiles;
  splitter source_tiles;

  __device__ void operator()() const {
    if (earlier.is_shut()) return;
    __shared__ Word tile[side][side + greater<int>(4 / sizeof(Word), 1)];
    uint32_t rest = blockIdx.x;
    const int64_t t = target_tiles.split(rest) * side;
    const int64_t s = source_tiles.split(rest) * side;
    const offsets<3> base = walk.at_narrow(rest);
    const auto offset = [&](int operand, int dt, int ds) {
      return base[operand] + (t + dt) * along_target.stride[operand] +
             (s + ds) * along_source.stride[operand];
    };
    constexpr int step = threads / side;
    const int fast = thread() % side;
    const int slow = thread() / side;
    const auto target_left = static_cast<int>(along_target.extent.value - t);
    const auto source_left = static_cast<int>(along_source.extent.value - s);
    const byte* from = source + offset(copy_job::from, slow, fast);
#pragma unroll
    for (int i = 0; i < side; i += step, from += step * along_target.stride[copy_job::from]) {
      if (i + slow < target_left && fast < source_left) tile[i + slow][fast] = load<Word>(from);
    }
    __syncthreads();
    byte* to = target + offset(copy_job::to, fast, slow);
#pragma unroll
    for (int i = 0; i < side; i += step, to += step * along_source.stride[copy_job::to]) {
      if (fast < target_left && i + slow < source_left) store(to, tile[fast][i + slow]);
    }
  }
};

// The axis to turn tiles with, or 0.
inline int transposed_axis(const copy_operands& job, int64_t word) {
  const layout<3>& walk = job.walk;
  if (job.selected != nullptr || walk.extent(0) < tuning::least_tile_side ||
      absolute(walk.stride(0, copy_job::from)) < tuning::least_tile_side * word) {
    return 0;
  }
  for (int d = 1; d < walk.rank; ++d) {
    if (absolute(walk.stride(d, copy_job::from)) == word &&
        walk.extent(d) >= tuning::least_tile_side) {
      return d;
    }
  }
  return 0;
}

inline bool suits_packs(const copy_operands& job, int64_t word) {
  const layout<3>& walk = job.walk;
  int64_t reach = 0;
  for (int d = 0; d < walk.rank; word *= walk.extent(d++)) {
    if (walk.stride(d, copy_job::to) != word) return false;
    reach += (walk.extent(d) - 1) * greater(absolute(walk.stride(d, copy_job::from)),
                                            absolute(walk.stride(d, copy_job::mask)));
  }
  return is_narrow(reach) && walk.rank <= narrow_walk::limit &&
         (walk.rank <= 2 || walk.extent(0) * walk.extent(1) >= tuning::least_packed_plane) &&
         (job.source != nullptr || walk.stride_bits(copy_job::from) == 0);
}

template <class Word, bool Masked, device_call C>
void launch_packs(C& c, copy_operands job) {
  using body = copy_packs<Word, Masked>;
  layout<3>& walk = job.walk;
  if (walk.rank == 1) walk.axes[1] = {{1, 0, 0, 0}, {}};
  const auto lead = static_cast<int>(address_of(job.target) % body::sector / sizeof(Word));
  const bool mask_is_packed = walk.rank == 1 && walk.stride(0, copy_job::mask) == 1 &&
                              (address_of(job.selected) - lead) % body::length == 0;
  c.launch(
      body{job, lead, static_cast<int>(walk.extent(0)),
           static_cast<int>(walk.extent(0) * walk.extent(1)), narrow_walk::of(walk, copy_job::from),
           narrow_walk::of(walk, copy_job::mask), body::patterns_of(walk, copy_job::from),
           body::patterns_of(walk, copy_job::mask), mask_is_packed},
      divide_up(walk.size + lead, body::threads * body::each * body::length));
}

// A part of the outermost axis.
inline copy_operands part_of(const copy_operands& job, int64_t start, int64_t length) {
  const int last = job.walk.rank - 1;
  const offsets<3>& stride = job.walk.axes[last].stride;
  copy_operands part = job;
  part.target += start * stride[copy_job::to];
  part.source += start * stride[copy_job::from];
  part.selected += start * stride[copy_job::mask];
  part.walk = {};
  for (int d = 0; d <= last; ++d)
    part.walk.wrap(d < last ? job.walk.extent(d) : length, job.walk.axes[d].stride);
  return part;
}

template <class Word, device_call C>
void copy_as(C& c, const copy_operands& job) {
  const layout<3>& walk = job.walk;
  if (walk.size * size_of<Word> > narrow_limit / 2) {
    const int64_t extent = walk.extent(walk.rank - 1);
    copy_as<Word>(c, part_of(job, 0, extent / 2));
    return copy_as<Word>(c, part_of(job, extent / 2, extent - extent / 2));
  }
  if (const int across = transposed_axis(job, size_of<Word>)) {
    using body = copy_tiles<Word>;
    body tiles{job, walk.axes[0], walk.axes[across],
               splitter::of(divide_up(walk.extent(0), body::side)),
               splitter::of(divide_up(walk.extent(across), body::side))};
    tiles.walk = {};
    for (int d = 1; d < walk.rank; ++d) {
      if (d != across) tiles.walk.wrap(walk.extent(d), walk.axes[d].stride);
    }
    return c.launch(tiles,
                    tiles.target_tiles.by.value * tiles.source_tiles.by.value * tiles.walk.size);
  }
  if (suits_packs(job, size_of<Word>)) {
    if (job.selected != nullptr) return launch_packs<Word, true>(c, job);
    if constexpr (sizeof(Word) < 16) return launch_packs<Word, false>(c, job);
  }
  using body = copy_words<Word>;
  c.launch(body{job}, divide_up(walk.size, body::threads * body::each));
}

template <device_call C>
void run_copy(C& c, const copy_job& job) {
  if (job.walk.size == 0) return;
  copy_operands operands{job.target, job.source, job.selected, job.walk, {}, c.earlier_gate()};
  if (job.source_is_immediate) {
    operands.constant = c.constant(immediate(job.source, job.item));
    operands.source = operands.constant.far;
  }
  int64_t item = job.item;
  if (job.walk.stride(0, copy_job::mask) == 0) operands.walk = absorb_contiguous(job.walk, item);
  const int64_t word = word_size(address_of(operands.target) | address_of(operands.source) | item |
                                 operands.walk.stride_bits(copy_job::to) |
                                 operands.walk.stride_bits(copy_job::from));
  operands.walk = in_words(operands.walk, item, word);
  with_word(word, [&]<class Word>(Word) { copy_as<Word>(c, operands); });
}

}  // namespace idx::detail::gpu
