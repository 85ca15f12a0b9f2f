// Assignment through an index, and the shape rules of the writing operations.
#pragma once

#include <algorithm>
#include <limits>

#include "support/access.hpp"
#include "support/space.hpp"

namespace test::writes {

SPACE_TEST("assignment matches a serial loop for every shape and layout", "[writes]") {
  for_assorted_accesses([&](const access_plan& plan, const access& a) {
    const auto old = noise<float>(size_of(plan.shape));
    const auto values = noise<float>(a.size(), 2);
    const tensor<float> x{plan.shape, old, after(plan.form)};
    const tensor<float> source{a.at().shape, values, after(after(plan.form))};
    a.assign(e, x, source);
    CHECK_BITS(x, assigned(old, a.at(), values));

    // Any duplicate may win in relaxed mode, so the duplicates agree.
    const auto agreeing = picked(noise<float>(size_of(plan.shape), 3), a.at());
    source.store(agreeing);
    a.assign(e.relaxed(), x, source);
    CHECK_BITS(x, assigned(old, a.at(), agreeing));

    a.assign(e, x, 2.5);
    CHECK_BITS(x, filled(old, a.at(), 2.5F));
  });
}

SPACE_TEST("25,000 values or rows put into 15 slots give what a serial loop gives", "[writes]") {
  const auto index = random_indices(25'000, 15);
  for (const int64_t width : {1, 3, 64}) {
    const auto at = reference::slices({15, width}, 0, index);
    const auto values = noise<float>(25'000 * width);
    const tensor<float> source{at.shape, values};
    for (const auto& v : variants()) {
      INFO(v.name << ", width " << width);
      const auto x = zeros<float>({15, width}, layout::strided);
      idx::index_put(v.executor, x, idx::at(indices(index)), source);
      CHECK_BITS(x, assigned(list<float>(15 * width), at, values));
    }
  }
}

SPACE_TEST("a relaxed assignment leaves one whole contribution in each element", "[writes]") {
  constexpr int64_t count = 200'000;
  const auto index = random_indices(count, 7);
  list<cdouble> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = cdouble(1, -1) * static_cast<double>(i);
  const auto x = zeros<cdouble>({7}, layout::misaligned);
  idx::index_copy(e.relaxed(), x, 0, indices(index), vector_of<cdouble>(values));
  const auto winners = values_of(x);
  for (int64_t slot = 0; slot < 7; ++slot) {
    CHECK(winners[slot].imag() == -winners[slot].real());
    CHECK(index.at(static_cast<std::size_t>(winners[slot].real())) == slot);
  }
}

SPACE_TEST("index_fill writes a scalar or a 0-d tensor to whole slices", "[writes]") {
  const integers shape{4, 6, 5};
  const auto old = noise<float>(size_of(shape));
  in_both_modes(e, [&](const auto& mode) {
    for (const auto form : every_layout) {
      for (const int dim : {0, 1, 2}) {
        INFO(name_of(form) << ", dim " << dim);
        const tensor<float> x{shape, old, form};
        const auto at = reference::slices(shape, dim, {1, shape[dim] - 1});
        idx::index_fill(mode, x, dim, indices({1, -1, 1}), -3);
        CHECK_BITS(x, filled(old, at, -3.0F));
        idx::index_fill(mode, x, dim - 3, indices({-1, 1}), tensor<float>{{}, {8}});
        CHECK_BITS(x, filled(old, at, 8.0F));
      }
    }
  });
}

SPACE_TEST("scatter reads only the leading corner of its source", "[writes]") {
  const auto x = zeros<float>({3, 3});
  const tensor<int64_t> index{{2, 2}, {2, 0, 1, 1}};
  const tensor<float> source{{3, 4}, iota<float>(12)};
  idx::scatter(e, x, 1, index, source);
  CHECK_BITS(x, {1, 0, 0, 0, 5, 0, 0, 0, 0});
  idx::scatter_add(e, x, 1, index, source);
  CHECK_BITS(x, {2, 0, 0, 0, 14, 0, 0, 0, 0});
}

SPACE_TEST("put pairs index and source in row-major order, whatever their shapes", "[writes]") {
  const auto x = zeros<float>({2, 3}, layout::transposed);
  idx::put(e, x, indices({5, 1, 3, 0}), tensor<float>{{2, 2}, {1, 2, 3, 4}, layout::transposed});
  CHECK_BITS(x, {4, 2, 0, 3, 0, 1});
}

SPACE_TEST("put_along_dim broadcasts its index and its values", "[writes]") {
  const auto x = zeros<float>({2, 3});
  idx::put_along_dim(e, x, tensor<int64_t>{{1, 2}, {2, 0}}, tensor<float>{{2, 1}, {7, 8}}, 1);
  CHECK_BITS(x, {7, 0, 7, 8, 0, 8});
}

SPACE_TEST("writes accept 0-d and empty tensors", "[writes]") {
  const tensor<float> point{{}, {7}};
  const tensor<int64_t> zero{{}, {0}};
  idx::index_add(e, point, 0, zero, tensor<float>{{}, {2}});
  CHECK_BITS(point, {9});
  idx::scatter(e, point, 0, zero, tensor<float>{{}, {4}});
  CHECK_BITS(point, {4});

  const auto x = vector_of<float>({1, 2});
  idx::index_copy(e, x, 0, indices({}), zeros<float>({0}));
  idx::index_fill(e, x, 0, indices({}), 5);
  CHECK_BITS(x, {1, 2});
  idx::index_add(e, zeros<float>({3, 0}), 0, indices({2}), zeros<float>({1, 0}));
  CHECK(memory::healthy());
}

SPACE_TEST("a scalar that an integer destination cannot hold is refused", "[writes][errors]") {
  const auto x = vector_of<uint8_t>({1, 2});
  const auto first = indices({0});
  CHECK_REFUSED(idx::value_error, "index_fill", idx::index_fill(e, x, 0, first, -1));
  CHECK_REFUSED(idx::value_error, "index_put", idx::index_put(e, x, idx::at(first), 256));
  CHECK_REFUSED(idx::value_error, "scatter", idx::scatter(e, x, 0, first, 2.5));
  CHECK_REFUSED(idx::value_error, "put",
                idx::put(e, x, first, std::numeric_limits<double>::quiet_NaN()));
  CHECK_BITS(x, {1, 2});
  idx::index_fill(e, x, 0, first, 255.0);
  CHECK_BITS(x, {255, 2});

  const auto wide = vector_of<int64_t>({0});
  CHECK_REFUSED(idx::value_error, "put", idx::put(e, wide, first, 0x1p63));
  CHECK_REFUSED(idx::value_error, "put", idx::put(e, wide, first, uint64_t{1} << 63U));
  idx::put(e, wide, first, 9'007'199'254'740'993);
  CHECK_BITS(wide, {9'007'199'254'740'993});
}

SPACE_TEST("the unique promise changes no result", "[writes][unique]") {
  for (const int64_t width : {1, 3, 64}) {
    const integers shape{9001, width};
    auto index = permutation(9001);
    index.resize(7000);
    index[17] = -1;
    const auto at = reference::slices(shape, 0, index);
    const auto old = numbers<float>(size_of(shape));
    const auto values = numbers<float>(size_of(at.shape), flavour::rough, 2);
    const tensor<float> source{at.shape, values};
    in_both_modes(e.unique().bounds(idx::bounds::pad), [&](const auto& mode) {
      const tensor<float> x{shape, old};
      idx::index_add(mode, x, 0, indices(index), source);
      CHECK_BITS(x, reduced<float>(old, at, values));
      idx::copy_into(e, x, tensor<float>{shape, old});
      idx::index_reduce(mode, x, 0, indices(index), source, idx::mean);
      CHECK_BITS(x, reduced<float>(old, at, values, {operation::mean}));
      idx::index_copy(mode, x, 0, indices(index), source);
      CHECK_BITS(x, assigned(old, at, values));
    });
  }
}

SPACE_TEST("a broken unique promise harms only the repeated element", "[writes][unique]") {
  const auto x = vector_of<float>({1, 2, 3, 4});
  idx::index_add(e.unique(), x, 0, indices({0, 3, 2, 3}), vector_of<float>({10, 20, 30, 40}));
  auto values = values_of(x);
  values.pop_back();
  CHECK(values == list<float>{11, 2, 33});
}

}  // namespace test::writes
