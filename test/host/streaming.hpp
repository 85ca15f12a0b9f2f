// Results so large that the host writes them past the caches.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "support/space.hpp"

namespace test::streaming {

constexpr int64_t least_words = idx::detail::host::least_streamed_result / 4 + 1000;

inline idx::array<uint32_t, idx::host> numbered(int64_t height, int64_t width) {
  idx::array<uint32_t, idx::host> x{{height, width}};
  std::iota(x.begin(), x.end(), 1U);
  return x;
}

TEST_CASE("a copy that no cache holds is written past the caches", "[strategies]") {
  constexpr int64_t width = 3001;
  constexpr int64_t height = 2201;
  const auto x = numbered(height, width);
  for (const auto& v : variants()) {
    for (const auto& dims : {idx::dims{}, {0}, {1}, {0, 1}}) {
      const auto is_flipped = [&](int64_t dim) { return std::ranges::count(dims, dim) > 0; };
      const auto flipped = idx::flip(v.executor, x, dims);
      int64_t wrong = 0;
      for (int64_t i = 0; i < height; ++i) {
        const uint32_t* row = x.data() + (is_flipped(0) ? height - 1 - i : i) * width;
        for (int64_t j = 0, backwards = is_flipped(1); j < width; ++j) {
          wrong += flipped.data()[i * width + j] != row[backwards ? width - 1 - j : j];
        }
      }
      INFO(v.name << ", " << dims.size() << " dims");
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE("a large gather fills its rows at any width and alignment, and no more", "[strategies]") {
  constexpr int64_t slots = 301;
  for (const int64_t width : {1, 3, 15, 16, 25, 129, 5003}) {
    const auto x = numbered(slots, width);
    const int64_t count = least_words / width + 1;
    auto rows = random_indices(count, slots);
    rows[count / 2] = slots;  // whose block takes the usual way
    std::vector<uint32_t> expected(count * width + 2);
    for (int64_t i = 0; i < count; ++i) {
      if (rows[i] < slots) std::copy_n(x.data() + rows[i] * width, width, &expected[1 + i * width]);
    }
    const auto index = indices(rows);
    for (const auto& v : variants()) {
      INFO(v.name << ", width " << width);
      std::vector<uint32_t> out(expected.size());
      idx::index_select_into(v.executor.bounds(idx::bounds::skip),
                             idx::view<uint32_t>{&out[1], {count, width}}, x, 0, index);
      CHECK(std::ranges::equal(out, expected));
    }
  }
}

TEST_CASE("a large gather streams each stretch of an inner axis", "[strategies]") {
  for (const int64_t width : {1, 17}) {
    const integers shape{least_words / (700 * width) + 1, 90, width};
    const auto values = noise<float>(size_of(shape));
    const auto rows = random_indices(700, shape[1]);
    CHECK_BITS(idx::index_select(idx::host{}, tensor<float>{shape, values}, 1, indices(rows)),
               picked(values, reference::slices(shape, 1, rows)));
  }
}

TEST_CASE("the last of the rows that are streamed to one place stays", "[strategies]") {
  for (const int64_t width : {16, 48, 1024, 32'768}) {
    const int64_t slots = 2 * least_words / width + 1;
    const auto source = numbered(slots / 2 + 1, width);
    const auto rows = random_indices(slots / 2 + 1, slots, spread::zipf);
    std::vector<uint32_t> expected(slots * width);
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      std::copy_n(source.data() + i * width, width, &expected[rows[i] * width]);
    }
    const auto index = indices(rows);
    idx::array<uint32_t, idx::host> x{{slots, width}};
    for (const auto& v : variants()) {
      INFO(v.name << ", width " << width);
      std::fill(x.begin(), x.end(), 0);
      idx::index_copy(v.executor, x, 0, index, source);
      CHECK(std::equal(expected.begin(), expected.end(), x.data()));
    }
  }
}

}  // namespace test::streaming
