// The digests on a GPU whose multiprocessors another stream keeps taking.
#pragma once

#include <thread>

#include "both/digests.hpp"
#include "device/stream.cuh"

namespace test::busy {

// Blocks of very different lengths, so that others find room now here and now there.
__global__ void dawdle() {
  const long long start = clock64();
  while (clock64() - start < 2000 << blockIdx.x % 8) {
  }
}

STREAM_TEST("the digests hold while another stream keeps the GPU busy", "[digests][large]") {
  const stream other;
  const std::jthread rival{[&](const std::stop_token& done) {
    while (!done.stop_requested()) {
      for (int i = 0; i < 8; ++i) dawdle<<<1000, 256, 16'384, other.get()>>>();
      cudaStreamSynchronize(other.get());
    }
  }};
  check_digests(gpu);
}

}  // namespace test::busy
