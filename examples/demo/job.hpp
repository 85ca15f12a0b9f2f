// The main job, written once for any executor.
#pragma once

#include <idx/idx.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <utility>

namespace demo {

inline constexpr std::int64_t vocabulary = 65536;
inline constexpr std::int64_t width = 64;

template <class Space>
struct result {
  idx::array<std::int64_t, Space> touched;  // (n, 1): the rows that some token named
  idx::array<float, Space> rows;            // (n, width): their accumulated gradients
  double milliseconds = 0;
};

// Adds each token's gradient to its row of the table, and reads back the rows that were touched.
// The time is the best of several runs, so that it leaves out starting threads and loading kernels.
template <class Executor, class Space = typename Executor::space>
result<Space> accumulate(const Executor& executor, const idx::view<const std::int64_t>& tokens,
                         const idx::view<const float>& gradients) {
  constexpr int runs = 5;
  idx::array<float, Space> table{executor, {vocabulary, width}};
  idx::array<bool, Space> seen{executor, {vocabulary}};
  result<Space> best;
  best.milliseconds = std::numeric_limits<double>::infinity();

  for (int run = 0; run < runs; ++run) {
    idx::index_put(executor, table, idx::at(idx::ellipsis), 0.0F);
    idx::index_put(executor, seen, idx::at(idx::ellipsis), false);
    const auto start = std::chrono::steady_clock::now();

    idx::index_add(executor, table, 0, tokens, gradients);
    idx::index_fill(executor, seen, 0, tokens, true);
    auto touched = idx::nonzero(executor, seen);
    auto rows = idx::index_select(executor, table, 0, touched.column(0));

    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    best = {std::move(touched), std::move(rows), std::min(best.milliseconds, took.count())};
  }
  return best;
}

}  // namespace demo
