// Failures outside the memory resource: of operator new, which this file replaces, and of threads.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <new>
#include <set>

#include "support/failing_calls.hpp"
#include "support/gradient.hpp"

// A sanitizer needs operator new for itself.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TEST_IS_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define TEST_IS_SANITIZED
#endif
#endif

namespace test::heap {

// While one lives, its ledger counts each block from operator new as one byte.
class watch {
 public:
  ledger account;

  watch() {
#ifdef TEST_IS_SANITIZED
    SKIP("operator new belongs to a sanitizer");
#endif
    current_ = &account;
  }
  watch(const watch&) = delete;
  watch& operator=(const watch&) = delete;
  ~watch() { current_ = nullptr; }

  static void* take(std::size_t size, std::size_t alignment) {
    if (ledger* const kept = current_) {
      const std::scoped_lock lock{mutex_};
      kept->take(1);
    }
    void* block = nullptr;
    if (posix_memalign(&block, alignment, size > 0 ? size : 1) != 0) throw std::bad_alloc{};
    return block;
  }

  static void give_back(void* block) {
    if (ledger* const kept = current_; kept != nullptr && block != nullptr) {
      const std::scoped_lock lock{mutex_};
      kept->give_back(1);
    }
    std::free(block);
  }

 private:
  static inline constinit std::atomic<ledger*> current_{nullptr};
  static inline constinit std::mutex mutex_;
};

TEST_CASE("each use of operator new in each call may fail", "[damage][memory]") {
  idx::thread_pool pool{3};
  watch heap;
  fail_each_allocation(idx::host{pool}, {900, 100, 3}, heap.account);
  fail_each_allocation(idx::host{pool}, {18'000, 2000, 1, spread::zipf}, heap.account);
}

TEST_CASE("a pool may run out of memory at any step of starting its threads", "[damage][threads]") {
  const gradient g;
  watch heap;
  for (int64_t allowed = 0;; ++allowed) {
    INFO("allocation " << allowed);
    const auto x = g.table();
    const std::size_t held = heap.account.held;
    bool threw = false;
    bool failed = false;
    bool next_is_right = false;
    {
      idx::thread_pool pool{4};
      heap.account.allowed = allowed;
      try {
        idx::index_add(idx::host{pool}, x, 0, g.index, g.source);
      } catch (const std::bad_alloc&) {
        threw = true;
      }
      failed = std::exchange(heap.account.allowed, -1) < 0;
      next_is_right = g.is_right_on(idx::host{pool});
    }
    const std::size_t held_after = heap.account.held;
    CHECK(held_after == held);
    CHECK_BITS(x, threw ? g.old : g.expected);
    CHECK(next_is_right);
    if (!failed) {
      CHECK(allowed >= 2);  // the crew, and its seats
      break;
    }
  }
}

#ifdef __GLIBC__
// While one lives, a new thread asks for a larger stack than there are addresses.
class no_new_threads {
 public:
  no_new_threads() {
    pthread_getattr_default_np(&usual_);
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
    pthread_setattr_default_np(&impossible);
    pthread_attr_destroy(&impossible);
  }
  no_new_threads(const no_new_threads&) = delete;
  no_new_threads& operator=(const no_new_threads&) = delete;
  ~no_new_threads() {
    pthread_setattr_default_np(&usual_);
    pthread_attr_destroy(&usual_);
  }

 private:
  pthread_attr_t usual_{};
};

inline std::set<std::filesystem::path> threads_now() {
  return {std::filesystem::directory_iterator{"/proc/self/task"}, {}};
}

inline int threads_since(const std::set<std::filesystem::path>& before) {
  int started = 0;
  for (const auto& thread : threads_now()) started += before.contains(thread) ? 0 : 1;
  return started;
}

TEST_CASE("a pool works while no thread can start, and starts them later", "[damage][threads]") {
  const gradient g;
  idx::thread_pool pool{4};
  const auto before = threads_now();
  {
    const no_new_threads ban;
    CHECK(g.is_right_on(idx::host{pool}));
    CHECK(g.is_right_on(idx::host{pool}));
    CHECK(threads_since(before) == 0);
  }
  for (int batch = 0; batch < 1000; ++batch) pool.bulk(2, [](std::size_t) {});
  CHECK(threads_since(before) >= 3);
  CHECK(g.is_right_on(idx::host{pool}));
}
#endif

}  // namespace test::heap

#ifndef TEST_IS_SANITIZED
// The library's other forms call these. They stay out of line, or g++ would see `new` meet `free`.
[[gnu::noinline]] void* operator new(std::size_t size) {
  return test::heap::watch::take(size, alignof(std::max_align_t));
}
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  return test::heap::watch::take(size, std::max(static_cast<std::size_t>(alignment), sizeof size));
}
[[gnu::noinline]] void operator delete(void* block) noexcept {
  test::heap::watch::give_back(block);
}
void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}
void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}
#endif
