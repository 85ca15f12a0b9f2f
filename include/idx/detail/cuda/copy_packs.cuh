// The copy kernels that store narrow words in aligned packs.
#pragma once

#include "copy_words.cuh"

namespace idx::detail::gpu {

// Cuts a contiguous target into aligned packs, of which a thread takes a few. Within the two inner
// axes, a pack's words lie in one of a few patterns.
template <class Word, int Each>
struct pack_cutter : copy_operands {
  static constexpr int threads = 256;
  static constexpr int length = lesser<int>(16 / sizeof(Word), 8);
  static constexpr int each = Each;

  // Offsets from a pack's first word, by how many of its words share that one's row.
  struct alignas(16) patterns {
    int of[length][length];
  };

  int lead;   // words between the first pack's start and the target's
  int width;  // of a row
  int plane;  // words in the two inner axes
  narrow_walk source_walk;

  explicit pack_cutter(const copy_operands& job)
      : copy_operands{job},
        lead{static_cast<int>(address_of(target) % sector_bytes / sizeof(Word))},
        source_walk{narrow_walk::of(walk, copy_job::from)} {
    if (walk.rank == 1) walk.axes[1] = {{1, 0, 0, 0}, {}};
    width = static_cast<int>(walk.extent(0));
    plane = static_cast<int>(walk.extent(0) * walk.extent(1));
  }

  [[nodiscard]] int64_t blocks() const {
    return divide_up(walk.size + lead, threads * each * length);
  }

  [[nodiscard]] patterns patterns_of(int operand) const {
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

  [[nodiscard]] __device__ int first_of(int i) const {
    return static_cast<int>(((blockIdx.x * each + i) * threads + threadIdx.x) * length) - lead;
  }
  [[nodiscard]] __device__ byte* place_of(int i) const {
    return stepped(target, first_of(i), sizeof(Word));
  }

  // Negative for a pack that sticks out of the target, or of the two inner axes.
  [[nodiscard]] __device__ __forceinline__ int pattern_at(int first) const {
    const uint32_t line = source_walk.extents[0].divide_narrow(first);
    const int in_plane =
        first - static_cast<int>(source_walk.extents[1].divide_narrow(line)) * plane;
    if (static_cast<uint32_t>(first) >= static_cast<uint32_t>(walk.size) ||
        in_plane + length > plane)
      return -1;
    return lesser<int>(width - (first - static_cast<int>(line) * width), length) - 1;
  }

  // The warp copies its packs that are not whole, a word a lane.
  __device__ __forceinline__ void copy_broken(const bool (&whole)[each]) const {
    unsigned broken = 0;
#pragma unroll
    for (int i = 0; i < each; ++i) broken |= whole[i] || first_of(i) >= walk.size ? 0 : 1U << i;
    for (unsigned lanes = 0; (lanes = __ballot_sync(all_lanes, broken != 0)) != 0;) {
      const int owner = __ffs(static_cast<int>(lanes)) - 1;
      const int w =
          __shfl_sync(all_lanes, first_of(__ffs(static_cast<int>(broken)) - 1), owner) + lane();
      if (lane() == owner) broken &= broken - 1;
      if (lane() >= length || w < 0 || w >= walk.size) continue;
      const offsets<3> at = walk.at_narrow(w);
      if (selected != nullptr && selected[at[copy_job::mask]] == byte{0}) continue;
      store(target + at[copy_job::to], load<Word>(from() + at[copy_job::from]));
    }
  }
};

// A thread collects each pack word by word.
template <class Word, bool Masked,
          class Cutter = pack_cutter<Word, Masked && sizeof(Word) < 4 ? 2 : 4>>
struct copy_packs : Cutter {
  using Cutter::each, Cutter::length, Cutter::first_of, Cutter::place_of;
  using Cutter::source, Cutter::selected, Cutter::walk;
  using typename Cutter::patterns;
  using words = pack<Word, length>;
  static constexpr int resident_threads = Masked ? 1024 : 1280;

  narrow_walk mask_walk = narrow_walk::of(walk, copy_job::mask);
  patterns in_source = this->patterns_of(copy_job::from);
  patterns in_mask = this->patterns_of(copy_job::mask);
  // Contiguous, and aligned as the target is.
  bool mask_is_packed = walk.rank == 1 && walk.stride(0, copy_job::mask) == 1 &&
                        (address_of(selected) - this->lead) % length == 0;
  int one = 1;  // as a factor, makes an address one instruction

  explicit copy_packs(const copy_operands& job) : Cutter{job} {}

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
    if (this->earlier.is_shut()) return;
    in_flight<Word, length, false> loaded[each];
    in_flight<uint8_t, length, false> flags[each];
    in_flight<uint8_t, length, true> packed_flags[each];
    bool whole[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      const int first = first_of(i);
      const int pattern = this->pattern_at(first);
      whole[i] = pattern >= 0;
      if (!whole[i]) continue;
      if (source != nullptr)
        collect(stepped(source, this->source_walk.at(first), 1), source_patterns.of[pattern],
                loaded[i]);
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
    constexpr int sector_lanes = sector_bytes / sizeof(words);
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
      words result = load_pack<Word, length>(this->constant.near);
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
    this->copy_broken(whole);
  }

