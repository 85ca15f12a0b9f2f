// Balanced bins of many slots, whose warps take turns, over each way in which lanes can clash.
#pragma once

#include <algorithm>
#include <complex>

#include "support/reducing.hpp"

namespace test::turns {

// Uniform indices, and then bursts of one slot: `length` in a row, `count` times.
struct bursts {
  int64_t count;
  int64_t length;
};

template <class T>
void check_turns(const space& e, const integers& shape, int64_t size, bursts extra,
                 const reference::reduction& how = {}) {
  auto rows = random_indices(size, shape[0]);
  for (int64_t burst = 0; burst < extra.count; ++burst) {
    const int64_t slot = burst % 2 == 0 ? 5 : shape[0] - 1;
    std::fill_n(rows.begin() + (burst * (size / extra.count)), extra.length, slot);
  }
  const auto at = reference::slices(shape, 0, rows);
  const auto old = numbers<T>(size_of(shape), order_sensitive(how.op));
  const auto values = numbers<T>(size_of(at.shape), order_sensitive(how.op), 2);
  const tensor<T> x{shape, old};
  INFO(Catch::Detail::stringify(shape) << ", " << extra.count << " bursts of " << extra.length);
  auto taken = route::automatic;
  reduce_rows(idx::detail::forced(e, route::owned, &taken), order::fixed, x, indices(rows),
              tensor<T>{at.shape, values}, how);
  CHECK(taken == route::owned);
  CHECK_BITS(x, reduced<T>(old, at, values, how));
}

SPACE_TEST("turns keep the order of pairs, crowds and long runs", "[turns]") {
  for (const auto extra : {bursts{0, 0}, {400, 2}, {1200, 1}, {100, 40}}) {
    check_turns<float>(e, {400'003}, 300'000, extra);
    for (const int64_t width : {2, 3, 4}) check_turns<float>(e, {20'011, width}, 60'000, extra);
  }
  check_turns<float>(e, {5'000'011}, 300'000, {100, 40});
  check_turns<float>(e, {20'011, 3}, 60'000, {100, 40}, {operation::mean, false});
}

SPACE_TEST("turns serve every size of element", "[turns]") {
  constexpr bursts extra{100, 12};
  check_turns<int8_t>(e, {400'003}, 200'000, extra);
  check_turns<idx::bfloat16>(e, {400'003}, 200'000, extra);
  check_turns<double>(e, {400'003}, 200'000, extra, {operation::mean, true});
  check_turns<std::complex<float>>(e, {400'003}, 200'000, extra, {operation::prod, true});
  check_turns<double>(e, {20'011, 2}, 60'000, extra);
  check_turns<std::complex<double>>(e, {20'011}, 60'000, extra);
  check_turns<std::complex<double>>(e, {20'011}, 60'000, extra, {operation::prod, true});
}

SPACE_TEST("turns fold a second level of runs", "[turns][large]") {
  check_turns<float>(e, {1'000'003}, 70'000'000, {2 * 22'000, 3});
}

}  // namespace test::turns
