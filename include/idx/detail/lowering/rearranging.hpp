// Lowering onto the copy engine: flip and roll.
#pragma once

#include "selections.hpp"

namespace idx::detail {

template <class Call>
void flip(Call& c, tensor x, const dims& list) {
  const unsigned flipped = checked_dim_set(c.operation, list, x);
  for (int d = 0; d < x.rank() && x.size() > 0; ++d) {
    if ((flipped >> d & 1U) == 0) continue;
    x.data += (x.shape[d] - 1) * x.strides[d];
    x.strides[d] = -x.strides[d];
  }
  run_copy(c, copy_job{c.result(x.shape), x});
}

inline int64_t modulo(int64_t shift, int64_t size) {
  return size == 0 ? 0 : axis_rule{size, bounds::wrap, true, false, 0}.place(shift);
}

template <class Call>
void roll(Call& c, const tensor& x, const dims& shifts, const dims& list) {
  if (shifts.size() != greater(list.size(), 1)) {
    c.refuse("shifts ", shifts, " and dims ", list, " differ in length");
  }
  if (list.empty()) {
    const tensor out = c.result(x.shape);
    const bool direct = is_row_major(out);
    byte* flat = direct ? out.data : c.scratch(x.size() * x.item);
    run_roll(c, roll_job{dense(flat, x.item, {x.size()}),
                         reshaped(c, x, {x.size()}),
                         {modulo(shifts[0], x.size())}});
    if (!direct) run_copy(c, copy_job{out, dense(flat, x.item, x.shape)});
    return;
  }
  if (x.rank() == 0) c.refuse("a 0-d tensor has no dim ", list[0]);
  dims total = repeated(x, x.shape).strides;
  for (int i = 0; i < list.size(); ++i) {
    const int d = checked_dim(c.operation, list[i], x);
    total[d] = modulo(total[d] + modulo(shifts[i], x.shape[d]), x.shape[d]);
  }
  run_roll(c, roll_job{c.result(x.shape), x, total});
}

}  // namespace idx::detail
