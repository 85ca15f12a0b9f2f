// The end of the program, and of the device's context. Each test needs a process of its own, whose
// exit status is part of the result.
#pragma once

#include "device/stream.cuh"
#include "support/gradient.hpp"

namespace test::endings {

SPACE_TEST("the program exits with results alive and work in flight", "[.exit]") {
  const gradient g;
  static idx::status status;
  static const auto index = idx::copy(e, g.index);
  static const auto source = idx::copy(e, g.source);
  static auto x = idx::copy(e, g.table());
  idx::index_add(e, x, 0, index, source);
  CHECK_BITS(x, g.expected);
  for (int i = 0; i < 100; ++i) idx::index_add(e.async(status), x, 0, index, source);
}

SPACE_TEST("a status, results and later calls survive cudaDeviceReset", "[.reset]") {
  static idx::status status;
  static std::vector<idx::array<float, idx::device>> kept;
  for (int life = 0; life < 3; ++life) {
    INFO("life " << life);
    cudaStream_t doomed = nullptr;
    REQUIRE(cudaStreamCreate(&doomed) == cudaSuccess);
    {
      const idx::device on{doomed};
      const gradient g{1, 300'000};
      const auto x = g.table();
      CHECK(g.is_right_on(on));
      CHECK(g.is_right_on(e));
      kept.clear();
      kept.push_back(idx::copy(on, x));
      status.clear();
      idx::index_add(on.async(status), x, 0, indices({life + 3000}), 1);
      REQUIRE(cudaStreamSynchronize(doomed) == cudaSuccess);
    }
    REQUIRE(cudaDeviceReset() == cudaSuccess);
    CHECK(status.message().starts_with("index_add: index " + std::to_string(life + 3000)));
  }
}

}  // namespace test::endings
