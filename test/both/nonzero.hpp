// nonzero, nonzero_static and count_nonzero.
#pragma once

#include <limits>

#include "support/space.hpp"

namespace test::nonzero {

template <class T>
void check_nonzero(const space& e, const integers& shape, double density, layout form) {
  INFO(sizeof(T) << "-byte " << Catch::Detail::stringify(shape) << ", density " << density << ", "
                 << name_of(form));
  const auto truth = random_flags(size_of(shape), density);
  const auto total = reference::where(truth).shape[0];
  const tensor<T> x{shape, {truth.begin(), truth.end()}, form};
  const auto found = idx::nonzero(e, x);
  CHECK(shape_of(found) == integers{total, std::ssize(shape)});
  CHECK_BITS(found, reference::coordinates(shape, truth));
  CHECK(idx::count_nonzero(e, x) == total);
}

SPACE_TEST("nonzero reports in logical order for every layout", "[nonzero]") {
  for (const auto form : every_layout) {
    for (const auto& shape : {integers{1000}, {37, 129}, {5000, 3}, {9, 5, 31, 17}, {1, 70, 1}}) {
      check_nonzero<float>(e, shape, 0.5, form);
      check_nonzero<bool>(e, shape, 0.1, form);
    }
  }
}

SPACE_TEST("nonzero holds at any length and density, on every executor", "[nonzero]") {
  for (const auto& v : variants()) {
    INFO(v.name);
    for (const int64_t size : {0, 1, 63, 64, 65, 4095, 4097, 300'007}) {
      for (const double density : {0.0, 0.001, 0.5, 1.0}) {
        check_nonzero<bool>(v.executor, {size}, density, layout::dense);
      }
      check_nonzero<int16_t>(v.executor, {size}, 0.3, layout::misaligned);
      check_nonzero<double>(v.executor, {size}, 0.3, layout::dense);
    }
    check_nonzero<float>(v.executor, {256, 128, 32}, 0.5, layout::dense);
    check_nonzero<float>(v.executor, {8, 3, 100, 101}, 0.5, layout::channels_last);
  }
  check_nonzero<bool>(e, {20'000'003}, 0.01, layout::dense);
}

SPACE_TEST("each column of nonzero is a contiguous index", "[nonzero]") {
  const tensor<float> x{{2, 3}, {0, 4, 0, 5, 0, 6}};
  const auto found = idx::nonzero(e.relaxed(), x);
  CHECK(strides_of(found) == integers{1, 3});
  CHECK_BITS(found.column(1), {1, 0, 2});
  CHECK_BITS(idx::index(e, x, idx::at(found.column(0), found.column(1))), {4, 5, 6});
}

// Repeats the values, so that both the vector loop and its tail see them.
template <class T>
void check_truth(const list<T>& values, const flags& truth) {
  const auto tiling =
      reference::broadcast(integers{std::ssize(values)}, integers{67, std::ssize(values)});
  const auto x = vector_of<T>(picked(values, tiling));
  for (const auto& v : variants()) {
    INFO(sizeof(T) << "-byte elements, " << v.name);
    CHECK_BITS(idx::nonzero(v.executor, x), reference::where(picked(truth, tiling)).positions);
  }
}

template <class F>
void check_floating_truth() {
  using limits = std::numeric_limits<F>;
  const F tiny = limits::denorm_min();
  check_truth<F>({0, -F{0}, tiny, limits::quiet_NaN(), -limits::infinity()}, {0, 0, 1, 1, 1});
  check_truth<std::complex<F>>({{-F{0}, -F{0}}, {0, tiny}, {-1, 0}}, {0, 1, 1});
}

template <class T>
void check_short_truth() {
  check_truth<T>({T::from_bits(0x8000), T::from_bits(1), T::from_bits(0x7fff)}, {0, 1, 1});
}

SPACE_TEST("NaN, denormals and either complex part are nonzero, and -0 is not", "[nonzero]") {
  check_floating_truth<float>();
  check_floating_truth<double>();
  check_short_truth<idx::half>();
  check_short_truth<idx::bfloat16>();
  check_truth<int8_t>({0, -128, 1}, {0, 1, 1});
  check_truth<uint16_t>({0, 0x8000, 0x100}, {0, 1, 1});
  check_truth<int32_t>({0, std::numeric_limits<int32_t>::min(), 1}, {0, 1, 1});
  check_truth<int64_t>({0, std::numeric_limits<int64_t>::min(), int64_t{1} << 32}, {0, 1, 1});
}

SPACE_TEST("nonzero accepts 0-d, empty and expanded tensors", "[nonzero]") {
  CHECK(shape_of(idx::nonzero(e, tensor<float>{{}, {3}})) == integers{1, 0});
  CHECK(shape_of(idx::nonzero(e, tensor<float>{{}, {0}})) == integers{0, 0});
  CHECK(shape_of(idx::nonzero(e, zeros<float>({4, 0, 2}))) == integers{0, 3});
  CHECK(shape_of(idx::nonzero_static(e, tensor<float>{{}, {3}}, 2)) == integers{2, 0});
  CHECK_BITS(idx::nonzero_static(e, zeros<float>({0}), 2), {-1, -1});
  const auto row = vector_of<float>({0, 1});
  CHECK_BITS(idx::nonzero(e, idx::view<float>{row.data(), {2, 2}, {0, 1}}), {0, 1, 1, 1});
}

SPACE_TEST("fixed-capacity nonzero pads or truncates, and gives the true count", "[nonzero]") {
  const integers shape{300, 171};
  const auto truth = random_flags(size_of(shape), 0.3);
  const tensor<bool> x{shape, truth};
  const auto total = reference::where(truth).shape[0];
  for (const int64_t capacity : {int64_t{0}, int64_t{5}, total - 1, total, total + 9000}) {
    INFO("capacity " << capacity);
    auto expected = reference::coordinates(shape, truth);
    expected.resize(2 * capacity, -1);
    for (const auto form : {layout::dense, layout::transposed, layout::reversed}) {
      const auto out = blank<int64_t>({capacity, 2}, form);
      CHECK(idx::nonzero_into(e, out, x) == total);
      CHECK_BITS(out, expected);
    }
    const auto count = blank<int64_t>({1});
    std::ranges::replace(expected, -1, 77);
    CHECK_BITS(idx::nonzero_static(e, x, capacity, {.fill = 77, .count = count.view()}), expected);
    CHECK_BITS(count, {total});
  }
}

SPACE_TEST("nonzero gives int32 coordinates where they fit", "[nonzero]") {
  const integers shape{70, 5, 191};
  const auto truth = random_flags(size_of(shape), 0.3);
  const tensor<bool> x{shape, truth};
  const auto expected = converted<int32_t>(reference::coordinates(shape, truth));
  for (const auto& v : variants()) CHECK_BITS(idx::nonzero<int32_t>(v.executor, x), expected);
  const auto out = blank<int32_t>({std::ssize(expected) / 3, 3});
  idx::nonzero_static_into(e, out, x);
  CHECK_BITS(out, expected);

  const idx::view<const bool> too_long{x.data(), {(int64_t{1} << 31) + 1}, {0}};
  CHECK_REFUSED(idx::value_error, "nonzero", idx::nonzero<int32_t>(e, too_long));
}

SPACE_TEST("a predicate stands in for a mask", "[nonzero]") {
  const integers shape{211, 97};
  const auto scores = numbers<float>(size_of(shape));
  const above<float> high{0.05F};
  flags truth(scores.size());
  std::ranges::transform(scores, truth.begin(), high);
  const auto expected = reference::coordinates(shape, truth);
  const auto total = std::ssize(expected) / 2;
  for (const auto form : {layout::dense, layout::transposed}) {
    const tensor<float> x{shape, scores, form};
    CHECK_BITS(idx::nonzero(e, x, high), expected);
    CHECK_BITS(idx::nonzero_static(e, x, total, high), expected);
    CHECK(idx::count_nonzero(e, x, high) == total);
  }
}

SPACE_TEST("count_nonzero reduces any set of dims", "[nonzero]") {
  const integers shape{6, 130, 47};
  const auto truth = random_flags(size_of(shape), 0.4);
  const auto ones = filled(integers(truth.size()), reference::where(truth), int64_t{1});
  for (const auto form : {layout::dense, layout::channels_last, layout::reversed}) {
    const tensor<float> x{shape, converted<float>(truth), form};
    for (const auto& dims : {integers{0}, {1}, {-1}, {2, 0}, {1, 2}, {0, 1, 2}}) {
      INFO(name_of(form) << ", dims " << Catch::Detail::stringify(dims));
      auto kept = shape;
      for (const auto dim : dims) kept[(dim + 3) % 3] = 1;
      const auto expected =
          reduced<int64_t>(integers(size_of(kept)), reference::broadcast(kept, shape), ones);
      std::erase(kept, 1);
      const auto counts = idx::count_nonzero(e, x, dims);
      CHECK(shape_of(counts) == kept);
      CHECK_BITS(counts, expected);
      const auto out = blank<int64_t>(kept, form);
      idx::count_nonzero_into(e, out, x, dims, above<float>{0});
      CHECK_BITS(out, expected);
    }
  }
}

SPACE_TEST("count_nonzero handles no dims, empty axes and bad dims", "[nonzero]") {
  const tensor<float> x{{2, 2}, {1, 0, 2, 3}};
  CHECK_BITS(idx::count_nonzero(e, x, integers{}), {3});
  const auto total = blank<int64_t>({});
  idx::count_nonzero_into(e, total, x);
  CHECK_BITS(total, {3});
  CHECK_BITS(idx::count_nonzero(e, zeros<float>({2, 0}), {1}), {0, 0});
  CHECK_REFUSED(idx::shape_error, "count_nonzero", idx::count_nonzero(e, x, {0, -2}));
  CHECK_REFUSED(idx::shape_error, "count_nonzero", idx::count_nonzero(e, x, {2}));
}

}  // namespace test::nonzero
