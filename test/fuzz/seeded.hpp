// The fuzzer's check, on bytes from the project's generator.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <map>

#include "fuzz/call.hpp"

namespace test::fuzz {

inline void try_seeds(std::uint64_t first, std::uint64_t last) {
  std::map<std::string, int> successes;
  int refusals = 0;
  for (std::uint64_t seed = first; seed < last; ++seed) {
    std::array<std::uint8_t, 256> input{};
    fill_bytes(input.data(), input.size(), seed);
    try {
      const report done = try_call(input);
      ++(done.was_refused ? refusals : successes[done.operation]);
    } catch (const std::exception& error) {
      FAIL("seed " << seed << ": " << error.what());
    }
  }
  CHECK(successes.size() == 22);  // every operation that the bytes can name
  CHECK(refusals > 0);
}

TEST_CASE("random calls do what the reference does", "[fuzz]") { try_seeds(0, 4000); }

TEST_CASE("many more random calls do what the reference does", "[fuzz][.stress]") {
  try_seeds(4000, 200'000);
}

}  // namespace test::fuzz
