// The copy engine.
#pragma once

#include "block.cuh"

namespace idx::detail::gpu {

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
      const int64_t position = (block() * each + i) * threads + thread();
      places[i] = nullptr;
      if (position >= walk.size) continue;
      const offsets<3> at = walk.at(position);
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

// Narrow words into a contiguous target. A thread collects aligned packs of them, stepping along the
// two inner axes, and stores each at once.
template <class Word>
struct copy_packs : copy_operands {
  static constexpr int threads = 256;
  static constexpr int length = lesser<int>(16 / sizeof(Word), 8);
  static constexpr int each = 2;
  using words = pack<Word, length>;

  int64_t lead;  // words between the first pack's start and the target's
  splitter row;
  splitter plane;

  __device__ void operator()() const {
    if (earlier.is_shut()) return;
    words packs[each];
    bool ready[each];
#pragma unroll
    for (int i = 0; i < each; ++i) ready[i] = collect(first_of(i), packs[i]);
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (ready[i]) store_pack(target + first_of(i) * size_of<Word>, packs[i]);
    }
  }

 private:
  [[nodiscard]] __device__ int64_t first_of(int i) const {
    return ((block() * each + i) * threads + thread()) * length - lead;
  }

  __device__ bool collect(int64_t first, words& result) const {
    if (first < 0 || first + length > walk.size) return copy_singly(first);
    int64_t rest = first;
    int64_t column = first;
    offsets<3> at{};
    if (walk.rank > 1) {
      column = row.split(rest);
      int64_t line = rest;
      if (walk.rank > 2) {
        line = plane.split(rest);
        if (line * row.by.value + column + length > row.by.value * plane.by.value) {
          return copy_singly(first);
        }
        at = walk.at(rest, 2);
      }
      for (int k = 1; k < 3; ++k) at.of[k] += line * walk.stride(1, k);
    }
    const int in_row = static_cast<int>(lesser<int64_t>(walk.extent(0) - column, length));
    const auto gather = [&]<class T>(const byte* base, int operand, pack<T, length>& items) {
      const byte* next = base + at[operand] + column * walk.stride(0, operand);
      const int64_t step = walk.stride(0, operand);
      const int64_t turn = walk.stride(1, operand) - (walk.extent(0) - 1) * step;
      const int period = static_cast<int>(lesser<int64_t>(walk.extent(0), length));
      int row_end = in_row;
#pragma unroll
      for (int w = 0; w < length; ++w) {
        items.item[w] = load<T>(next);
        next += w + 1 == row_end ? turn : step;
        row_end += w + 1 == row_end ? period : 0;
      }
    };
    if (source != nullptr) {
      gather(source, copy_job::from, result);
    } else {
      result = load_pack<Word, length>(constant.near);
    }
    if (selected == nullptr) return true;
    pack<uint8_t, length> chosen;
    gather(selected, copy_job::mask, chosen);
    return blend(first, chosen, result);
  }

  // Memory moves whole sectors anyway, so a pack that is partly chosen is read and written back.
  __device__ bool blend(int64_t first, const pack<uint8_t, length>& chosen, words& result) const {
    int count = 0;
#pragma unroll
    for (const uint8_t flag : chosen.item) count += flag != 0 ? 1 : 0;
    if (count == 0 || count == length) return count != 0;
    const words old = load_pack<Word, length>(target + first * size_of<Word>);
#pragma unroll
    for (int w = 0; w < length; ++w) {
      if (chosen.item[w] == 0) result.item[w] = old.item[w];
    }
    return true;
  }

  __device__ __noinline__ bool copy_singly(int64_t first) const {
    for (int64_t w = greater<int64_t>(first, 0); w < lesser(first + length, walk.size); ++w) {
      const offsets<3> at = walk.at(w);
      if (selected != nullptr && selected[at[copy_job::mask]] == byte{0}) continue;
      store(target + at[copy_job::to], load<Word>(from() + at[copy_job::from]));
    }
    return false;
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
    int64_t rest = block();
    const int64_t t = target_tiles.split(rest) * side;
    const int64_t s = source_tiles.split(rest) * side;
    const offsets<3> base = walk.at(rest);
    const auto offset = [&](int operand, int dt, int ds) {
      return base[operand] + (t + dt) * along_target.stride[operand] +
             (s + ds) * along_source.stride[operand];
    };
    const auto inside = [&](int dt, int ds) {
      return t + dt < along_target.extent.value && s + ds < along_source.extent.value;
    };
    const int fast = thread() % side;
#pragma unroll
    for (int step = 0; step < side; step += threads / side) {
      const int slow = step + thread() / side;
      if (inside(slow, fast)) tile[slow][fast] = load<Word>(source + offset(copy_job::from, slow, fast));
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < side; step += threads / side) {
      const int slow = step + thread() / side;
      if (inside(fast, slow)) store(target + offset(copy_job::to, fast, slow), tile[fast][slow]);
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
    if (absolute(walk.stride(d, copy_job::from)) == word && walk.extent(d) >= tuning::least_tile_side) {
      return d;
    }
  }
  return 0;
}

template <class Word, device_call C>
void copy_as(C& c, const copy_operands& job) {
  const layout<3>& walk = job.walk;
  if (const int across = transposed_axis(job, size_of<Word>)) {
    using body = copy_tiles<Word>;
    body tiles{job, walk.axes[0], walk.axes[across], splitter::of(divide_up(walk.extent(0), body::side)),
               splitter::of(divide_up(walk.extent(across), body::side))};
    tiles.walk = {};
    for (int d = 1; d < walk.rank; ++d) {
      if (d != across) tiles.walk.wrap(walk.extent(d), walk.axes[d].stride);
    }
    return c.launch(tiles, tiles.target_tiles.by.value * tiles.source_tiles.by.value * tiles.walk.size);
  }
  if constexpr (sizeof(Word) < 16) {
    using body = copy_packs<Word>;
    bool packs = walk.rank <= 2 || walk.extent(0) * walk.extent(1) >= tuning::least_packed_plane;
    packs = packs && (job.source != nullptr || walk.stride_bits(copy_job::from) == 0);
    for (int64_t d = 0, dense = size_of<Word>; d < walk.rank; dense *= walk.extent(d++)) {
      packs = packs && walk.stride(d, copy_job::to) == dense;
    }
    if (packs) {
      const auto lead = static_cast<int64_t>(address_of(job.target) / sizeof(Word) % body::length);
      return c.launch(body{job, lead, splitter::of(walk.extent(0)),
                           splitter::of(walk.rank > 1 ? walk.extent(1) : 1)},
                      divide_up(walk.size + lead, body::threads * body::each * body::length));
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
  if (operands.walk.rank == 1) operands.walk.axes[1] = {};
  with_word(word, [&]<class Word>(Word) { copy_as<Word>(c, operands); });
}

}  // namespace idx::detail::gpu
