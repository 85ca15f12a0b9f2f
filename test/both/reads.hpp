// index_select, gather, take and take_along_dim.
#pragma once

#include <array>

#include "support/access.hpp"
#include "support/space.hpp"

namespace test::reads {

SPACE_TEST("reads match the reference for every shape and layout", "[reads]") {
  for_assorted_accesses([&](const access_plan& plan, const access& a) {
    const auto values = noise<float>(size_of(plan.shape));
    const tensor<float> x{plan.shape, values, after(plan.form)};
    in_both_modes(e, [&](const auto& mode) {
      CHECK_PICKED(a.read(mode, x), values, a.at());
      const auto out = blank<float>(a.at().shape, after(after(plan.form)));
      a.read_into(mode, out, x);
      CHECK_BITS(out, picked(values, a.at()));
    });
  });
}

SPACE_TEST("large reads are the same on every executor", "[reads]") {
  const std::vector<access_plan> plans{
      {{100'003}, 0, 500'001}, {{5000, 3}, 0, 70'001}, {{900, 128}, 0, 9001}, {{700, 300}, 1, 301}};
  for (const auto kind : {family::index_select, family::gather}) {
    for (const auto& plan : plans) {
      const access a{kind, plan};
      const auto values = noise<float>(size_of(plan.shape));
      const auto expected = picked(values, a.at());
      const tensor<float> x{plan.shape, values};
      for (const auto& v : variants()) {
        INFO(describe(kind, plan) << ", " << v.name);
        CHECK_BITS(a.read(v.executor, x), expected);
      }
    }
  }
}

template <std::size_t Size>
struct opaque {
  std::array<uint8_t, Size> bytes;
};

template <class T>
void check_movement(const space& e) {
  for (const auto form : {layout::dense, layout::misaligned, layout::strided}) {
    for (const int64_t width : {1, 3, 16, 77}) {
      INFO(sizeof(T) << "-byte elements, " << name_of(form) << ", width " << width);
      const integers shape{200, width};
      const auto index = random_indices(517, 200);
      const auto at = reference::slices(shape, 0, index);
      const auto values = noise<T>(size_of(shape));
      const auto source = noise<T>(size_of(at.shape), 2);
      const tensor<T> x{shape, values, form};
      for (const auto& v : variants()) {
        INFO(v.name);
        CHECK_PICKED(idx::index_select(v.executor, x, 0, indices(index)), values, at);
        CHECK_PICKED(idx::flip(v.executor, x, {0, 1}), values, reference::flipped(shape, {0, 1}));
      }
      idx::index_copy(e, x, 0, indices(index), tensor<T>{at.shape, source, form});
      CHECK_BITS(x, assigned(values, at, source));
    }
  }
}

SPACE_TEST("elements of any size move bit for bit", "[reads][writes]") {
  check_movement<uint8_t>(e);
  check_movement<idx::half>(e);
  check_movement<double>(e);
  check_movement<cfloat>(e);
  check_movement<cdouble>(e);
  check_movement<opaque<3>>(e);
  check_movement<opaque<40>>(e);
}

template <class Index>
void check_index_type(const space& e) {
  INFO(sizeof(Index) << "-byte index, signed " << std::is_signed_v<Index>);
  const int64_t slots = std::same_as<Index, int8_t> ? 128 : 256;
  const auto index = random_indices(5001, slots);
  const auto values = numbers<float>(slots);
  const auto source = numbers<float>(5001);
  for (const auto form : {layout::dense, layout::misaligned, layout::reversed}) {
    const auto narrow = vector_of<Index>(converted<Index>(index), form);
    for (const auto& v : variants()) {
      CHECK_PICKED(idx::take(v.executor, vector_of<float>(values), narrow), values, flat(index));
    }
    const auto x = vector_of<float>(values);
    idx::index_add(e, x, 0, narrow, vector_of<float>(source));
    CHECK_BITS(x, reduced<float>(values, flat(index), source));
  }
}

SPACE_TEST("any integer type is an index", "[reads][writes]") {
  check_index_type<int8_t>(e);
  check_index_type<uint8_t>(e);
  check_index_type<int16_t>(e);
  check_index_type<uint16_t>(e);
  check_index_type<int32_t>(e);
  check_index_type<uint32_t>(e);
  check_index_type<uint64_t>(e);
}

SPACE_TEST("gather takes an index that is smaller than its input", "[reads]") {
  const tensor<float> x{{3, 4}, iota<float>(12)};
  const auto y = idx::gather(e, x, -1, tensor<int64_t>{{2, 2}, {3, 0, 1, 1}});
  CHECK(shape_of(y) == integers{2, 2});
  CHECK_BITS(y, {3, 0, 5, 5});
}

SPACE_TEST("take_along_dim broadcasts outside its dim, and flattens without one", "[reads]") {
  const tensor<float> x{{2, 3}, iota<float>(6), layout::transposed};
  CHECK_BITS(idx::take_along_dim(e, x, tensor<int64_t>{{1, 2}, {2, 0}}, 1), {2, 0, 5, 3});
  const tensor<float> row{{1, 3}, {7, 8, 9}};
  CHECK_BITS(idx::take_along_dim(e, row, tensor<int64_t>{{2, 1}, {2, 0}}, 1), {9, 7});
  CHECK_BITS(idx::take_along_dim(e, x, indices({4, 1})), {4, 1});
}

SPACE_TEST("expanded inputs and indices are read in place", "[reads]") {
  const auto row = vector_of<float>({1, 2, 3});
  const idx::view<const float> expanded{row.data(), {4, 3}, {0, 1}};
  CHECK_BITS(idx::index_select(e, expanded, 0, indices({3, 0})), {1, 2, 3, 1, 2, 3});
  CHECK_BITS(idx::take(e, expanded, indices({11, 4})), {3, 2});

  const auto values = noise<float>(20 * 77);
  const auto rows = random_indices(50, 20);
  const auto index = indices(rows);
  CHECK_PICKED(idx::gather(e, tensor<float>{{20, 77}, values}, 0,
                           idx::view<const int64_t>{index.data(), {50, 77}, {1, 0}}),
               values, reference::slices({20, 77}, 0, rows));
}

SPACE_TEST("reads accept 0-d and empty tensors", "[reads]") {
  const tensor<float> point{{}, {7}};
  const tensor<int64_t> zero{{}, {0}};
  const tensor<float> x{{3, 2}, iota<float>(6)};
  CHECK_PICKED(idx::index_select(e, point, 0, zero), {7}, {{}, {0}});
  CHECK_PICKED(idx::gather(e, point, 0, zero), {7}, {{}, {0}});
  CHECK_PICKED(idx::take(e, x, tensor<int64_t>{{}, {5}}), iota<float>(6), {{}, {5}});
  CHECK_PICKED(idx::index_select(e, x, 0, zero), iota<float>(6), {{1, 2}, {0, 1}});
  CHECK(shape_of(idx::index_select(e, x, 0, indices({}))) == integers{0, 2});
  CHECK(shape_of(idx::index_select(e, zeros<float>({3, 0}), 0, indices({2}))) == integers{1, 0});
  CHECK(shape_of(idx::take(e, zeros<float>({0}), zeros<int64_t>({0, 4}))) == integers{0, 4});
  CHECK(memory::healthy());
}

}  // namespace test::reads
