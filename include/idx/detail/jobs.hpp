// The work that lowering hands to the copy and compact engines, in terms that both spaces share.
#pragma once

#include "layout.hpp"

namespace idx::detail {

// to = from, where the mask, if any, is true. All have one shape.
struct copy_job {
  enum : uint8_t { to, from, mask };

  byte* target;
  const byte* source;
  const byte* selected = nullptr;
  int64_t item;
  bool source_is_immediate;
  layout<3> walk;  // in the target's memory order, forwards

  copy_job(const tensor& out, const tensor& in) : copy_job{out, in, nullptr} {}

 protected:
  [[IDX_OUT_OF_LINE]] copy_job(const tensor& out, const tensor& in, const tensor* where)
      : target{out.data},
        source{in.data},
        selected{where != nullptr ? where->data : nullptr},
        item{out.item},
        source_is_immediate{in.where == residence::immediate} {
    if (out.size() == 0) {
      walk.wrap(0, {});
      return;
    }
    for (const int64_t dim : memory_order(out)) {
      const int d = static_cast<int>(dim);
      offsets<3> stride{{out.strides[d], in.strides[d], where != nullptr ? where->strides[d] : 0}};
      if (stride[to] < 0) {
        target += (out.shape[d] - 1) * stride[to];
        source += (out.shape[d] - 1) * stride[from];
        selected += (out.shape[d] - 1) * stride[mask];
        for (int64_t& s : stride.of) s = -s;
      }
      walk.wrap(out.shape[d], stride);
    }
  }
};

// A type of its own, so that only a file with a mask compiles the host's masked loops.
struct masked_copy_job : copy_job {
  masked_copy_job(const tensor& out, const tensor& in, const tensor& where)
      : copy_job{out, in, &where} {}
};

// to = from, with each dim shifted cyclically by less than its extent.
struct roll_job {
  tensor to;
  tensor from;
  dims shifts;

  // Each shifted dim cuts the tensor in two. Calls `copy(copy_job)` for each piece.
  template <class Copy>
  void for_each_piece(const Copy& copy) const {
    unsigned cut = 0;
    for (int d = 0; d < from.rank(); ++d) cut |= (shifts[d] != 0 ? 1U : 0U) << d;
    for (unsigned wrapped = cut;; wrapped = (wrapped - 1) & cut) {
      tensor out = to;
      tensor in = from;
      for (int d = 0; d < from.rank(); ++d) {
        const int64_t kept = from.shape[d] - shifts[d];
        const bool wraps = (wrapped >> d & 1U) != 0;
        out = wraps ? narrowed(out, d, 0, shifts[d]) : narrowed(out, d, shifts[d], kept);
        in = wraps ? narrowed(in, d, kept, shifts[d]) : narrowed(in, d, 0, kept);
      }
      copy(copy_job{out, in});
      if (wrapped == 0) return;
    }
  }
};

// One element that kernels can read: a small one travels in their parameters.
struct constant_item {
  alignas(16) byte near[16] = {};
  const byte* far = nullptr;
  [[nodiscard]] IDX_INLINE const byte* get() const { return far != nullptr ? far : near; }
};

// The widest power of two, up to 16, that divides every size, stride and address ORed into `bits`.
inline int64_t word_size(uint64_t bits) { return int64_t{1} << __builtin_ctzll(bits | 16U); }

// What the first pass of a compaction leaves: a bit for each element in logical order, and for
// each chunk of bits the number of ones before it.
struct bitmap {
  const uint64_t* words;
  const int64_t* starts;
  const int64_t* total;
  int64_t size;
  int64_t chunk;
};

// Writes the coordinates of the k-th one to row k of `out`, while there are rows.
struct coordinates_job {
  byte* out;
  int64_t item;
  int64_t capacity;
  int64_t row_stride;
  int64_t column_stride;
  int rank;
  divisor extents[max_rank];

  coordinates_job(const tensor& rows, const dims& shape)  // NOLINT(*-member-init)
      : out{rows.data},
        item{rows.item},
        capacity{rows.size() == 0 ? 0 : rows.shape[0]},
        row_stride{rows.strides[0]},
        column_stride{rows.strides[1]},
        rank{shape.size()} {
    for (int d = 0; d < rank; ++d)
      extents[d] = shape[d] > 1 ? divisor::of(shape[d]) : divisor{1, 0, 0, 0};
  }
};

// Moves elements between the k-th one's place in `sparse` and place k in `packed`. Packing stops at
// the capacity; spreading more ones than there are packed elements is a fault.
struct transfer_job {
  byte* sparse;
  byte* packed;
  int64_t item;
  bool packs;
  layout<1> sparse_walk;
  layout<1> packed_walk;

  transfer_job(const tensor& marked, const tensor& list, bool to_list)
      : sparse{marked.data},
        packed{list.data},
        item{marked.item},
        packs{to_list},
        sparse_walk{row_major_walk(marked)},
        packed_walk{row_major_walk(list)} {}
};

// Whether an element is not zero, from its bits: `keep` clears the signs of floating parts.
template <class Word, int Words>
struct nonzero_test {
  struct element {
    Word part[Words];
  };
  Word keep;

  IDX_INLINE bool operator()(const element& x) const {
    Word any = 0;
    for (const Word part : x.part) any |= part;
    return (any & keep) != 0;
  }
};

template <class T, class Predicate>
struct predicate_test {
  using element = T;
  Predicate accepts;

  IDX_INLINE bool operator()(const T& x) const {
    if constexpr (std::is_same_v<T, bool>) {
      return accepts(bit_cast<uint8_t>(x) != 0);
    } else {
      return static_cast<bool>(accepts(x));
    }
  }
};

inline constexpr nonzero_test<uint8_t, 1> mask_test{0xff};

}  // namespace idx::detail
