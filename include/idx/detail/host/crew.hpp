// A pool's worker threads, and the one batch of tasks that they share at a time.
//
// It calls POSIX itself: <thread> and <condition_variable> are slow to compile.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstdint>
#include <new>

#include "../clock.hpp"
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

  [[IDX_OUT_OF_LINE]] ~crew() {
    stopping_ = true;
    gate_ += next_batch;
    wake(hired_);
    for (std::size_t lane = 1; lane <= hired_; ++lane) pthread_join(seats_[lane].thread, nullptr);
    delete[] seats_;
    pthread_cond_destroy(&alarm_);
    pthread_mutex_destroy(&mutex_);
  }

  [[nodiscard]] bool is_orphaned() const { return born_ != forks_survived; }

  // Whether no worker came to a recent batch, though it had time to: their cores are busy.
  [[nodiscard]] bool is_short_handed() const {
    const nanoseconds since = let_down_at_.load(std::memory_order_relaxed);
    return since != 0 && now() - since < grudge;
  }

  // The caller takes tasks too, and never waits for a worker that has not started one.
  [[IDX_OUT_OF_LINE]] bool try_run(std::size_t count, task_ref task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    if (hired_ < wanted_ && short_batches_++ % batches_between_hirings == 0) hire();
    if (hired_ == 0) {
      busy_.store(false, std::memory_order_release);
      return false;
    }
    task_ = task;
    count_ = count;
    lanes_ = count <= hired_ ? count : hired_ + 1;
    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      seats_[lane].next.store(lane == 0 ? lanes_ : lane, std::memory_order_relaxed);
    }
    gate_ += next_batch + open;
    if (sleepers_ > 0) wake(count - 1);
    const nanoseconds start = now();
    [&]() noexcept { task(0); }();
    const bool alone = drain(0) == count - 1;
    gate_ -= open;
    if (!alone) {
      let_down_at_.store(0, std::memory_order_relaxed);
    } else if (const nanoseconds end = now(); end - start > wake_time) {
      let_down_at_.store(end, std::memory_order_relaxed);
    }
    for (int turn = 0; (gate_ & inside) != 0; ++turn) relax(turn);
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  // One for each lane. The first is the caller's, and has no thread.
  struct alignas(64) seat {
    std::atomic<std::size_t> next{0};  // of its queue, which is every `lanes_`-th task
    crew* team = nullptr;
    pthread_t thread{};
  };

  // The fields of `gate_`: the workers in the batch, whether more may enter, and its number.
  static constexpr std::uint64_t open = std::uint64_t{1} << 24;
  static constexpr std::uint64_t inside = open - 1;
  static constexpr std::uint64_t next_batch = open * 2;

  // Long enough to span the gap between the batches of a call, or between calls in a loop.
  static constexpr nanoseconds spin_time = 200'000;
  static constexpr nanoseconds wake_time = 300'000;  // more than a free core needs
  static constexpr nanoseconds grudge = 30'000'000;
  // The system may refuse a thread now and allow it later, but asking costs as much as a batch.
  static constexpr unsigned batches_between_hirings = 256;

  // Without the yield, two threads on one core would wait out each other's time slices.
  static void relax(int turn) {
    if (turn % 64 == 63) return static_cast<void>(sched_yield());
#ifdef __x86_64__
    asm volatile("pause");
#endif
  }

  // If memory or threads run out, those that started will do.
  [[gnu::cold, IDX_OUT_OF_LINE]] void hire() {
    if (seats_ == nullptr) seats_ = new (std::nothrow) seat[wanted_ + 1];
    for (; seats_ != nullptr && hired_ < wanted_; ++hired_) {
      seat& own = seats_[hired_ + 1];
      own.team = this;
      if (pthread_create(&own.thread, nullptr, take_seat, &own) != 0) return;
    }
  }

  [[IDX_OUT_OF_LINE]] static void* take_seat(void* given) {
    const auto* own = static_cast<const seat*>(given);
    own->team->work(static_cast<std::size_t>(own - own->team->seats_));
    return nullptr;
  }

  void wake(std::size_t workers) {
    pthread_mutex_lock(&mutex_);  // so that no worker is between its check and its sleep
    pthread_mutex_unlock(&mutex_);
    if (workers >= hired_) return static_cast<void>(pthread_cond_broadcast(&alarm_));
    for (; workers > 0; --workers) pthread_cond_signal(&alarm_);
  }

  // A thread begins with its own queue, so that from batch to batch it meets the data that its
  // caches hold. Then it helps the others. Returns how many tasks it ran.
  std::size_t drain(std::size_t own) noexcept {
    std::size_t ran = 0;
    for (std::size_t turn = 0; turn < lanes_; ++turn) {
      std::atomic<std::size_t>& next = seats_[(own + turn) % lanes_].next;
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
    const auto deadline = now() + spin_time;
    for (int turn = 0; !has_come(); ++turn) {
      relax(turn);
      if (turn % 64 != 63 || now() < deadline) continue;
      pthread_mutex_lock(&mutex_);
      ++sleepers_;
      while (!has_come()) pthread_cond_wait(&alarm_, &mutex_);
      --sleepers_;
      pthread_mutex_unlock(&mutex_);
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
  seat* seats_ = nullptr;
  std::size_t lanes_ = 0;
  std::size_t count_ = 0;
  task_ref task_;
  std::atomic<bool> stopping_{false};

  alignas(64) std::atomic<bool> busy_{false};
  std::atomic<int> sleepers_{0};
  std::atomic<nanoseconds> let_down_at_{0};
  unsigned born_ = watch_for_forks();
  std::size_t wanted_;
  unsigned short_batches_ = 0;  // that found a thread missing
  std::size_t hired_ = 0;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t alarm_ = PTHREAD_COND_INITIALIZER;
};

}  // namespace idx::detail::host
