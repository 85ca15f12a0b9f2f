// Wide rows whose starts are not aligned alike.
#pragma once

#include "support/reducing.hpp"

namespace test::wide_rows {

template <class T>
void check(const space& e, const reference::reduction& how) {
  for (const int64_t width : {225, 481, 1031}) {
    INFO("width " << width << ", " << name_of(how.op));
    const integers shape{150, width};
    const auto rows = random_indices(2300, shape[0], spread::zipf);
    const auto at = reference::slices(shape, 0, rows);
    const auto old = numbers<T>(size_of(shape));
    const auto values = numbers<T>(size_of(at.shape), flavour::rough, 2);
    const tensor<T> x{shape, old};
    reduce_rows(e, order::fixed, x, indices(rows), tensor<T>{at.shape, values}, how);
    CHECK_BITS(x, reduced<T>(old, at, values, how));
  }
}

SPACE_TEST("wide rows keep the one order at odd widths", "[order][wide]") {
  check<idx::bfloat16>(e, {});
  check<idx::half>(e, {operation::amax, false});
  check<float>(e, {operation::mean, false});
  check<uint8_t>(e, {});
  check<int8_t>(e, {operation::mean, true});
}

}  // namespace test::wide_rows