 private:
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
};

// Bytes whose sources lie close together, as in a mirrored image. A thread loads the aligned words
// that hold them, and permutes those.
struct shuffle_bytes : pack_cutter<uint8_t, 4> {
  static constexpr int resident_threads = 1536;
  static constexpr int window = 12;  // bytes, which four aligned words always hold

  // For each half of a pack: a selector among the window's first eight bytes, and above it one
  // between those results and the last four.
  struct alignas(16) recipe {
    int start;
    uint32_t halves[2];
  };

  recipe recipes[length] = {};
  bool fits = true;
  int lowest = 0;  // of the source's offsets, and of the windows' starts
  int highest = 0;

  explicit shuffle_bytes(const copy_operands& job) : pack_cutter{job} {
    const patterns all = patterns_of(copy_job::from);
    for (int p = 0; p < length; ++p) {
      recipes[p].start = *std::ranges::min_element(all.of[p]);
      for (int w = 0; w < length; ++w) {
        const auto at = static_cast<uint32_t>(all.of[p][w] - recipes[p].start);
        fits &= at < window || p >= width;
        recipes[p].halves[w / 4] |= (at % 8 | (at < 8 ? w % 4 : 4 + at % 4) << 16) << 4 * (w % 4);
      }
    }
    for (int d = 0; d < walk.rank; ++d) {
      const auto reach = static_cast<int>((walk.extent(d) - 1) * walk.stride(d, copy_job::from));
      (reach < 0 ? lowest : highest) += reach;
    }
    lowest += 3;
    highest -= 15;
  }

  __device__ void operator()() const {
    __shared__ recipe near[length];
    if (thread() < length) near[thread()] = recipes[thread()];
    __syncthreads();
    if (earlier.is_shut()) return;
    uint32_t words[each][4] = {};
    int choices[each];  // a pattern, above the bits to shift by
    bool whole[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      const int pattern = pattern_at(first_of(i));
      const int start =
          static_cast<int>(source_walk.at(first_of(i))) + near[pattern & (length - 1)].start;
      whole[i] = pattern >= 0 && start >= lowest && start <= highest;
      const int spare = (static_cast<int>(address_of(source)) + start) & 3;
      choices[i] = pattern * 32 + 8 * spare;
      const auto* aligned = reinterpret_cast<const uint32_t*>(stepped(source, start - spare, 1));
#pragma unroll
      for (int w = 0; w < 4; ++w) {
        if (whole[i]) words[i][w] = aligned[w];
      }
    }
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (!whole[i]) continue;
      const recipe& r = near[choices[i] >> 5];
      uint32_t held[3];
#pragma unroll
      for (int w = 0; w < 3; ++w)
        held[w] = __funnelshift_r(words[i][w], words[i][w + 1], choices[i]);
      const auto half = [&](uint32_t selectors) {
        return __byte_perm(__byte_perm(held[0], held[1], selectors), held[2], selectors >> 16);
      };
      store(place_of(i), uint2{half(r.halves[0]), half(r.halves[1])});
    }
    copy_broken(whole);
  }
};

// A constant under a contiguous mask, for words of up to 4 bytes, which it blends four bytes at a
// time.
template <class Word>
struct fill_packs {
  static constexpr int threads = 256;
  static constexpr int each = 2;
  static constexpr int length = 16 / sizeof(Word);
  using flags = pack<uint32_t, length / 4>;

  byte* target;
  const byte* selected;
  uint32_t packs;
  constant_item constant;
  gate earlier;

  static bool suits(const copy_operands& job) {
    const layout<3>& walk = job.walk;
    return job.source == nullptr && job.selected != nullptr && walk.rank == 1 &&
           walk.size >= tuning::least_words_to_fill_packs && walk.stride(0, copy_job::mask) == 1 &&
           address_of(job.target) % 16 == 0 && address_of(job.selected) % length == 0;
  }

  __device__ void operator()() const {
    if (earlier.is_shut()) return;
    const uint32_t first = blockIdx.x * threads * each + threadIdx.x;
    flags chosen[each] = {};
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (first + i * threads < packs)
        chosen[i] = reinterpret_cast<const flags*>(selected)[first + i * threads];
    }
    pack<uint32_t, 4> old[each] = {};
    bool writes[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      uint32_t any = 0;
      for (const uint32_t four : chosen[i].item) any |= four;
      writes[i] = (any | __shfl_xor_sync(all_lanes, any, 1)) != 0 && first + i * threads < packs;
      if (writes[i]) old[i] = load_pack<uint32_t, 4>(target + size_t{first + i * threads} * 16);
    }
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (!writes[i]) continue;
#pragma unroll
      for (int w = 0; w < 4; ++w) {
        uint32_t takes = __vcmpne4(chosen[i].item[w / sizeof(Word)], 0);
        if constexpr (sizeof(Word) == 2)
          takes = __byte_perm(takes, 0, w % 2 == 0 ? 0x1100 : 0x3322);
        if constexpr (sizeof(Word) == 4) takes = __byte_perm(takes, 0, 0x1111 * w);
        old[i].item[w] = (old[i].item[w] & ~takes) | (load<uint32_t>(constant.near) & takes);
      }
      store_pack(target + size_t{first + i * threads} * 16, old[i]);
    }
  }
};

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

}  // namespace idx::detail::gpu
