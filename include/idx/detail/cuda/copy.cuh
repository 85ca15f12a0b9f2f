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
  static constexpr int each = 4;
  using words = pack<Word, length>;
  using flags = pack<uint8_t, length>;

  // Offsets from a pack's first word, by how many of its words share that one's row.
  struct alignas(16) patterns {
    int of[length][length];
  };

  int lead;  // words between the first pack's start and the target's
  splitter row;
  splitter plane;
  patterns in_source;
  patterns in_mask;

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
    words packs[each];
    flags chosen[each];
    bool whole[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      offsets<3> at{};
      int in_row = 0;
      whole[i] = find(first_of(i), at, in_row);
      if (!whole[i]) continue;
      if (source == nullptr) {
        packs[i] = load_pack<Word, length>(constant.near);
      } else {
        collect(source + at[copy_job::from], source_patterns.of[in_row - 1], packs[i]);
      }
      if constexpr (Masked)
        collect(selected + at[copy_job::mask], mask_patterns.of[in_row - 1], chosen[i]);
    }
    // Memory moves whole sectors anyway, so a pack that is partly chosen is read and written back.
    words old[each];
    int counts[each];
#pragma unroll
    for (int i = 0; Masked && i < each; ++i) {
      counts[i] = 0;
#pragma unroll
      for (const uint8_t flag : chosen[i].item) counts[i] += flag != 0 ? 1 : 0;
      if (whole[i] && counts[i] % length != 0) old[i] = load_pack<Word, length>(place_of(i));
    }
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (!whole[i] || (Masked && counts[i] == 0)) continue;
#pragma unroll
      for (int w = 0; Masked && w < length; ++w) {
        if (chosen[i].item[w] == 0) packs[i].item[w] = old[i].item[w];
      }
      store_pack(place_of(i), packs[i]);
    }
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (!whole[i] && first_of(i) < walk.size) copy_singly(first_of(i));
    }
  }

 private:
  [[nodiscard]] __device__ int first_of(int i) const {
    return static_cast<int>(((blockIdx.x * each + i) * threads + threadIdx.x) * length) - lead;
  }
  [[nodiscard]] __device__ byte* place_of(int i) const {
    return stepped(target, first_of(i), sizeof(Word));
  }

  // False for a pack that sticks out of the target, or of the two inner axes.
  __device__ __forceinline__ bool find(int first, offsets<3>& at, int& in_row) const {
    if (first < 0 || first + length > static_cast<int>(walk.size)) return false;
    const auto width = static_cast<int>(walk.extent(0));
    uint32_t rest = first;
    int column = first;
    int line = 0;
    if (walk.rank > 1) {
      rest = row.by.divide_narrow(first);
      column -= static_cast<int>(rest) * width;
      line = static_cast<int>(rest);
    }
    if (walk.rank > 2) {
      rest = plane.by.divide_narrow(line);
      line -= static_cast<int>(rest * plane.by.value);
      if (line * width + column + length > static_cast<int>(plane.by.value) * width) return false;
      at = walk.at_narrow(rest, 2);
    }
    for (int k = 1; k < 3; ++k) {
      at.of[k] += int64_t{line} * static_cast<int>(walk.stride(1, k)) +
                  int64_t{column} * static_cast<int>(walk.stride(0, k));
    }
    in_row = lesser<int>(width - column, length);
    return true;
  }

  template <class T>
  __device__ __forceinline__ static void collect(const byte* first, const int (&pattern)[length],
                                                 pack<T, length>& items) {
    constexpr int together = lesser<int>(length, 4);
#pragma unroll
    for (int w = 0; w < length; w += together) {
      const auto steps = load_pack<int, together>(reinterpret_cast<const byte*>(pattern + w));
#pragma unroll
      for (int i = 0; i < together; ++i) items.item[w + i] = load<T>(first + steps.item[i]);
    }
  }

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
  for (int d = 0; d < walk.rank; word *= walk.extent(d++)) {
    if (walk.stride(d, copy_job::to) != word) return false;
    const int64_t widest =
        greater(absolute(walk.stride(d, copy_job::from)), absolute(walk.stride(d, copy_job::mask)));
    if (d < 2 && widest > narrow_limit / 32) return false;  // a pattern's offsets must be narrow
  }
  return (walk.rank <= 2 || walk.extent(0) * walk.extent(1) >= tuning::least_packed_plane) &&
         (job.source != nullptr || walk.stride_bits(copy_job::from) == 0);
}

template <class Word, bool Masked, device_call C>
void launch_packs(C& c, copy_operands job) {
  using body = copy_packs<Word, Masked>;
  layout<3>& walk = job.walk;
  if (walk.rank == 1) walk.axes[1] = {{1, 0, 0, 0}, {}};
  const auto lead = static_cast<int>(address_of(job.target) / sizeof(Word) % body::length);
  c.launch(body{job, lead, splitter::of(walk.extent(0)), splitter::of(walk.extent(1)),
                body::patterns_of(walk, copy_job::from), body::patterns_of(walk, copy_job::mask)},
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
  if (walk.size > narrow_limit / 2) {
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
  if constexpr (sizeof(Word) < 16) {
    if (suits_packs(job, size_of<Word>)) {
      return job.selected != nullptr ? launch_packs<Word, true>(c, job)
                                     : launch_packs<Word, false>(c, job);
    }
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
