// The time, for waits that spin. <chrono> is slow to compile.
#pragma once

#include <cstdint>
#include <ctime>

namespace idx::detail {

using nanoseconds = std::int64_t;

inline nanoseconds now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return nanoseconds{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

}  // namespace idx::detail
