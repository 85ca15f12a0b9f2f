// The total, and the running totals, of a list of counts. Each block takes one span of it.
#pragma once

#include "../counts.hpp"
#include "scan.cuh"

namespace idx::detail::gpu {

struct totals_kernel {
  static constexpr int threads = 256;
  counts_job job;
  int64_t span;
  int64_t* starts;
  count_targets publish;
  gate report;
  bool running;  // the second launch, which knows the totals before each span

  __device__ void operator()() const {
    const auto join = [&](int64_t a, int64_t b) { return job.join(a, b); };
    const int64_t end = lesser((block() + 1) * span, job.size);
    int64_t total = 0;
    if (running) {
      int64_t before = starts[block()];
      for (int64_t i = block() * span + thread(); i - thread() < end; i += threads) {
        const int64_t own = i < end ? job.term(i, report) : 0;
        const int64_t earlier = block_prefix<threads>(own, total, join);
        if (i < end) job.ends[i] = join(before, join(earlier, own));
        before = join(before, total);
        __syncthreads();
      }
      return;
    }
    int64_t own = 0;
#pragma unroll 4
    for (int64_t i = block() * span + thread(); i < end; i += threads)
      own = join(own, job.term(i, report));
    block_prefix<threads>(own, total, join);
    scan_blocks<threads>(report, total, starts, publish, join);
  }
};

template <device_call C>
void run_counts(C& c, const counts_job& job, int64_t* count) {
  constexpr int threads = totals_kernel::threads;
  const int64_t span = round_up(greater(divide_up(job.size, c.full_grid(threads)), 1), threads);
  const int64_t blocks = greater(divide_up(job.size, span), 1);
  totals_kernel body{
      job,           span, c.template scratch<int64_t>(blocks), {{count, c.mailbox(), nullptr}},
      c.open_gate(), false};
  c.launch(body, blocks);
  body.running = true;
  if (job.ends != nullptr) c.launch(body, blocks);
}

}  // namespace idx::detail::gpu
