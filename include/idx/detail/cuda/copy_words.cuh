// The copy kernels that move a word at a time.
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

}  // namespace idx::detail::gpu
