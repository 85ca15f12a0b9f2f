// Many threads, streams and replays that share an executor, the cache and a grouping.
#pragma once

#include <algorithm>
#include <string>
#include <thread>
#include <vector>

#include "device/stream.cuh"
#include "support/gradient.hpp"

namespace test::crowds {

STREAM_TEST("threads and streams share an executor, the cache and a grouping", "[streams][large]") {
  constexpr int threads = 8;
  constexpr int streams_each = 10;  // more in all than there are stations
  const gradient g{4, 40'000};
  const idx::grouping prepared{gpu, g.index, 3000};
  const auto start = g.table();
  const auto bad = indices({0, 3000});
  const std::vector<stream> queues(threads * streams_each);
  std::vector<std::string> problems(threads);
  const auto work = [&](int thread) {
    idx::status own;
    std::vector<idx::array<float, idx::device>> tables;
    for (int s = 0; s < streams_each; ++s) {
      const auto e = idx::device{queues[(thread * streams_each) + s].get()}.async(own);
      idx::index_add(e, tables.emplace_back(idx::copy(e, start)), 0, prepared, g.source);
      idx::index_fill(e, tables.back(), 0, bad, 1);
      idx::index_add(e, tables.emplace_back(idx::copy(e, start)), 0, g.index, g.source);
      idx::index_add(gpu, tables.emplace_back(idx::copy(gpu, start)), 0, prepared, g.source);
    }
    if (thread == 0) idx::release_cache(gpu);
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const std::string wrong = mismatch(tables[i], g.expected);
      if (!wrong.empty()) problems[thread] += "table " + std::to_string(i) + ": " + wrong + "\n";
    }
    if (!own.message().starts_with("index_fill: index 3000 at position 1"))
      problems[thread] += "status: " + own.message();
  };
  {
    std::vector<std::jthread> callers;
    callers.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) callers.emplace_back(work, thread);
  }
  for (const auto& problem : problems) CHECK(problem == "");
}

STREAM_TEST("a graph replays 1,000 times over changing indices, one of them bad",
            "[graphs][large]") {
  constexpr int64_t count = 5000;
  constexpr int bad_replay = 617;
  const gradient g{3, count};
  const auto x = g.table();
  const graph step{queue, [&] { idx::index_add(gpu.async(status), x, 0, g.index, g.source); }};
  auto rows = g.rows;
  auto expected = g.old;
  dice random{1};
  for (int replay = 0; replay < 1000; ++replay) {
    std::ranges::rotate(rows, rows.begin() + random.below(count));
    rows[random.below(count)] = random.below(3000);
    auto given = rows;
    if (replay == bad_replay) {
      given[4321] = -1;
    } else {
      expected = reduced<float>(expected, reference::slices(g.shape, 0, rows), g.values);
    }
    g.index.store(given);
    step.replay();
    REQUIRE(status.ok() == (replay < bad_replay));
  }
  CHECK(status.message() ==
        "index_add: index -1 at position 4321 is out of range for axis 0 of size 3000");
  CHECK_BITS(x, expected);
}

}  // namespace test::crowds
