// What a test's memory resource has handed out, and how much more it will.
#pragma once

#include <algorithm>
#include <cstdint>
#include <new>

namespace test {

struct ledger {
  std::int64_t allowed = -1;       // allocations before a failure; negative for no limit
  std::size_t largest = SIZE_MAX;  // any larger block is refused
  std::int64_t allocations = 0;
  std::size_t held = 0;
  std::size_t peak = 0;

  void take(std::size_t size) {
    if (allowed-- == 0 || size > largest) throw std::bad_alloc{};
    ++allocations;
    held += size;
    peak = std::max(peak, held);
  }
  void give_back(std::size_t size) { held -= size; }
};

}  // namespace test
