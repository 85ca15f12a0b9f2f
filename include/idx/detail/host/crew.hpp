// A pool's worker threads, and the one batch of tasks that they share at a time.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "function_ref.hpp"

namespace idx::detail::host {

inline constinit std::atomic<unsigned> forks_survived{0};

inline unsigned watch_for_forks() {
  static constinit std::atomic<bool> watching{false};
  if (!watching) {  // a race registers twice, which is harmless
    pthread_atfork(nullptr, nullptr, [] { ++forks_survived; });
    watching = true;
  }
  return forks_survived;
}

class crew {
 public:
  explicit crew(int workers) : wanted_{static_cast<std::size_t>(workers)} {}
  crew(const crew&) = delete;
  crew& operator=(const crew&) = delete;

  ~crew() {
    stopping_ = true;
    gate_ += next_batch;
    wake(threads_.size());
    for (std::thread& thread : threads_) thread.join();
  }

  [[nodiscard]] bool is_orphaned() const { return born_ != forks_survived; }

  // Whether no worker came to a recent batch, though it had time to: their cores are busy.
  [[nodiscard]] bool is_short_handed() const {
    const clock::time_point since = let_down_at_.load(std::memory_order_relaxed);
    return since != clock::time_point{} && clock::now() - since < grudge;
  }

  // The caller takes tasks too, and never waits for a worker that has not started one.
  bool try_run(std::size_t count, task_ref task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    if (threads_.size() < wanted_ && short_batches_++ % batches_between_hirings == 0) hire();
    if (threads_.empty()) {
      busy_.store(false, std::memory_order_release);
      return false;
    }
    task_ = task;
    count_ = count;
    lanes_ = std::min(count, threads_.size() + 1);
    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      queues_[lane].next.store(lane == 0 ? lanes_ : lane, std::memory_order_relaxed);
    }
    gate_ += next_batch + open;
    if (sleepers_ > 0) wake(count - 1);
    const clock::time_point start = clock::now();
    [&]() noexcept { task(0); }();
    const bool alone = drain(0) == count - 1;
    gate_ -= open;
    if (!alone) {
      let_down_at_.store({}, std::memory_order_relaxed);
    } else if (const clock::time_point end = clock::now(); end - start > wake_time) {
      let_down_at_.store(end, std::memory_order_relaxed);
    }
    for (int turn = 0; (gate_ & inside) != 0; ++turn) relax(turn);
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  using clock = std::chrono::steady_clock;

  // Every `lanes_`-th task.
  struct alignas(64) queue {
    std::atomic<std::size_t> next{0};
  };

  // The fields of `gate_`: the workers in the batch, whether more may enter, and its number.
  static constexpr std::uint64_t open = std::uint64_t{1} << 24;
  static constexpr std::uint64_t inside = open - 1;
  static constexpr std::uint64_t next_batch = open * 2;

  // Long enough to span the gap between the batches of a call, or between calls in a loop.
  static constexpr std::chrono::microseconds spin_time{200};
  static constexpr std::chrono::microseconds wake_time{300};  // more than a free core needs
  static constexpr std::chrono::milliseconds grudge{30};
  // The system may refuse a thread now and allow it later, but asking costs as much as a batch.
  static constexpr unsigned batches_between_hirings = 256;

  // Without the yield, two threads on one core would wait out each other's time slices.
  static void relax(int turn) {
    if (turn % 64 == 63) return std::this_thread::yield();
#ifdef __x86_64__
    asm volatile("pause");
#endif
  }

  void hire() {
    try {
      queues_ = std::vector<queue>(wanted_ + 1);
      while (threads_.size() < wanted_) {
        threads_.emplace_back([this, lane = threads_.size() + 1] { work(lane); });
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): those that started will do
    }
  }

  void wake(std::size_t workers) {
    {
      const std::scoped_lock between_check_and_sleep{mutex_};
    }
    if (workers >= threads_.size()) return alarm_.notify_all();
    for (; workers > 0; --workers) alarm_.notify_one();
  }

  // A thread begins with its own queue, so that from batch to batch it meets the data that its
  // caches hold. Then it helps the others. Returns how many tasks it ran.
  std::size_t drain(std::size_t own) noexcept {
    std::size_t ran = 0;
    for (std::size_t turn = 0; turn < lanes_; ++turn) {
      std::atomic<std::size_t>& next = queues_[(own + turn) % lanes_].next;
      while (next.load(std::memory_order_relaxed) < count_) {
        const std::size_t task = next.fetch_add(lanes_);
        if (task >= count_) break;
        task_(task);
        ++ran;
      }
    }
    return ran;
  }

  void await_batch_after(std::uint64_t batch) {
    const auto has_come = [&] { return gate_ / next_batch != batch || stopping_; };
    const auto deadline = clock::now() + spin_time;
    for (int turn = 0; !has_come(); ++turn) {
      relax(turn);
      if (turn % 64 != 63 || clock::now() < deadline) continue;
      std::unique_lock lock{mutex_};
      ++sleepers_;
      alarm_.wait(lock, has_come);
      --sleepers_;
    }
  }

  void work(std::size_t lane) {
    while (!stopping_) {
      std::uint64_t gate = gate_;
      while ((gate & open) != 0 && !gate_.compare_exchange_weak(gate, gate + 1)) {
      }
      if ((gate & open) != 0) {
        drain(lane);
        --gate_;
      }
      await_batch_after(gate / next_batch);
    }
  }

  alignas(64) std::atomic<std::uint64_t> gate_{0};
  std::vector<queue> queues_;
  std::size_t lanes_ = 0;
  std::size_t count_ = 0;
  task_ref task_;
  std::atomic<bool> stopping_{false};

  alignas(64) std::atomic<bool> busy_{false};
  std::atomic<int> sleepers_{0};
  std::atomic<clock::time_point> let_down_at_{};
  unsigned born_ = watch_for_forks();
  std::size_t wanted_;
  unsigned short_batches_ = 0;  // that found a thread missing
  std::mutex mutex_;
  std::condition_variable alarm_;
  std::vector<std::thread> threads_;
};

}  // namespace idx::detail::host
