// A list of counts, as the compact engine sums it for repeat_interleave and bincount.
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

}  // namespace idx::detail
