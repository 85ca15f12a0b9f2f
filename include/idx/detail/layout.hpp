// Maps a flat position to byte offsets in several operands at once.
#pragma once

#include "tensor.hpp"

namespace idx::detail {

__extension__ using uint128 = unsigned __int128;
__extension__ using int128 = __int128;

// Division of [0, 2^63) by an invariant of at least 2, as a multiplication.
struct divisor {
  int64_t value;
  uint64_t reciprocal;
  uint32_t narrow_reciprocal;
  int shift;

  [[IDX_OUT_OF_LINE]] static divisor of(int64_t value) {
    const auto d = static_cast<uint64_t>(value);
    const int bits = bit_width(d - 1);
    const auto wide = static_cast<uint64_t>(((uint128{1} << (63 + bits)) + d - 1) / d);
    return {value, wide, bits > 31 ? 0 : static_cast<uint32_t>((wide + UINT32_MAX) >> 32),
            bits - 1};
  }

  [[nodiscard]] IDX_INLINE int64_t divide(int64_t n) const {
#ifdef __CUDA_ARCH__
    const uint64_t high = __umul64hi(n, reciprocal);
#else
    const auto high = static_cast<uint64_t>(uint128{static_cast<uint64_t>(n)} * reciprocal >> 64);
#endif
    return static_cast<int64_t>(high >> shift);
  }

  // For `n` below 2^31, which a GPU divides several times as fast.
  [[nodiscard]] IDX_INLINE uint32_t divide_narrow(uint32_t n) const {
    return static_cast<uint32_t>(uint64_t{n} * narrow_reciprocal >> 32) >> (shift & 31);
  }
};

// A divisor that may be 1.
struct splitter {
  divisor by;

  static splitter of(int64_t value) {
    return {value > 1 ? divisor::of(value) : divisor{1, 0, 0, 0}};
  }

  // Returns the remainder, and leaves the quotient in `n`.
  IDX_INLINE int64_t split(int64_t& n) const {
    if (by.value == 1) return 0;
    const int64_t whole = n;
    n = by.divide(whole);
    return whole - n * by.value;
  }

  // The same, for `n` below 2^31.
  IDX_INLINE uint32_t split(uint32_t& n) const {
    if (by.value == 1) return 0;
    const uint32_t whole = n;
    n = by.divide_narrow(whole);
    return whole - n * static_cast<uint32_t>(by.value);
  }

  // The same, by the cheaper division where `n` allows it.
  IDX_INLINE int64_t split_any(int64_t& n) const {
    if (n > INT32_MAX || by.value > INT32_MAX) return split(n);
    auto narrow = static_cast<uint32_t>(n);
    const uint32_t rest = split(narrow);
    n = narrow;
    return rest;
  }
};

template <int Operands>
struct offsets {
  int64_t of[Operands];
  IDX_INLINE int64_t operator[](int operand) const { return of[operand]; }
};

// Dimensions are held innermost first, merged wherever every operand allows. There is always one.
template <int Operands>
struct layout {
  struct axis {
    divisor extent;  // the outermost axis is never divided by
    offsets<Operands> stride;
  };

  int rank = 1;
  int64_t size = 1;
  axis axes[max_rank + 1];  // one more for the words within an element

  layout() {
    axes[0] = {{1, 0, 0, 0}, {}};
  }  // NOLINT(*-member-init): axes past `rank` are never read

  // Adds a dimension outside all that are there.
  void wrap(int64_t extent, const offsets<Operands>& stride) {
    if (size != 1) return wrap_outside(extent, stride);
    if (extent == 1) return;
    size = axes[0].extent.value = extent;
    axes[0].stride = stride;
  }

  [[IDX_OUT_OF_LINE]] void wrap(const layout& outer, int from_axis = 0) {
    for (int d = from_axis; d < outer.rank; ++d) wrap(outer.extent(d), outer.axes[d].stride);
  }

  [[nodiscard]] IDX_INLINE int64_t extent(int d) const { return axes[d].extent.value; }
  [[nodiscard]] IDX_INLINE int64_t stride(int d, int operand = 0) const {
    return axes[d].stride[operand];
  }

  // The offsets of a flat position among the axes from `d` outwards.
  [[nodiscard]] IDX_INLINE offsets<Operands> at(int64_t position, int d = 0) const {
    return walk_to(position, d);
  }

  // The same, for a size below 2^31.
  [[nodiscard]] IDX_INLINE offsets<Operands> at_narrow(uint32_t position, int d = 0) const {
    return walk_to(position, d);
  }

  // The bitwise OR of the strides from axis `d` outwards: its lowest bit is their alignment.
  [[nodiscard]] uint64_t stride_bits(int operand, int d = 0) const {
    uint64_t bits = 0;
    for (; d < rank; ++d) bits |= static_cast<uint64_t>(stride(d, operand));
    return bits;
  }

 private:
  template <class Position>
  [[nodiscard]] IDX_INLINE offsets<Operands> walk_to(Position position, int d) const {
    offsets<Operands> result{};
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (; d < rank - 1; ++d) {
      const divisor& by = axes[d].extent;
      const auto rest = static_cast<Position>(
          sizeof(Position) == 4 ? by.divide_narrow(static_cast<uint32_t>(position))
                                : by.divide(position));
      const Position coordinate = position - rest * static_cast<Position>(by.value);
      for (int k = 0; k < Operands; ++k) result.of[k] += coordinate * stride(d, k);
      position = rest;
    }
    for (int k = 0; k < Operands; ++k) result.of[k] += position * stride(rank - 1, k);
    return result;
  }

  [[IDX_OUT_OF_LINE]] void wrap_outside(int64_t extent, const offsets<Operands>& stride) {
    if (extent == 1 || size == 0) return;
    if (extent == 0) {
      rank = 1;
      axes[0] = {{extent, 0, 0, 0}, stride};
    } else if (axis& last = axes[rank - 1]; continues(last, stride)) {
      last.extent.value *= extent;
    } else {
      last.extent = divisor::of(last.extent.value);
      axes[rank++] = {{extent, 0, 0, 0}, stride};
    }
    size *= extent;
  }

  static bool continues(const axis& inner, const offsets<Operands>& stride) {
    for (int k = 0; k < Operands; ++k) {
      if (stride[k] != inner.stride[k] * inner.extent.value) return false;
    }
    return true;
  }
};

// Walks a tensor in logical row-major order.
inline layout<1> row_major_walk(const tensor& t) {
  layout<1> walk;
  for (int d = t.rank() - 1; d >= 0; --d) walk.wrap(t.shape[d], {{t.strides[d]}});
  return walk;
}

// Grows `item` over an innermost axis that is contiguous in operands 0 and 1, and drops that axis.
template <int Operands>
layout<Operands> absorb_contiguous(const layout<Operands>& walk, int64_t& item) {
  if (walk.stride(0, 0) != item || walk.stride(0, 1) != item) return walk;
  item *= walk.extent(0);
  layout<Operands> rest;
  rest.wrap(walk, 1);
  return rest;
}

}  // namespace idx::detail
