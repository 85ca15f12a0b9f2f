// Where a thread stands in its launch, and the words in which kernels move bytes.
#pragma once

#include <algorithm>

#include "context.cuh"

namespace idx::detail::gpu {

inline constexpr int warp_size = 32;
inline constexpr int sector_bytes = 32;  // the least that memory moves
inline constexpr unsigned all_lanes = ~0U;

// Kernels soon run out of integer instructions, so their usual cases count in 31 bits.
inline constexpr int64_t narrow_limit = INT32_MAX;
inline bool is_narrow(int64_t number) { return absolute(number) <= narrow_limit; }

__device__ inline int lane() { return static_cast<int>(threadIdx.x % warp_size); }
__device__ inline int warp() { return static_cast<int>(threadIdx.x / warp_size); }
__device__ inline int thread() { return static_cast<int>(threadIdx.x); }
__device__ inline int64_t block() { return blockIdx.x; }
__device__ inline unsigned earlier_lanes() { return (1U << lane()) - 1; }

template <class T = byte>
__device__ T* dynamic_shared(int offset = 0) {
  extern __shared__ uint4 shared_words[];
  return reinterpret_cast<T*>(reinterpret_cast<byte*>(shared_words) + offset);
}

// `Count` elements that move in one access.
template <class T, int Count>
struct alignas(sizeof(T) * Count) pack {
  T item[Count];
};

template <class T, int Count>
__device__ pack<T, Count> load_pack(const byte* at) {
  constexpr size_t bytes = sizeof(T) * Count;
  return bit_cast<pack<T, Count>>(
      load<std::conditional_t<bytes == 16, uint4, unsigned_of<bytes>>>(at));
}

template <class T, int Count>
__device__ void store_pack(byte* at, const pack<T, Count>& items) {
  constexpr size_t bytes = sizeof(T) * Count;
  store(at, bit_cast<std::conditional_t<bytes == 16, uint4, unsigned_of<bytes>>>(items));
}

__device__ inline void prefetch(const void* at) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}

// Brings contiguous bytes into L2, a line for each thread of the block.
__device__ inline void prefetch_span(const byte* first, int bytes) {
  constexpr int line = 128;
  if (thread() * line < bytes) prefetch(first + thread() * line);
}

// A load of what is read only once, which the caches need not keep.
template <class T>
__device__ T stream_in(const byte* at) {
  if constexpr (sizeof(T) == 16 && alignof(T) == 16) {
    return bit_cast<T>(__ldcs(reinterpret_cast<const uint4*>(at)));
  } else if constexpr (sizeof(T) == alignof(T) && sizeof(T) <= 8) {
    using word = std::conditional_t<sizeof(T) == 8, atomic_word<8>, unsigned_of<sizeof(T)>>;
    return bit_cast<T>(__ldcs(reinterpret_cast<const word*>(at)));
  } else {
    return load<T>(at);
  }
}

// A store that they need not keep either.
template <class T>
__device__ void stream_out(T* at, T value) {
  if constexpr (sizeof(T) == 16) {
    asm volatile("st.global.cs.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(at), "r"(value.x),
                 "r"(value.y), "r"(value.z), "r"(value.w));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("st.global.cs.b64 [%0], %1;" ::"l"(at), "l"(value));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("st.global.cs.b32 [%0], %1;" ::"l"(at), "r"(value));
  } else {
    *at = value;
  }
}

// `base + count * stride` in one instruction.
template <class Byte>
__device__ Byte* stepped(Byte* base, int count, int stride) {
  int64_t offset;
  asm("mul.wide.s32 %0, %1, %2;" : "=l"(offset) : "r"(count), "r"(stride));
  return base + offset;
}

// Makes the compiler forget where a number or a global address came from. It then neither repeats
// the sum for each use, nor keeps a register for each use from one turn of a loop to the next.
template <class T>
__device__ T afresh(T value) {
  if constexpr (std::is_pointer_v<T>) {
    asm volatile("" : "+l"(value));
    __builtin_assume(__isGlobal(value));
  } else {
    asm volatile("" : "+r"(value));
  }
  return value;
}

// `Count` elements as they came from memory: one pack, or else a register each. Taking narrow
// elements apart only when they are used lets many loads be in flight.
template <class T, int Count, bool Packed>
class in_flight {
 public:
  __device__ void load_all(const byte* at) { words_ = load_pack<word, words>(at); }
  __device__ void set_all(const pack<T, Count>& items) {
    words_ = bit_cast<decltype(words_)>(items);
  }
  __device__ void set(int i, const T& item) {
    if constexpr (narrow) {
      words_.item[i] = bit_cast<unsigned_of<sizeof(T)>>(item);
    } else {
      words_.item[i] = item;
    }
  }
  __device__ void load_one(int i, const byte* at) {
    if constexpr (narrow) {
      words_.item[i] = load<unsigned_of<sizeof(T)>>(at);
    } else {
      words_.item[i] = load<T>(at);
    }
  }

