// Softmax, log-softmax and logsumexp by group, and the exp and log beneath them.
#pragma once

#include <bit>
#include <cmath>
#include <limits>

#include "support/exponentials.hpp"

namespace test::softmax {

// Random bits, and then values spread over the range in which the results vary.
template <class F>
list<F> arguments(bool for_logs) {
  constexpr int64_t count = 300'000;
  const double reach = std::is_same_v<F, float> ? 105 : 750;
  auto values = noise<F>(count);
  dice draw{5};
  for (int64_t i = 0; i < count; ++i) {
    const double u = draw.fraction();
    const double wide = for_logs ? 1 + 70'000 * u : reach * (2 * u - 1);
    values.push_back(static_cast<F>(i % 2 == 0 ? wide : for_logs ? 0.5 + 1.5 * u : 2 * u - 1));
  }
  using limits = std::numeric_limits<F>;
  for (const F edge : {F{0}, F{1}, limits::infinity(), limits::denorm_min(), limits::max()}) {
    values.push_back(edge);
    values.push_back(-edge);
  }
  return values;
}

// The largest error in units of the last place. The bits must be the host's.
template <class F>
double worst_error(const space& e, bool takes_logs) {
  using limits = std::numeric_limits<F>;
  const auto x = arguments<F>(takes_logs);
  const auto y = exp_or_log_of<F>(e, x, takes_logs);
  auto on_host = x;
  const exp_or_log<F> plain{on_host.data(), takes_logs, {}};
  long double worst = 0;
  int64_t wrong = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    plain(static_cast<int64_t>(i), 0);
    const long double wide = x[i];
    const long double exact = takes_logs ? std::log(wide) : std::exp(wide);
    const auto nearest = static_cast<F>(exact);
    if (std::isnan(nearest) || std::isnan(y[i])) {
      wrong += std::isnan(nearest) != std::isnan(y[i]) ? 1 : 0;
      continue;
    }
    wrong += std::memcmp(&y[i], &on_host[i], sizeof(F)) != 0 ? 1 : 0;
    if (std::isinf(nearest)) {
      wrong += y[i] != nearest ? 1 : 0;
      continue;
    }
    const int binade = std::max(std::ilogb(nearest), limits::min_exponent - 1);
    worst =
        std::max(worst, std::fabs(y[i] - exact) / std::ldexp(1.0L, binade - limits::digits + 1));
  }
  CHECK(wrong == 0);
  return static_cast<double>(worst);
}

SPACE_TEST("exp and log are within 2 units in the last place", "[softmax]") {
  for (const bool takes_logs : {false, true}) {
    INFO((takes_logs ? "log" : "exp"));
    CHECK(worst_error<float>(e, takes_logs) <= 2);
    CHECK(worst_error<double>(e, takes_logs) <= 2);
  }
}

SPACE_TEST("the softmax family has the bits of a plain loop", "[softmax]") {
  for (const auto& given : group_cases) {
    const auto index = given.index();
    const auto values = numbers<float>(given.size * given.width);
    const softmax_reference<float> expected{values, {given.groups, given.width}, 0, index};
    const tensor<float> x{{given.size, given.width}, values};
    const auto by = indices(index);
    for (const auto& v : variants()) {
      INFO(given.name() << ", " << v.name);
      CHECK_BITS(idx::group_softmax(v.executor.bounds(idx::bounds::pad), x, 0, {by, given.groups}),
                 expected.softmax);
    }
    INFO(given.name());
    const idx::grouping prepared{e.bounds(idx::bounds::pad), by, given.groups};
    CHECK_BITS(idx::group_log_softmax(e, x, 0, prepared), expected.log_softmax);
    CHECK_BITS(idx::group_logsumexp(e, x, 0, prepared), expected.logsumexp);
  }
}

