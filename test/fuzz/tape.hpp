// Reads choices from a fuzzer's bytes. Past their end every choice is the first, and the plainest.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <span>

#include "reference/addressing.hpp"

namespace test::fuzz {

using reference::integers;
using std::int64_t;

class tape {
 public:
  explicit tape(std::span<const std::uint8_t> bytes) : rest_{bytes} {}

  int64_t below(int64_t limit) {
    int64_t value = 0;
    for (int64_t covered = 1; covered < limit && !rest_.empty(); covered *= 256) {
      value += covered * rest_.front();
      rest_ = rest_.subspan(1);
    }
    return limit > 0 ? value % limit : 0;
  }

  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  bool one_in(int64_t times) { return below(times) == times - 1; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return std::data(choices)[below(std::ssize(choices))];
  }

  // Mostly tiny, or near a size at which an engine changes its ways. Room is rare, so it is used.
  int64_t extent(int64_t most) {
    most = std::max<int64_t>(most, 1);
    switch (below(most > 5000 ? 14 : 8)) {
      case 0:
      case 1:
      case 2:
      case 3:
        return std::min(most, one_of<int64_t>({1, 2, 3, 4, 5, 7, 8, 12, 2, 3, 0}));
      case 4:
        return std::min(most, (int64_t{8} << below(10)) + between(-1, 1));
      case 5:
        return below(most + 1);
      default:
        return std::max<int64_t>(most >> below(6), 1);
    }
  }

  integers order(int64_t size) {
    integers all(size);
    std::iota(all.begin(), all.end(), 0);
    for (int64_t i = 0; i + 1 < size; ++i) std::swap(all[i], all[i + below(size - i)]);
    return all;
  }

  integers shape(int64_t rank, int64_t most_elements) {
    integers extents(rank);
    for (const int64_t d : order(rank)) {
      extents[d] = extent(most_elements);
      most_elements /= std::max<int64_t>(extents[d], 1);
    }
    return extents;
  }

 private:
  std::span<const std::uint8_t> rest_;
};

}  // namespace test::fuzz
