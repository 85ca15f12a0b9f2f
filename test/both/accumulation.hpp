// The one order of accumulation, and the options of the reducing operations.
#pragma once

#include <algorithm>
#include <limits>

#include "manual/index_multiply.hpp"
#include "support/access.hpp"
#include "support/reducing.hpp"

namespace test::accumulation {

// Slot i gets counts[i] contributions, in shuffled order.
inline integers with_counts(const integers& counts) {
  const auto sorted = reference::repeated({std::ssize(counts)}, 0, counts).positions;
  return picked(sorted, flat(permutation(std::ssize(sorted))));
}

inline void check_order(const integers& counts, int64_t width) {
  const integers shape{std::ssize(counts), width};
  const auto rows = with_counts(counts);
  const auto at = reference::slices(shape, 0, rows);
  const auto old = numbers<float>(size_of(shape));
  const auto values = numbers<float>(size_of(at.shape), flavour::rough, 2);
  const auto index = indices(rows);
  const tensor<float> source{at.shape, values};
  for (const reference::reduction how : {reference::reduction{operation::sum, true},
                                         {operation::sum, false},
                                         {operation::mean, true}}) {
    const auto expected = reduced<float>(old, at, values, how);
    for (const auto& v : variants()) {
      for (const auto way : every_route) {
        INFO(name_of(how.op) << ", self " << how.include_self << ", width " << width << ", "
                             << v.name << ", " << name_of(way));
        const tensor<float> x{shape, old};
        reduce_rows(idx::detail::forced(v.executor, way), order::fixed, x, index, source, how);
        CHECK_BITS(x, expected);
      }
    }
  }
}

SPACE_TEST("sums follow the one order on either side of 256 contributions", "[order]") {
  for (const int64_t width : {1, 3, 64, 1101}) {
    check_order({0, 1, 2, 255, 256, 257, 511, 512, 513, 1000}, width);
  }
}

SPACE_TEST("sums follow the one order on either side of 65,536 contributions", "[order][large]") {
  for (const int64_t width : {1, 3, 16})
    check_order({65'535, 65'536, 65'537, 65'793, 131'073}, width);
}

// 2^24 + 1 rounds back to 2^24, so each one is lost unless its run sums it first.
SPACE_TEST("the first run starts from the old value, and the others from nothing", "[order]") {
  const auto total = [&](int64_t ones) {
    const auto x = vector_of<float>({0x1p24F});
    idx::index_add(e, x, 0, zeros<int64_t>({ones}), 1);
    return values_of(x)[0] - 0x1p24F;
  };
  CHECK(total(256) == 0);
  CHECK(total(258) == 2);
  CHECK(total(512) == 256);
}

SPACE_TEST("a third level of runs follows the same rule", "[order]") {
  constexpr int64_t count = (256 * 256 * 256) + 70'000;
  const list<float> pattern = numbers<float>(1000);
  const auto row = vector_of<float>(pattern);
  const auto zero = indices({0});
  const integers shape{count / 1000, 1000};
  const auto x = zeros<float>({1});
  idx::put(e, x, idx::view<int64_t>{zero.data(), shape, {0, 0}},
           idx::view<float>{row.data(), shape, {0, 1}}, idx::sum);

  // The last run of runs of runs is a sum of its own, so the reference can take one at a time.
  list<float> totals;
  for (int64_t first = 0; first < size_of(shape); first += 65'536) {
    list<float> values(std::min<int64_t>(65'536, size_of(shape) - first));
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = pattern[(first + i) % 1000];
    totals.push_back(reduced<float>({0}, flat(integers(values.size())), values)[0]);
  }
  CHECK_BITS(x, reduced<float>({0}, flat(integers(totals.size())), totals));
}

SPACE_TEST("reductions match the reference for every shape and layout", "[order]") {
  std::size_t turn = 0;
  for_assorted_accesses([&](const access_plan& plan, const access& a) {
    const reference::reduction how{every_operation.at(turn % 5), turn % 2 == 0};
    ++turn;
    INFO(name_of(how.op) << ", self " << how.include_self);
    const auto check = [&](const auto& mode, flavour kind) {
      const auto old = numbers<float>(size_of(plan.shape), kind);
      const auto values = numbers<float>(a.size(), kind, 2);
      const tensor<float> x{plan.shape, old, after(plan.form)};
      const tensor<float> source{a.at().shape, values, after(after(plan.form))};
      with_tag<float>(how.op, [&](auto op) { a.reduce(mode, x, source, op, how.include_self); });
      CHECK_BITS(x, reduced<float>(old, a.at(), values, how));
    };
    check(e, order_sensitive(how.op));
    check(e.relaxed(), order_free(how.op));
  });
}

template <class T>
void check_alpha(const space& e, int64_t width, double alpha) {
  const integers shape{11, width};
  const auto rows = random_indices(2000, 11, spread::zipf);
  const auto at = reference::slices(shape, 0, rows);
  const auto old = numbers<T>(size_of(shape));
  const auto values = numbers<T>(size_of(at.shape), flavour::rough, 2);
  for (const auto& v : variants()) {
    INFO(sizeof(T) << "-byte elements, width " << width << ", " << v.name);
    const tensor<T> x{shape, old};
    idx::index_add(v.executor, x, 0, indices(rows), tensor<T>{at.shape, values}, {.alpha = alpha});
    CHECK_BITS(x, reduced<T>(old, at, values, {.alpha = alpha}));
  }
  const auto x = zeros<T>({1});
  idx::index_add(e.relaxed(), x, 0, indices({0, 0}), 3, {.alpha = 2});
  CHECK_BITS(x, {T(12)});
}

SPACE_TEST("alpha multiplies in the accumulator, and rounds before the add", "[order]") {
  for (const int64_t width : {1, 77}) {
    check_alpha<float>(e, width, 0.1F);
    check_alpha<double>(e, width, 0.1);
    check_alpha<idx::bfloat16>(e, width, 1.375);
    check_alpha<int32_t>(e, width, -3);
  }
  const auto x = vector_of<int32_t>({1});
  CHECK_REFUSED(idx::value_error, "index_add",
                idx::index_add(e, x, 0, indices({0}), 2, {.alpha = 2.5}));
  CHECK_BITS(x, {1});
}

SPACE_TEST("alpha multiplies only when it is given", "[order]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto z = zeros<cfloat>({1});
  idx::index_add(e, z, 0, indices({0}), vector_of<cfloat>({{infinity, 2}}));
  CHECK_BITS(z, {{infinity, 2}});
  const auto x = zeros<float>({1});
  idx::index_add(e, x, 0, indices({0}), infinity, {.alpha = 0});
  CHECK_BITS(x, {std::numeric_limits<float>::quiet_NaN()});
}

SPACE_TEST("a scalar source converts to the destination's type first", "[order]") {
  const auto x = zeros<idx::bfloat16>({1});
  idx::scatter_add(e, x, 0, zeros<int64_t>({3}), 1.0039);
  CHECK_BITS(x, {idx::bfloat16{3}});
}

SPACE_TEST("a lone -0 stays negative, and -0 is below +0", "[order]") {
  check_reduces<float>(e, {5}, {0}, {-0.0F}, {operation::sum, false}, {-0.0F});
  check_reduces<float>(e, {0.0F, -0.0F}, {0, 1}, {-0.0F, 0.0F}, {operation::amax}, {0.0F, 0.0F});
  check_reduces<float>(e, {0.0F, -0.0F}, {0, 1}, {-0.0F, 0.0F}, {operation::amin}, {-0.0F, -0.0F});
}

SPACE_TEST("untouched elements keep their bits, and a discarded NaN is gone", "[order]") {
  constexpr float odd = std::numeric_limits<float>::signaling_NaN();
  for (const auto op : every_operation) {
    check_reduces<float>(e, {-odd, -0.0F, odd}, {2}, {3}, {op, false}, {-odd, -0.0F, 3});
  }
}

template <class T, class Narrow>
void check_widening(const space& e, const list<T>& widened, const list<Narrow>& values) {
  for (const int64_t width : {1, 64, 77}) {
    INFO(sizeof(Narrow) << " into " << sizeof(T) << " bytes, width " << width);
    const integers shape{13, width};
    const auto rows = random_indices(std::ssize(values) / width, 13, spread::hot);
    const auto at = reference::slices(shape, 0, rows);
    const auto old = numbers<T>(size_of(shape));
    const tensor<Narrow> source{at.shape, values};
    const tensor<T> x{shape, old};
    idx::index_add(e, x, 0, indices(rows), source);
    CHECK_BITS(x, reduced<T>(old, at, widened));
    x.store(old);
    idx::index_copy(e, x, 0, indices(rows), source);
    CHECK_BITS(x, assigned(old, at, widened));
  }
}

SPACE_TEST("a source may be of a type that widens exactly", "[order]") {
  constexpr int64_t count = int64_t{64} * 77 * 5;
  const auto coarse = numbers<idx::bfloat16>(count);
  check_widening<float, idx::bfloat16>(e, converted<float>(coarse), coarse);
  const auto small = numbers<int8_t>(count);
  check_widening<int64_t, int8_t>(e, converted<int64_t>(small), small);
}

SPACE_TEST("index_multiply multiplies by every duplicate", "[order]") {
  const auto x = vector_of<float>({2, 5});
  idx::index_multiply(e, x, 0, indices({1, 1}), vector_of<float>({2, 3}));
  CHECK_BITS(x, list<float>{2, 30});
}

}  // namespace test::accumulation
