// Complex scatter: the compare-and-swap route, and the ordering of complex values.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/reducing.hpp"

namespace test::complex {

// Every contribution matters: a sum, a product or a mean is wrong if a single one is lost.
template <class T>
list<T> telling_values(operation op, int64_t count) {
  if (op == operation::prod) return list<T>(count, T{0, 1});
  if (op == operation::sum || op == operation::mean) return list<T>(count, T{1, -2});
  // Each beats all before it, so that the threads keep replacing each other's values.
  list<T> values(count);
  for (int64_t i = 0; i < count; ++i) {
    values[i] =
        T{1, -1} * static_cast<typename T::value_type>(op == operation::amax ? i : count - i);
  }
  return values;
}

template <class T>
void check_contention(bool swaps) {
  constexpr int64_t count = 300'007;
  const auto slots = random_indices(count, 3);
  const auto index = indices(slots);
  const list<T> old(3, T{3000, 5000});
  for (const auto op : every_operation) {
    const auto values = telling_values<T>(op, count);
    const auto source = vector_of<T>(values);
    const auto expected = reduced<T>(old, flat(slots), values, {op});
    for (const auto& v : variants()) {
      INFO(name_of(op) << ", " << v.name);
      auto taken = route::automatic;
      const auto x = vector_of<T>(old);
      reduce_rows(idx::detail::forced(v.executor, route::atomic, &taken), order::relaxed, x, index,
                  source, {op});
      if (swaps) CHECK(name_of(taken) == "atomic");
      CHECK_BITS(x, expected);
    }
  }
}

SPACE_TEST("the complex compare-and-swap loses no update under contention", "[complex]") {
  check_contention<cfloat>(true);
}

SPACE_TEST("relaxed complex double loses no update under contention", "[complex]") {
  check_contention<cdouble>(false);
}

SPACE_TEST("a complex float that is only 4-byte aligned avoids the atomics", "[complex]") {
  const auto parts = vector_of<float>({1, 2, 3, 4}, layout::misaligned);
  const idx::view<cfloat> x{static_cast<cfloat*>(static_cast<void*>(parts.data())), {2}};
  auto taken = route::automatic;
  idx::index_reduce(idx::detail::forced(e, route::atomic, &taken).relaxed(), x, 0, indices({1, 1}),
                    vector_of<cfloat>({{0, 1}, {2, 0}}), idx::prod);
  CHECK(name_of(taken) != "atomic");
  CHECK_BITS(parts, {1, 2, -8, 6});
}

SPACE_TEST("the compare-and-swap ends on a stored NaN", "[complex]") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const auto source = vector_of<cfloat>(list<cfloat>(5000, {1, 1}));
  for (const auto op : {operation::prod, operation::amax, operation::amin}) {
    const auto x = vector_of<cfloat>({{nan, 1}});
    reduce_rows(idx::detail::forced(e, route::atomic), order::relaxed, x, zeros<int64_t>({5000}),
                source, {op});
    CHECK(std::isnan(values_of(x)[0].real()));
    CHECK(std::isnan(values_of(x)[0].imag()));
  }
}

SPACE_TEST("complex values are ordered by magnitude, then real, then imaginary part", "[complex]") {
  const list<cfloat> circle{{3, 4}, {4, -3}, {-4, 3}, {4, 3}, {-4, -3}};
  check_reduces<cfloat>(e, {0}, integers(5), circle, {operation::amax, false}, {{4, 3}});
  check_reduces<cfloat>(e, {0}, integers(5), circle, {operation::amin, false}, {{-4, -3}});
}

SPACE_TEST("a complex magnitude neither overflows nor underflows", "[complex]") {
  check_reduces<cfloat>(e, {{1e30F, 0}}, {0}, {{-2e30F, 0}}, {operation::amax}, {{-2e30F, 0}});
  check_reduces<cdouble>(e, {{1e300, 0}}, {0}, {{-2e300, 0}}, {operation::amax}, {{-2e300, 0}});
  check_reduces<cdouble>(e, {{-2e-300, 0}}, {0}, {{0, 1e-300}}, {operation::amin}, {{0, 1e-300}});
}

}  // namespace test::complex
