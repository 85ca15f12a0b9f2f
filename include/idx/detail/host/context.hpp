// What one host call has at hand: its threads, its scratch and its instruction set.
#pragma once

#include <exception>
#include <mutex>

#include "../../executor.hpp"
#include "../../thread_pool.hpp"
#include "../jobs.hpp"
#include "float_mode.hpp"
#include "isa.hpp"
#include "memory.hpp"

namespace idx::detail::host {

// Any pool, borrowed; by default the shared one.
class pool_ref {
 public:
  pool_ref() = default;

  template <task_pool Pool>
    requires(!std::same_as<std::remove_const_t<Pool>, pool_ref>)
  explicit pool_ref(Pool& pool)
      : pool_{const_cast<void*>(static_cast<const void*>(&pool))},
        concurrency_{
            [](void* p) { return static_cast<size_t>(static_cast<Pool*>(p)->concurrency()); }},
        bulk_{[](void* p, size_t n, task_ref task) { static_cast<Pool*>(p)->bulk(n, task); }} {
    if constexpr (std::same_as<Pool, thread_pool>) own_ = &pool;
  }

  [[nodiscard]] bool is_short_handed() const {
    return pool_ == nullptr ? shared_pool().is_short_handed()
                            : own_ != nullptr && own_->is_short_handed();
  }

  [[nodiscard, IDX_OUT_OF_LINE]] int64_t lanes() const {
    const size_t threads = pool_ != nullptr ? concurrency_(pool_) : shared_pool().concurrency();
    return greater(static_cast<int64_t>(threads), 1);
  }

  [[IDX_OUT_OF_LINE]] void run(size_t count, task_ref task) const {
    pool_ != nullptr ? bulk_(pool_, count, task) : shared_pool().bulk(count, task);
  }

 private:
  void* pool_ = nullptr;
  const thread_pool* own_ = nullptr;  // the same, if it is idx's
  size_t (*concurrency_)(void*) = nullptr;
  void (*bulk_)(void*, size_t, task_ref) = nullptr;
};

struct host_settings : settings {
  pool_ref pool;
  std::pmr::memory_resource* resource = nullptr;
  isa highest = isa::avx512;
};

struct range {
  int64_t begin;
  int64_t end;

  [[nodiscard]] int64_t size() const { return end - begin; }
  [[nodiscard]] bool holds(int64_t i) const { return i >= begin && i < end; }
};

[[IDX_OUT_OF_LINE]] inline range share_among_several(int64_t size, int64_t parts, int64_t part) {
  const int64_t each = size / parts;
  const int64_t longer = size % parts;
  return {part * each + lesser(part, longer), (part + 1) * each + lesser(part + 1, longer)};
}

// One of `parts` nearly equal parts of [0, size).
inline range share(int64_t size, int64_t parts, int64_t part) {
  return parts == 1 ? range{0, size} : share_among_several(size, parts, part);
}

// Whether `independent` pieces of work keep every lane about equally busy.
inline bool fills_lanes(int64_t independent, int64_t lanes) {
  return independent >= 4 * lanes || independent % lanes == 0;
}

// Work is measured in the bytes that a copy would move in the same time.
inline constexpr int64_t work_per_lane = int64_t{256} << 10;  // less does not repay a thread
inline constexpr int64_t work_per_index = 32;
// Spare tasks even out the lanes that start late or run slowly.
inline constexpr int64_t tasks_per_lane = 8;

class context {
 public:
  static constexpr bool is_host = true;
  static constexpr int64_t items_a_task = 16;  // for `run_each`, where a task starts with a search
  static constexpr bool waits = true;

  const char* operation;
  const host_settings& settings;
  isa level;

  context(const char* name, const host_settings& given)
      : operation{name},
        settings{given},
        level{lesser(best_isa(), given.highest)},
        arena_{given.resource} {}

  static void admit(const tensor& /*t*/) {}
  static tensor resident(const tensor& t) { return t; }
  static constant_item constant(const tensor& t) { return {{}, t.data}; }
  static void finish() {}

