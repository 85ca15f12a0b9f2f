#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <exception>

namespace bench {
namespace {

constexpr std::size_t operand_alignment = 512;
constexpr std::size_t copy_bytes = std::size_t{1} << 30;
// Calls are queued for about this long between waits, so that the wait itself is not what is timed.
constexpr double batch_seconds = 0.002;
constexpr double largest_batch = 200;

}  // namespace

harness::harness(space& where, std::size_t arena_bytes)
    : space_(where), arena_(where.reserve(arena_bytes), arena_bytes) {
  const std::size_t bytes = std::min(copy_bytes, arena_bytes / 2);
  std::byte* const low = arena_.data();
  std::byte* const high = low + bytes;
  // Pages that were never written would all be read from one cached page of zeros.
  space_.copy(low, high, bytes);
  for (int trial = 0; trial < 5; ++trial) {
    const double took = seconds([&] { space_.copy(high, low, bytes); });
    copy_bandwidth_ = std::max(copy_bandwidth_, 2 * static_cast<double>(bytes) / took);
  }
}

void harness::run(benchmark::State& state, workload& work) {
  if (!place(work)) return state.SkipWithMessage("skipped: does not fit in memory");
  try {
    if (prepared_ != &work) prepare(work);
    measure(state, work);
  } catch (const std::exception& error) {
    ++failures_;
    state.SkipWithError(std::string("FAILED: ") + error.what());
  }
}

double harness::seconds(const call& work) {
  space_.wait();
  const auto start = std::chrono::steady_clock::now();
  work();
  space_.wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double harness::best_seconds(const call& work) {
  const double once = seconds(work);
  if (once > 25 * batch_seconds) return once;
  const auto calls = static_cast<int>(std::clamp(batch_seconds / once, 1.0, largest_batch));
  double best = once;
  for (int trial = 0; trial < 3; ++trial) {
    const double took = seconds([&] {
      for (int i = 0; i < calls; ++i) work();
    });
    best = std::min(best, took / calls);
  }
  return best;
}

bool harness::place(workload& work) const {
  std::size_t used = 0;
  for (auto& [role, tensor] : work.operands) {
    const std::size_t bytes = tensor.storage_size * tensor.element_bytes;
    if (used + bytes > arena_.size()) return false;
    tensor.storage = arena_.data() + used;
    used += (bytes + operand_alignment - 1) / operand_alignment * operand_alignment;
  }
  return true;
}

void harness::prepare(const workload& work) {
  prepared_ = nullptr;
  std::uint64_t seed = 0;
  for (const auto& [role, tensor] : work.operands) {
    if (tensor.law != "none") space_.fill(tensor, ++seed);
  }
  scratch_ = space_.peak_scratch(work);  // this also loads the kernels and touches the output
  const call loop = space_.bind_plain_loop(work);
  loop_seconds_ = loop ? best_seconds(loop) : 0;
  call_ = space_.bind(work);
  double once = seconds(call_);
  if (once < 10 * batch_seconds) once = seconds(call_);  // the first had to fill idx's cache
  batch_ = static_cast<std::int64_t>(std::clamp(batch_seconds / once, 1.0, largest_batch));
  prepared_ = &work;
}

void harness::measure(benchmark::State& state, const workload& work) {
  while (state.KeepRunningBatch(batch_)) {
    for (std::int64_t i = 0; i < batch_; ++i) call_();
    space_.wait();
  }
  constexpr auto rate = benchmark::Counter::kIsIterationInvariantRate;
  state.counters["bytes_per_second"] = {work.moved_bytes, rate};
  state.counters["share_of_copy"] = {work.moved_bytes / copy_bandwidth_, rate};
  state.counters["scratch_bytes"] = static_cast<double>(scratch_);
  state.counters["loop_us"] = loop_seconds_ * 1e6;
}

}  // namespace bench