  __device__ T operator[](int i) const {
    if constexpr (narrow) {
      const uint32_t bits = afresh(words_.item[i / per_word]) >> (i % per_word * 8 * sizeof(T));
      return bit_cast<T>(static_cast<unsigned_of<sizeof(T)>>(bits));
    } else {
      return words_.item[i];
    }
  }

 private:
  static constexpr bool narrow =
      sizeof(T) < 4 && built_in_number<T> && (!Packed || sizeof(T) * Count >= 4);
  static constexpr int per_word = Packed && narrow ? 4 / sizeof(T) : 1;
  static constexpr int words = Count / per_word;
  using word = std::conditional_t<narrow, uint32_t, T>;
  struct loose {
    word item[words];
  };
  typename std::conditional_t<
      Packed, pack<std::conditional_t<Packed, word, byte>, Packed ? words : 1>, loose>
      words_{};
};

// Calls `use` with a word of 1, 2, 4, 8 or 16 bytes.
template <class Use>
void with_word(int64_t bytes, Use use) {
  if (bytes == 16) return use(uint4{});
  if (bytes == 8) return use(uint64_t{});
  if (bytes == 4) return use(uint32_t{});
  if (bytes == 2) return use(uint16_t{});
  use(uint8_t{});
}

// Splits each item of operands 0 and 1 into words, along a new innermost axis.
template <int Operands>
layout<Operands> in_words(const layout<Operands>& walk, int64_t item, int64_t word) {
  layout<Operands> words;
  words.wrap(item / word, {{word, word}});
  words.wrap(walk);
  return words;
}

// `walk.at(position)`, with a short cut for a single axis.
template <int Operands, class Position>
__device__ offsets<Operands> locate(const layout<Operands>& walk, Position position) {
  if (walk.rank > 1) return walk.at(position);
  offsets<Operands> result;
  for (int k = 0; k < Operands; ++k) result.of[k] = position * walk.stride(0, k);
  return result;
}

// Whether a walk is one narrow stride in each operand.
template <int Operands>
bool is_even(const layout<Operands>& walk) {
  return walk.rank == 1 &&
         std::all_of(walk.axes[0].stride.of, walk.axes[0].stride.of + Operands, is_narrow);
}

// One operand of a layout of a few axes, where positions and offsets are narrow. An offset is a
// weighted sum of quotients, with no loop and no remainders.
struct narrow_walk {
  static constexpr int limit = 4;
  divisor extents[limit - 1] = {};  // past the rank, each gives 0
  uint32_t weights[limit] = {};

  static bool fits(const layout<1>& walk) {
    int64_t reach = 0;
    for (int d = 0; d < walk.rank; ++d) reach += (walk.extent(d) - 1) * absolute(walk.stride(d));
    return walk.rank <= limit && is_narrow(walk.size) && is_narrow(reach);
  }

  template <int Operands>
  static narrow_walk of(const layout<Operands>& walk, int operand) {
    narrow_walk result;
    for (int d = 0; d < walk.rank; ++d) {
      if (d > 0) result.extents[d - 1] = walk.axes[d - 1].extent;
      const int64_t inner_reach = d > 0 ? walk.extent(d - 1) * walk.stride(d - 1, operand) : 0;
      result.weights[d] = static_cast<uint32_t>(walk.stride(d, operand) - inner_reach);
    }
    return result;
  }

  [[nodiscard]] __device__ uint32_t at(uint32_t position) const {
    uint32_t offset = position * weights[0];
#pragma unroll
    for (int d = 1; d < limit; ++d) {
      position = extents[d - 1].divide_narrow(position);
      offset += position * weights[d];
    }
    return offset;
  }
};

template <class Function>
struct each_kernel {
  static constexpr int threads = 256;
  Function function;
  int64_t size;
  gate report;

  __device__ void operator()() const {
    for (int64_t i = block() * threads + thread(); i < size; i += int64_t{gridDim.x} * threads) {
      function(i, report);
    }
  }
};

template <device_call C, class Function>
void run_each(C& c, int64_t size, const Function& function) {
  using body = each_kernel<Function>;
  c.launch(body{function, size, c.open_gate()},
           lesser(divide_up(size, body::threads), 8 * c.full_grid(body::threads)));
}

}  // namespace idx::detail::gpu
