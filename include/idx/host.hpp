// The host space: its executor, and through it the engines that run on the CPU.
#pragma once

#include "detail/host/assign.hpp"
#include "detail/host/copy.hpp"
#include "detail/host/counts.hpp"
#include "detail/host/emit.hpp"
#include "detail/host/gather.hpp"
#include "detail/host/mark.hpp"
#include "detail/host/plain_copy.hpp"
#include "detail/host/reduce.hpp"
#include "detail/host/softmax.hpp"
#include "thread_pool.hpp"

namespace idx {

/// Runs calls on the CPU; each returns when its work is done. See `idx::host`.
template <class Mode>
class basic_host : public detail::executor_base<basic_host<Mode>, detail::host::host_settings> {
  using options = detail::host::host_settings;
  using base = detail::executor_base<basic_host, options>;

 public:
  using space = basic_host<idx::mode::deterministic>;
  using mode = Mode;
  using context = detail::host::context;
  static constexpr bool is_host = true;
  static constexpr bool waits = true;

  /// Uses a pool that the whole process shares.
  basic_host() : base{options{}} {}

  /// Borrows `pool`: an `idx::thread_pool`, or the caller's own.
  template <task_pool Pool>
  explicit basic_host(Pool& pool) : base{options{{}, detail::host::pool_ref{pool}}} {}

  explicit basic_host(const options& given) : base{given} {}

  /// Allows any order of contributions.
  [[nodiscard]] basic_host<idx::mode::relaxed> relaxed() const {
    return basic_host<idx::mode::relaxed>{this->settings()};
  }

  /// Takes results and scratch from `resource`, which must outlive them. Only the calling thread
  /// uses it.
  [[nodiscard]] basic_host memory(std::pmr::memory_resource* resource) const {
    return this->with([&](options& s) { s.resource = resource; });
  }
  [[nodiscard]] basic_host memory(std::pmr::memory_resource& resource) const {
    return memory(&resource);
  }

  /// The most threads that a call uses.
  [[nodiscard]] std::size_t concurrency() const {
    return static_cast<std::size_t>(this->settings().pool.lanes());
  }

  /// Uninitialised memory, as a result would get it.
  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes, std::size_t alignment) const {
    return detail::host::shared_block(this->settings().resource, bytes, alignment);
  }
};

/// The deterministic host executor, and the space of host arrays.
using host = basic_host<mode::deterministic>;

/// Gives the freed blocks that idx keeps for reuse back to the system.
template <class Mode>
void release_cache(const basic_host<Mode>& /*executor*/) {
  detail::host::cache.release();
}

namespace detail {

// An executor that uses no instruction set above `highest`, for tests and benchmarks.
template <class Mode>
basic_host<Mode> limited(const basic_host<Mode>& executor, host::isa highest) {
  return executor.with([&](host::host_settings& s) { s.highest = highest; });
}

}  // namespace detail
}  // namespace idx
