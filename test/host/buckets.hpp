// Elements that the host deals into buckets, and sums that it keeps in pairs or in a register.
#pragma once

#include "host/strategies.hpp"

namespace test::buckets {

using strategies::check_writes;

// Just past where two threads deal, with a last bucket that is not full.
constexpr int64_t dealt_count = (1 << 20) + 77;
constexpr int64_t dealt_slots = (1 << 19) + 4099;

TEST_CASE("many buckets take turns with a few cells", "[strategies][large]") {
  for (const auto kind : {spread::uniform, spread::zipf, spread::hot, spread::padded}) {
    check_writes({dealt_slots}, 0, random_indices(dealt_count, dealt_slots, kind));
  }
  check_writes({dealt_slots}, 0, random_indices(dealt_count, dealt_slots), layout::strided);
}

TEMPLATE_TEST_CASE("a bucket carries elements of each size", "[strategies]", uint8_t, idx::half,
                   float) {
  const auto rows = random_indices(dealt_count, dealt_slots, spread::zipf);
  const auto old = numbers<TestType>(dealt_slots);
  const auto values = numbers<TestType>(dealt_count, flavour::rough, 2);
  const auto sums = reduced<TestType>(old, flat(rows), values);
  const auto index = indices(rows);
  const auto source = vector_of<TestType>(values);
  for (const int threads : {2, 5}) {
    idx::thread_pool pool{threads};
    const auto x = vector_of<TestType>(old);
    idx::index_add(idx::host{pool}, x, 0, index, source);
    CHECK_BITS(x, sums);
    x.store(old);
    idx::index_copy(idx::host{pool}, x, 0, index, source);
    CHECK_BITS(x, assigned(old, flat(rows), values));
  }
}

TEST_CASE("a pile may be empty, or end with its chunk", "[strategies]") {
  idx::thread_pool pool{4};
  constexpr int64_t slots = 1 << 16;
  const auto old = numbers<float>(slots);
  const auto values = numbers<float>(40'000, flavour::rough, 2);
  auto rows = random_indices(40'000, slots / 2);
  for (int64_t length = 0; length < 70; ++length) {
    std::fill_n(rows.begin() + 10'000, length, slots - 1);
    const auto x = vector_of<float>(old);
    idx::index_add(idx::detail::forced(idx::host{pool}, route::owned), x, 0, indices(rows),
                   vector_of<float>(values));
    CHECK_BITS(x, reduced<float>(old, flat(rows), values));
  }
}

TEST_CASE("sums in pairs keep their runs from block to block, and batch to batch", "[strategies]") {
  for (const int64_t slots : {2, 15, 170, 1365, 1366}) {
    check_writes({slots}, 0, random_indices(400'003, slots));
  }
  const integers shape{9, 21};
  const integers index_shape{9, 6001};
  const auto raw = random_indices(size_of(index_shape), shape[1]);
  integers slots = raw;
  for (int64_t i = 0; i < std::ssize(slots); ++i) slots[i] += i / index_shape[1] * shape[1];
  for (const auto kind : {flavour::rough, flavour::special}) {
    const auto old = numbers<float>(size_of(shape), kind);
    const auto values = numbers<float>(std::ssize(raw), kind, 2);
    for (const auto& v : variants()) {
      INFO(v.name);
      const tensor<float> x{shape, old};
      idx::scatter_add(v.executor, x, 1, tensor<int64_t>{index_shape, raw},
                       tensor<float>{index_shape, values});
      CHECK_BITS(x, reduced<float>(old, flat(slots), values));
    }
  }
}

TEMPLATE_TEST_CASE("a hot slot keeps its runs among the others", "[strategies]", float, double) {
  constexpr int64_t slots = 3000;
  // The hot slot moves, and the others include a warm one whose own runs fill up.
  auto rows = random_indices(150'001, slots, spread::hot);
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (i % 11 == 0) rows[i] = 7;
    if (i / 20'000 % 2 == 1) rows[i] = slots - 1 - rows[i];
  }
  for (const auto kind : {flavour::rough, flavour::special}) {
    const auto old = numbers<TestType>(slots, kind);
    const auto values = numbers<TestType>(std::ssize(rows), kind, 2);
    for (const auto& v : variants()) {
      INFO(v.name);
      const auto x = vector_of<TestType>(old);
      idx::index_add(v.executor, x, 0, indices(rows), vector_of<TestType>(values));
      CHECK_BITS(x, reduced<TestType>(old, flat(rows), values));
    }
  }
}

TEST_CASE("a hot slot may be a bad index, or stand beside one", "[strategies][errors]") {
  const auto old = numbers<float>(300);
  const auto x = vector_of<float>(old);
  const auto values = vector_of<float>(numbers<float>(20'000));
  auto rows = random_indices(20'000, 300, spread::hot);
  rows[700] = 300;
  CHECK_THROWS_AS(idx::index_add(idx::host{}, x, 0, indices(rows), values), idx::index_error);
  rows[700] = 0;
  std::ranges::replace(rows, 100, int64_t{1} << 40);
  CHECK_THROWS_AS(idx::index_add(idx::host{}, x, 0, indices(rows), values), idx::index_error);
  CHECK_BITS(x, old);
}

}  // namespace test::buckets
