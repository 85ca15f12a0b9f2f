// An index as a kernel reads it, by row-major position.
#pragma once

#include "selections.hpp"

namespace idx::detail {

struct flat_index {
  const byte* data;
  int64_t stride;
  index_type type;
  axis_rule rule;
  bool names_rows = false;     // its faults are told from those of the targets, and come after them
  int64_t padding = left_out;  // a place that is left out too

  template <class Call>
  static flat_index of(Call& c, index_view index, int64_t size, bounds mode) {
    axis_rule rule{size, mode, index.is_signed(), false, 0};
    settle(c, index, rule);
    const tensor line = reshaped(c, index.tensor(), {index.tensor().size()});
    return {line.data, line.strides[0], index_type::of(index), rule};
  }

  [[nodiscard]] bool may_leave_out() const {
    return padding != left_out || rule.mode == bounds::pad || rule.mode == bounds::skip;
  }

  // Negative for what is left out or out of range.
  [[nodiscard]] IDX_INLINE int32_t at(int64_t position) const {
    return static_cast<int32_t>(rule.place(type.read(data + position * stride)));
  }

  // A place, or `left_out`.
  template <class Report>
  [[nodiscard]] IDX_INLINE int32_t checked(int64_t position, const Report& report) const {
    const int32_t place = at(position);
    if (place == out_of_range) {
      fault f = rule.fault_of(type.read(data + position * stride), position);
      if (names_rows) {
        f.kind = rule.is_signed ? fault_kind::signed_source : fault_kind::unsigned_source;
        f.axis = 1;
      }
      report(f);
    }
    return place < 0 || place == padding ? static_cast<int32_t>(left_out) : place;
  }
};

}  // namespace idx::detail
