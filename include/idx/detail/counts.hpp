// The compact engine's jobs on a list of counts, for repeat_interleave and bincount.
#pragma once

#include "addressing.hpp"

namespace idx::detail {

struct counts_job {
  const byte* data;
  int64_t stride;
  int64_t size;
  index_type type;
  // Running totals go to `ends`. If that is null, the result is the largest value plus one.
  int64_t* ends;

  counts_job(const index_view& list, int64_t* totals)
      : data{list.tensor().data},
        stride{list.tensor().strides[0]},
        size{list.tensor().shape[0]},
        type{index_type::of(list)},
        ends{totals} {}

  // Saturates, so that an absurd total is refused and does not wrap.
  IDX_INLINE static int64_t plus(int64_t a, int64_t b) { return a + lesser(b, INT64_MAX - a); }

  [[nodiscard]] IDX_INLINE int64_t join(int64_t a, int64_t b) const {
    return ends != nullptr ? plus(a, b) : greater(a, b);
  }

  template <class Report>
  [[nodiscard]] IDX_INLINE int64_t term(int64_t i, const Report& report) const {
    const int64_t value = type.read_count(data + i * stride);
    if (value >= 0) return ends != nullptr ? value : plus(value, 1);
    if (ends != nullptr) report(fault{fault_kind::negative_repeat, 0, value, i, 0});
    return 0;
  }
};

// Lists, for each place below `capacity`, the element whose repeats cover it, or `left_out`.
struct repeats_job {
  const int64_t* ends;  // running totals, or null if every element repeats `each` times
  int64_t each;
  int64_t elements;
  int64_t* owners;
  int64_t capacity;

  [[nodiscard]] IDX_INLINE int64_t end_of(int64_t element) const {
    return ends != nullptr ? ends[element] : (element + 1) * each;
  }

  // The owner of `place`, or `elements` if it has none. It is known not to come before `first`.
  [[nodiscard]] IDX_INLINE int64_t search(int64_t place, int64_t first = 0) const {
    for (int64_t last = elements; first < last;) {
      const int64_t middle = first + (last - first) / 2;
      if (end_of(middle) <= place) {
        first = middle + 1;
      } else {
        last = middle;
      }
    }
    return first;
  }
};

}  // namespace idx::detail