SPACE_TEST("long groups find a top that is negative, zero, infinite or NaN", "[softmax]") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const list<double> tops{-3, -0.0, 0, 9, infinity, -infinity, -std::nan("")};
  const auto groups = std::ssize(tops);
  for (const int64_t width : {1, 12}) {
    for (const int64_t length : {32, 33, 256, 257, 700}) {
      INFO(length << " rows of " << width);
      integers index(groups * length);
      list<double> values(index.size() * width);
      for (int64_t row = 0; row < std::ssize(index); ++row) {
        index[row] = row % groups;
        const double top = tops[index[row]];
        const double below = (std::isnan(top) ? 0 : std::min(top, 9.0)) - 0.25 * (1 + row % 11);
        for (int64_t column = 0; column < width; ++column)
          values[row * width + column] = row / groups == (length - 1) / (column + 1) ? top : below;
      }
      const softmax_reference<double> expected{values, {groups, width}, 0, index};
      const tensor<double> x{{groups * length, width}, values};
      CHECK_BITS(idx::group_softmax(e, x, 0, {indices(index), groups}), expected.softmax);
      CHECK_BITS(idx::group_logsumexp(e, x, 0, {indices(index), groups}), expected.logsumexp);
    }
  }
}

SPACE_TEST("a softmax of very wide rows has the same bits", "[softmax][.stress]") {
  const integers shape{260, 200'001};
  const integers index(shape[0], 0);
  const auto values = numbers<double>(size_of(shape));
  const softmax_reference<double> expected{values, {1, shape[1]}, 0, index};
  CHECK_BITS(idx::group_softmax(e, tensor<double>{shape, values}, 0, {indices(index), 1}),
             expected.softmax);
}

SPACE_TEST("softmax takes any dim and layout, and may overwrite its input", "[softmax]") {
  const auto offsets = uneven_offsets(9, 700, 3);
  const auto given = indices(offsets);
  const auto by = idx::by_offsets(given);
  for (const std::size_t dim : {0, 1}) {
    const integers groups = dim == 0 ? integers{9, 2, 4} : integers{2, 9, 4};
    const integers shape = dim == 0 ? integers{710, 2, 4} : integers{2, 710, 4};
    const auto values = numbers<float>(size_of(shape));
    const softmax_reference<float> expected{values, groups, dim, index_of_offsets(offsets, 710)};
    for (const auto form : every_layout) {
      INFO("dim " << dim << ", " << name_of(form));
      const tensor<float> x{shape, values, form};
      const auto sums = blank<float>(groups, after(form));
      idx::group_logsumexp_into(e, sums, x, dim, by);
      CHECK_BITS(sums, expected.logsumexp);
      const auto logs = blank<float>(shape, after(form));
      idx::group_log_softmax_into(e, logs, x, dim, by);
      CHECK_BITS(logs, expected.log_softmax);
      idx::group_softmax_into(e, x, x, dim, by);
      CHECK_BITS(x, expected.softmax);
    }
  }
}

SPACE_TEST("the softmax family is stable at the edges", "[softmax]") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const auto x = vector_of<double>(
      {-infinity, -infinity, 1000, 1000, -infinity, -1e300, infinity, 1, -nan, 1});
  const auto lengths = indices({2, 2, 0, 2, 2, 2});
  const auto by = idx::by_lengths(lengths);
  CHECK_BITS(idx::group_logsumexp(e, x, 0, by),
             {-infinity, 1000.6931471805599, -infinity, -1e300, infinity, nan});
  CHECK_BITS(idx::group_softmax(e, x, 0, by), {nan, nan, 0.5, 0.5, 0, 1, nan, nan, nan, nan});
}

SPACE_TEST("a 16-bit softmax is computed in float and rounded once", "[softmax]") {
  const auto index = random_indices(3000, 5, spread::hot);
  const auto scores = numbers<idx::bfloat16>(3000 * 4);
  const softmax_reference<float> expected{converted<float>(scores), {5, 4}, 0, index};
  CHECK_BITS(
      idx::group_softmax(e, tensor<idx::bfloat16>{{3000, 4}, scores}, 0, {indices(index), 5}),
      converted<idx::bfloat16>(expected.softmax));
}

SPACE_TEST("a softmax with a bad index harms no input", "[softmax][errors]") {
  const auto x = vector_of<float>({1, 2, 3});
  CHECK(message_of<idx::index_error>([&] {
          idx::group_softmax_into(e, x, x, 0, {indices({0, 2, 1}), 2});
        }) == "group_softmax: index 2 at position 1 is out of range for axis 0 of size 2");
  CHECK_BITS(x, {1, 2, 3});
  CHECK(idx::group_softmax(e, zeros<float>({0, 4}), 0, {indices({}), 2}).size() == 0);
  CHECK_BITS(
      idx::group_softmax(e.bounds(idx::bounds::skip), x, 0, {indices({0, 2, 1}), 0}, {.fill = 5}),
      {5, 5, 5});
}

}  // namespace test::softmax
