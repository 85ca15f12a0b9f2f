#pragma once

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "space.hpp"
#include "workload.hpp"

namespace bench {

// Lays out, fills and times one workload after another in a single block of memory.
class harness {
 public:
  harness(space& where, std::size_t arena_bytes);

  void run(benchmark::State& state, workload& work);

  // Bytes read plus bytes written, per second.
  double copy_bandwidth() const { return copy_bandwidth_; }
  int failures() const { return failures_; }

 private:
  double seconds(const call& work);
  double best_seconds(const call& work);
  bool place(workload& work) const;
  void prepare(const workload& work);
  void measure(benchmark::State& state, const workload& work);

  space& space_;
  std::span<std::byte> arena_;
  double copy_bandwidth_ = 0;
  int failures_ = 0;

  // Google Benchmark enters a case several times while it settles on a count; these are kept.
  const workload* prepared_ = nullptr;
  call call_;
  std::size_t scratch_ = 0;
  std::int64_t batch_ = 1;
  double loop_seconds_ = 0;  // or 0 if there is no plain loop
};

}  // namespace bench
