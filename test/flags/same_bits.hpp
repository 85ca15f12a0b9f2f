// Sums, products and comparisons that a compiler's fused or flushing arithmetic would change.
// Each set of flags has an executable of its own, or the linker would merge its templates away.
#pragma once

#include <limits>

#include "support/exponentials.hpp"

namespace test::same_bits {

template <class T, class Op>
void check(const space& e, Op op, const reference::reduction& how, flavour kind) {
  for (const int64_t width : {1, 77}) {
    const integers shape{kind == flavour::special ? 900 : 11, width};
    const auto rows = random_indices(2000, shape[0]);
    const auto at = reference::slices(shape, 0, rows);
    const auto old = numbers<T>(size_of(shape), kind);
    const auto values = numbers<T>(size_of(at.shape), kind, 2);
    const tensor<T> x{shape, old};
    const tensor<T> source{at.shape, values};
    if constexpr (std::same_as<const Op, decltype(idx::sum)>) {
      idx::index_add(e, x, 0, indices(rows), source, {.alpha = how.alpha.value_or(1)});
    } else {
      idx::index_reduce(e, x, 0, indices(rows), source, op);
    }
    INFO("width " << width);
    CHECK_BITS(x, reduced<T>(old, at, values, how));
  }
}

SPACE_TEST("a multiply and an add are not fused", "[flags]") {
  check<float>(e, idx::sum, {.alpha = 0.1F}, flavour::rough);
  check<cfloat>(e, idx::prod, {operation::prod}, flavour::near_one);
}

SPACE_TEST("a mean is one exact division", "[flags]") {
  check<float>(e, idx::mean, {operation::mean}, flavour::rough);
}

SPACE_TEST("denormals, signed zeros and NaN survive", "[flags]") {
  check<float>(e, idx::sum, {.alpha = 0.5}, flavour::special);
  check<float>(e, idx::mean, {operation::mean}, flavour::special);
  check<float>(e, idx::amax, {operation::amax}, flavour::special);
  check<cfloat>(e, idx::prod, {operation::prod}, flavour::special);
  const list<float> denormals(1000, std::numeric_limits<float>::denorm_min());
  CHECK(idx::count_nonzero(e, vector_of<float>(denormals)) == 1000);
}

SPACE_TEST("a softmax keeps its bits, down to denormal shares", "[flags]") {
  const auto index = random_indices(4000, 30);
  auto values = numbers<float>(4000 * 4);
  for (std::size_t i = 0; i < values.size(); i += 3) values[i] = -static_cast<float>(i % 110);
  const softmax_reference<float> expected{values, {30, 4}, 0, index};
  const tensor<float> x{{4000, 4}, values};
  CHECK_BITS(idx::group_softmax(e, x, 0, {indices(index), 30}), expected.softmax);
  CHECK_BITS(idx::group_logsumexp(e, x, 0, {indices(index), 30}), expected.logsumexp);
}

}  // namespace test::same_bits
