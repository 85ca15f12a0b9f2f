// The threads that run host calls.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>

#include "detail/host/cpu_limit.hpp"
#include "detail/host/crew.hpp"

namespace idx {

/// What `idx::host` needs of a pool: `bulk(n, f)` calls `f(0)` to `f(n - 1)`, in any order and on
/// any threads, and then returns. `f` never throws, and no task waits for another.
template <class Pool>
concept task_pool = requires(Pool& pool, detail::host::task_ref task) {
  { pool.concurrency() } -> std::convertible_to<std::size_t>;
  pool.bulk(std::size_t{}, task);
};

/// idx's own pool. Its threads start with the first call that needs them, and sleep while it is
/// idle. It runs one batch at a time: a caller that finds it busy, or that is one of its tasks,
/// does its own work alone. It keeps working in the child of a `fork`.
class thread_pool {
 public:
  /// As many threads as the process's affinity and CPU quota allow.
  thread_pool() : size_{detail::host::usable_cpus()} {}

  /// `threads` counts the caller, so a pool of one starts none.
  template <std::integral Integer>
  explicit thread_pool(Integer threads) : size_{threads > 1 ? static_cast<int>(threads) : 1} {}

  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;

  ~thread_pool() {
    detail::host::crew* const own = crew_.load();
    if (own != nullptr && !own->is_orphaned()) delete own;
  }

  [[nodiscard]] std::size_t concurrency() const { return static_cast<std::size_t>(size_); }

  /// Whether the pool's threads have lately failed to get a core. A call then avoids work that only
  /// pays when it is shared.
  [[nodiscard]] bool is_short_handed() const {
    const detail::host::crew* const helpers = crew_.load();
    return helpers != nullptr && helpers->is_short_handed();
  }

  /// Calls `task(0)` to `task(count - 1)`, which must not throw.
  template <class Task>
  void bulk(std::size_t count, Task task) {
    if (count > 1 && size_ > 1) {
      detail::host::crew* const helpers = current_crew();
      if (helpers != nullptr && helpers->try_run(count, task)) return;
    }
    for (std::size_t i = 0; i < count; ++i) task(i);
  }

 private:
  // A crew from before a fork is abandoned: its threads are gone, and its mutex may be held.
  [[IDX_OUT_OF_LINE]] detail::host::crew* current_crew() {
    detail::host::crew* known = crew_.load();
    if (known != nullptr && !known->is_orphaned()) return known;
    auto* fresh = new (std::nothrow) detail::host::crew{size_ - 1};
    if (crew_.compare_exchange_strong(known, fresh)) return fresh;
    delete fresh;
    return known;
  }

  int size_;
  std::atomic<detail::host::crew*> crew_{nullptr};
};

namespace detail::host {

// Never destroyed, so that static destructors may call idx. A guarded static would deadlock the
// child of a fork that came during its initialisation.
[[IDX_OUT_OF_LINE]] inline thread_pool& shared_pool() {
  static constinit std::atomic<thread_pool*> shared{nullptr};
  thread_pool* known = shared.load();
  if (known != nullptr) return *known;
  auto* fresh = new thread_pool;
  if (shared.compare_exchange_strong(known, fresh)) return *fresh;
  delete fresh;
  return *known;
}

}  // namespace detail::host
}  // namespace idx