  byte* scratch(int64_t bytes) { return scratch_rows(bytes, 1); }

  template <class T>
  T* scratch_for(int64_t count, int64_t each = 1) {
    return reinterpret_cast<T*>(scratch_rows(count, each * size_of<T>));
  }

  [[nodiscard]] std::shared_ptr<void> allocate(int64_t bytes, int64_t alignment) const {
    return shared_block(settings.resource, static_cast<size_t>(bytes),
                        static_cast<size_t>(alignment));
  }

  int64_t* mailbox() { return &mailbox_; }
  [[nodiscard]] int64_t fetch() const { return mailbox_; }

  void post_count(int64_t value, int64_t* count) {
    mailbox_ = value;
    if (count != nullptr) *count = value;
  }

  // The threads that `items` of `work` each can keep busy.
  [[nodiscard, IDX_OUT_OF_LINE]] int64_t lanes_for(int64_t items, int64_t work) const {
    int64_t total = 0;
    if (__builtin_mul_overflow(items, work, &total)) total = INT64_MAX;
    return total < 2 * work_per_lane ? 1 : lesser(total / work_per_lane, settings.pool.lanes());
  }

  [[nodiscard, IDX_OUT_OF_LINE]] int64_t tasks_for(int64_t items, int64_t work) const {
    const int64_t lanes = lanes_for(items, work);
    if (lanes == 1) return 1;
    const int64_t most = items / divide_up(work_per_lane, work);
    return lesser(items, lanes * std::clamp(most / lanes, int64_t{1}, tasks_per_lane));
  }

  // Runs `task(0)` to `task(count - 1)`. If any throw, the lowest one's exception is passed on.
  // Inlined, it would have each task compiled twice.
  [[IDX_OUT_OF_LINE]] void parallel(int64_t count, function_ref<int64_t> task) const {
    count == 1 ? task(0) : spread(count, task);
  }

  // Covers [0, items) with calls of `body`.
  [[IDX_OUT_OF_LINE]] void split(int64_t items, int64_t work, function_ref<range> body) const {
    if (items == 0) return;
    const int64_t tasks = tasks_for(items, work);
    if (tasks == 1) return body({0, items});
    spread(tasks, [&](int64_t task) { body(share(items, tasks, task)); });
  }

 private:
  [[IDX_OUT_OF_LINE]] byte* scratch_rows(int64_t count, int64_t row_bytes) {
    int64_t bytes = 0;
    if (__builtin_mul_overflow(count, row_bytes, &bytes)) throw std::bad_alloc{};
    return arena_.take(bytes);
  }

  [[IDX_OUT_OF_LINE]] void spread(int64_t count, function_ref<int64_t> task) const {
    if (count == 0) return;
    std::mutex mutex;
    std::exception_ptr error;
    size_t culprit = SIZE_MAX;
    settings.pool.run(static_cast<size_t>(count), [&](size_t i) {
      const standard_float_mode mode;
      try {
        task(static_cast<int64_t>(i));
      } catch (...) {
        const std::scoped_lock lock{mutex};
        if (i < culprit) error = std::current_exception();
        culprit = lesser(culprit, i);
      }
    });
    if (error) std::rethrow_exception(error);
  }

  standard_float_mode mode_;
  int64_t mailbox_ = 0;
  scratch_arena arena_;
};

// What a kernel calls with a fault.
struct reporter {
  const char* operation;

  IDX_HOST_DEVICE void operator()([[maybe_unused]] const fault& f) const {
#ifndef __CUDA_ARCH__
    raise(operation, f);
#endif
  }
};

template <class Body>
void run_each(context& c, int64_t count, const Body& body) {
  c.split(count, 2 * work_per_index, [&](range part) {
    const Body own = body;
    for (int64_t i = part.begin; i < part.end; ++i) own(i, reporter{c.operation});
  });
}

}  // namespace idx::detail::host
