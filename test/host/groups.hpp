// What only the host can show of groupings and fused reductions: their memory, their use by
// threads, and cases that would cost too much to compile for a GPU.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <thread>

#include "both/gather_reduce.hpp"
#include "both/grouping.hpp"
#include "support/exponentials.hpp"
#include "support/gradient.hpp"
#include "support/guarded_resource.hpp"

namespace test::host_groups {

TEST_CASE("a grouping takes 8 bytes an index and 4 a group, and rebuild none", "[costs]") {
  guarded_resource resource;
  const auto e = idx::host{}.memory(resource);
  idx::grouping g{e, indices(random_indices(200'000, 50'000)), 50'000};
  CHECK(resource.account.peak <= 8 * 200'000 + 4 * 50'000 + 64);
  g.rebuild(e, indices(random_indices(200'000, 50'000, spread::zipf)));
  CHECK(resource.account.allocations == 1);
}

TEST_CASE("many lanes rebuild a grouping by buckets, and allocate nothing", "[strategies]") {
  idx::thread_pool pool{7};
  guarded_resource resource;
  const auto e = idx::host{pool}.memory(resource).bounds(idx::bounds::pad);
  for (const int64_t groups : {1, 256, 257, 70'001}) {
    idx::grouping g{e, indices(integers(50'003, 0)), groups};
    const auto allocations = resource.account.allocations;
    for (const auto kind : every_spread) {
      INFO(name_of(kind) << ", " << groups << " groups");
      const auto index = random_indices(50'003, groups, kind);
      g.rebuild(e, indices(index));
      groupings::check_holds(g, index, groups);
      CHECK_BITS(idx::take(idx::host{}, indices(iota<int64_t>(groups)), g, {.fill = -1}), index);
    }
    CHECK(resource.account.allocations == allocations);
  }
}

TEST_CASE("the scratch of gather_reduce does not grow with edges times width", "[costs]") {
  constexpr int64_t count = 60'000;
  const auto sources = indices(random_indices(count, 4));
  const auto targets = indices(random_indices(count, 4, spread::hot));
  const auto weights = zeros<float>({count});
  for (const int64_t width : {16, 4096}) {
    guarded_resource resource;
    idx::gather_reduce(idx::host{}.memory(resource), zeros<float>({4, width}),
                       zeros<float>({4, width}), idx::edges{sources, targets, weights}, idx::sum);
    CHECK(resource.account.peak <= 25 * count);
  }
}

TEST_CASE("rows from a table beyond the caches, or in any registers, have the same bits",
          "[gather_reduce]") {
  for (const int64_t width : {16, 33, 50, 80, 96, 100, 128}) {
    const integers from{width == 128 ? 33'000 : 50, width};
    const integers to{2000, width};
    const auto targets = random_indices(30'000, to[0], spread::zipf);
    const auto sources = random_indices(30'000, from[0]);
    const auto rows = numbers<float>(size_of(from));
    const auto expected =
        reduced<float>(list<float>(size_of(to), 7), reference::slices(to, 0, targets),
                       picked(rows, reference::slices(from, 0, sources)), {.include_self = false});
    const tensor<float> x{from, rows};
    for (const auto& v : variants()) {
      INFO("width " << width << ", " << v.name);
      const auto out = blank<float>(to, layout::padded);
      idx::gather_reduce_into(v.executor, out, x, idx::edges{sources, targets}, idx::sum,
                              {.fill = 7});
      CHECK_BITS(out, expected);
    }
  }
}

TEST_CASE("a large sum from a table in cache is written past the caches", "[gather_reduce]") {
  for (const int64_t width : {53, 64}) {
    const integers from{50, width};
    const integers to{20'000, width};
    const auto targets = random_indices(30'000, to[0], spread::zipf);
    const auto sources = random_indices(30'000, from[0]);
    const auto rows = numbers<float>(size_of(from));
    const auto expected =
        reduced<float>(list<float>(size_of(to), 7), reference::slices(to, 0, targets),
                       picked(rows, reference::slices(from, 0, sources)), {.include_self = false});
    const tensor<float> x{from, rows};
    for (const auto& v : variants()) {
      INFO("width " << width << ", " << v.name);
      CHECK_BITS(idx::gather_reduce(v.executor, x, idx::edges{sources, targets}, idx::sum,
                                    {.rows = to[0], .fill = 7}),
                 expected);
    }
  }
}

TEST_CASE("a large weighted mean is streamed into a misaligned output", "[gather_reduce]") {
  const integers from{50, 53};
  const integers to{20'000, 53};
  const auto targets = random_indices(30'000, to[0], spread::zipf);
  const auto sources = random_indices(30'000, from[0]);
  const auto rows = numbers<float>(size_of(from));
  const auto weights = numbers<float>(30'000, flavour::rough, 2);
  const auto expected =
      reduced<float>(list<float>(size_of(to), 7), reference::slices(to, 0, targets),
                     gathering::messages(rows, from, sources, weights), {operation::mean, false});
  const tensor<float> x{from, rows};
  for (const auto& v : variants()) {
    INFO(v.name);
    const auto out = blank<float>(to, layout::misaligned);
    idx::gather_reduce_into(v.executor, out, x, idx::edges{sources, targets, weights}, idx::mean,
                            {.fill = 7});
    CHECK_BITS(out, expected);
  }
}

TEST_CASE("a stream of lines writes its own bytes, from any start and to any end", "[strategies]") {
  namespace host = idx::detail::host;
  for (const int64_t start : {0, 1, 20, 63}) {
    for (const int64_t piece : {4, 64, 100, 512}) {
      for (const int64_t pieces : {0, 1, 2, 16, 128, 301}) {
        alignas(64) static uint8_t memory[160'000];
        std::ranges::fill(memory, 0);
        list<uint8_t> expected(sizeof memory);
        host::line_stream stream{reinterpret_cast<std::byte*>(memory + start)};
        for (int64_t i = 0; i < pieces; ++i) {
          uint8_t* const bytes = expected.data() + start + i * piece;
          std::iota(bytes, bytes + piece, static_cast<uint8_t>(i + 1));
          std::memcpy(stream.room(), bytes, static_cast<std::size_t>(piece));
          stream.append(host::isa_tag<host::isa::baseline>{}, piece);
        }
        stream.finish();
        INFO(pieces << " pieces of " << piece << " from " << start);
        CHECK(std::ranges::equal(memory, expected));
      }
    }
  }
}

TEST_CASE("many threads share one executor, one status and one grouping", "[threads]") {
  const gradient g{8, 20'000};
  idx::thread_pool pool{3};
  idx::status status;
  const auto e = idx::host{pool}.report(status);
  const auto each = indices(iota<int64_t>(std::ssize(g.rows)));
  const idx::grouping shared{e, idx::edges{each, g.index}, 3000, std::ssize(g.rows)};
  const auto sums =
      reduced<float>(list<float>(g.old.size()), g.at, g.values, {.include_self = false});
  const auto shares = values_of(idx::group_softmax(e, g.source, 0, {g.index, 3000}));
  const auto stray = indices({0, 3000});
  const auto is_right = [&](int turn) {
    const auto x = g.table();
    switch (turn % 5) {
      case 0:
        idx::index_add(e, x, 0, shared, g.source);
        return mismatch(x, g.expected).empty();
      case 1:
        idx::gather_reduce(e, x, g.source, shared, idx::sum);
        return mismatch(x, g.expected).empty();
      case 2:
        return mismatch(idx::segment_reduce(e, g.source, 0, shared, idx::sum), sums).empty();
      case 3:
        return mismatch(idx::group_softmax(e, g.source, 0, shared), shares).empty();
      default:
        idx::index_fill(e, x, 0, stray, 9);
        return !status.ok() && mismatch(x, g.old).empty();
    }
  };
  std::atomic<int> right{0};
  std::vector<std::jthread> callers;
  for (int first = 0; first < 12; ++first) {
    callers.emplace_back([&, first] {
      for (int turn = first; turn < first + 10; ++turn) right += is_right(turn) ? 1 : 0;
    });
  }
  callers.clear();
  CHECK(right == 120);
  CHECK(status.message() ==
        "index_fill: index 3000 at position 1 is out of range for axis 0 of size 3000");
}

TEST_CASE("an empty segment's default follows the element type", "[segments]") {
  const auto lengths = indices({0, 2});
  const auto by = idx::by_lengths(lengths);
  const auto x = vector_of<int64_t>({-3, 4});
  CHECK_BITS(idx::segment_reduce(idx::host{}, x, 0, by, idx::prod), {1, -12});
  CHECK_BITS(idx::segment_reduce(idx::host{}, x, 0, by, idx::amax), {INT64_MIN, 4});
  CHECK_BITS(idx::segment_reduce(idx::host{}, x, 0, by, idx::amin), {INT64_MAX, -3});
}

}  // namespace test::host_groups
