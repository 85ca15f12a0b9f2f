// Numeric faults that users of other libraries have hit, each on its smallest input.
#pragma once

#include <cmath>
#include <limits>

#include "support/access.hpp"
#include "support/reducing.hpp"

namespace test::numeric_faults {

SPACE_TEST("an empty index launches nothing", "[faults]") {
  check_reduces<float>(e, {1, 2}, {}, {}, {operation::amax, false}, {1, 2});
  CHECK(memory::healthy());
}

template <class T>
void check_no_stall(const space& e, int64_t count) {
  const auto ones = vector_of<T>(list<T>(count, T{1}));
  const auto index = zeros<int64_t>({count});
  const auto x = zeros<T>({1});
  const auto expect_count = [&] {
    CHECK_BITS(x, {T{count}});
    x.store({T{0}});
  };
  for (const auto way : every_route) {
    in_both_modes(idx::detail::forced(e, way), [&](const auto& mode) {
      INFO(name_of(way));
      for (const auto kind : every_family) {
        access{kind, {{1}, 0, count}}.reduce(mode, x, ones, idx::sum);
        expect_count();
      }
      idx::index_add(mode, x, 0, index, ones);
      expect_count();
      idx::scatter_add(mode, x, 0, index, ones);
      expect_count();
      CHECK_BITS(idx::bincount(mode, index, ones), {T{count}});
    });
  }
}

SPACE_TEST("a 16-bit sum does not stall", "[faults]") {
  check_no_stall<idx::bfloat16>(e, 1000);
  check_no_stall<idx::half>(e, 3000);
}

SPACE_TEST("a narrow mean does not overflow", "[faults]") {
  using idx::half;
  const reference::reduction mean{operation::mean, false};
  constexpr auto largest = std::numeric_limits<int64_t>::max();
  check_reduces<half>(e, {half{9}}, integers(70'000), list<half>(70'000, half{0.5}), mean,
                      {half{0.5}});
  check_reduces<int8_t>(e, {9}, {0, 0}, {100, 100}, mean, {100});
  check_reduces<int64_t>(e, {9}, {0, 0}, {-1, -2}, mean, {-2});
  check_reduces<int64_t>(e, {9}, {0, 0}, {largest, largest - 1}, mean, {largest - 1});
}

SPACE_TEST("a maximum does not lose NaN", "[faults]") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const auto mode : both_orders) {
    for (const auto way : every_route) {
      INFO(name_of(mode) << ", " << name_of(way));
      const auto x = zeros<float>({3});
      reduce_rows(idx::detail::forced(e, way), mode, x, indices({0, 0, 1, 1, 2}),
                  vector_of<float>({nan, 3, 3, -nan, -infinity}), {operation::amax, false});
      const auto result = values_of(x);
      CHECK(std::isnan(result[0]));
      CHECK(std::isnan(result[1]));
      CHECK(result[2] == -infinity);
    }
  }
}

SPACE_TEST("a maximum does not start from zero", "[faults]") {
  check_reduces<float>(e, {9, 9, 9}, {0, 2, 0}, {-4, -7, -2}, {operation::amax, false},
                       {-2, 9, -7});
}

SPACE_TEST("complex reductions use both parts and the stored value", "[faults]") {
  check_reduces<cfloat>(e, {0, 0}, {1, 1, 0}, {{1, 2}, {3, -5}, {0, 1}}, {operation::sum},
                        {{0, 1}, {4, -3}});
  check_reduces<cfloat>(e, {{1, 1}}, {0, 0}, {{0, 2}, {3, 0}}, {operation::prod}, {{-6, 6}});
  check_reduces<cfloat>(e, {1}, {0, 0}, {{-3, -4}, {0, 2}}, {operation::amax}, {{-3, -4}});
}

SPACE_TEST("integers do not pass through floats or disturb their neighbours", "[faults]") {
  check_reduces<int64_t>(e, {0, 0}, {1, 1}, {int64_t{1} << 53, 1}, {}, {0, 9'007'199'254'740'993});
  check_reduces<int8_t>(e, {1, 100, -1, 4}, {1, 1, 2}, {100, 100, 1}, {}, {1, 44, 0, 4});
  check_reduces<bool>(e, {0}, {0, 0}, {1, 1}, {}, {1});
}

}  // namespace test::numeric_faults
