// Pools: the user's own, concurrent callers, nesting, OpenMP and fork.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "support/calls.hpp"
#include "support/gradient.hpp"
#include "support/space.hpp"

namespace test::threads {

// Both a compaction and a scatter, checked without assertions so that any thread may run them.
class job {
 public:
  job() {
    for (std::size_t i = 0; i < sevenths_.size(); i += 7) sevenths_[i] = 1;
  }

  [[nodiscard]] bool is_right_on(const idx::host& e) const {
    const auto found = idx::nonzero(e, sevenths_);
    return found.size() == 42'858 && std::ranges::is_sorted(found) &&
           std::accumulate(found.begin(), found.end(), int64_t{0}) == 6'428'678'571 &&
           sum_.is_right_on(e);
  }

 private:
  flags sevenths_ = flags(300'000);
  gradient sum_;
};

TEST_CASE("a pool runs each task once, also when nested", "[threads]") {
  for (const int size : {1, 2, 5}) {
    idx::thread_pool pool{size};
    CHECK(static_cast<int>(pool.concurrency()) == size);
    std::vector<std::atomic<int>> runs(37 * 11);
    pool.bulk(0, [&](std::size_t) { ++runs[0]; });
    pool.bulk(37,
              [&](std::size_t i) { pool.bulk(11, [&](std::size_t j) { ++runs[(i * 11) + j]; }); });
    CHECK(std::count(runs.begin(), runs.end(), 1) == 37 * 11);
  }
}

TEST_CASE("four threads may call at once", "[threads][faults]") {
  const job work;
  idx::thread_pool pool{3};
  for (const auto& e : {idx::host{}, idx::host{pool}}) {
    std::atomic<int> right{0};
    std::vector<std::jthread> callers(4);
    for (auto& caller : callers) {
      caller = std::jthread{[&] {
        for (int round = 0; round < 10; ++round) right += work.is_right_on(e) ? 1 : 0;
      }};
    }
    callers.clear();
    CHECK(right == 40);
  }
}

// Each thread starts at another row of the table.
inline void check_callers(const idx::host& e, const scene_plan& plan, std::size_t threads) {
  const auto outcome_of = [](const listed_call& call, const idx::host& on, scene& s) {
    s.drop_outputs();
    call.set_stage(s);
    call.run(on, s);
    return s.outcome();
  };
  const auto& calls = every_call();
  std::vector<std::vector<bytes>> alone;
  scene serial{plan};
  for (const auto& call : calls) alone.push_back(outcome_of(call, e, serial));
  std::atomic<std::size_t> right{0};
  std::vector<std::jthread> callers;
  for (std::size_t thread = 0; thread < threads; ++thread) {
    callers.emplace_back([&, thread] {
      scene own{plan};
      for (std::size_t turn = 0; turn < calls.size(); ++turn) {
        const std::size_t row = (turn + 11 * thread) % calls.size();
        right += outcome_of(calls[row], e, own) == alone[row] ? 1 : 0;
      }
    });
  }
  callers.clear();
  REQUIRE_FALSE(calls.empty());
  CHECK(right == threads * calls.size());
}

TEST_CASE("many threads make every call on one executor and one pool", "[threads]") {
  idx::thread_pool pool{3};
  check_callers(idx::host{pool}, {18'000, 3000, 2, spread::zipf}, 6);
}

TEST_CASE("64 threads make every call at once", "[threads][.stress]") {
  idx::thread_pool pool{8};
  for (const auto& e : {idx::host{}, idx::host{pool}}) {
    check_callers(e, {40'000, 9000, 4, spread::zipf}, 64);
  }
}

TEST_CASE("a pool's own task may call", "[threads][faults]") {
  const job work;
  idx::thread_pool pool{4};
  std::atomic<int> right{0};
  pool.bulk(8, [&](std::size_t i) {
    right += work.is_right_on(i % 2 == 0 ? idx::host{pool} : idx::host{}) ? 1 : 0;
  });
  CHECK(right == 8);
}

TEST_CASE("an OpenMP loop may call", "[threads][faults]") {
#ifdef _OPENMP
  const job work;
  int right = 0;
#pragma omp parallel for num_threads(4) reduction(+ : right)
  for (int i = 0; i < 8; ++i) right += work.is_right_on(idx::host{}) ? 1 : 0;
  CHECK(right == 8);
#else
  SKIP("no OpenMP");
#endif
}

// The exit status of a child that does the job. The alarm turns a hang into a failure.
inline int status_after_fork(const job& work, const idx::host& e) {
  const auto child = fork();
  if (child == 0) {
    static_cast<void>(std::signal(SIGALRM, SIG_DFL));
    alarm(60);
    _exit(work.is_right_on(e) && work.is_right_on(e) ? 0 : 1);
  }
  int status = -1;
  if (child > 0) waitpid(child, &status, 0);
  return status;
}

TEST_CASE("a pool works after fork, in the child and in the parent",
          "[threads][faults][unsanitized]") {
  const job work;
  idx::thread_pool pool{3};
  for (const auto& e : {idx::host{}, idx::host{pool}}) {
    CHECK(work.is_right_on(e));
    CHECK(status_after_fork(work, e) == 0);
    CHECK(work.is_right_on(e));
  }
}

TEST_CASE("a process may fork while another thread is in a call", "[threads][unsanitized]") {
  const job work;
  std::atomic<int> wrong{0};
  const std::jthread busy{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) wrong += work.is_right_on(idx::host{}) ? 0 : 1;
  }};
  for (int round = 0; round < 10; ++round) REQUIRE(status_after_fork(work, idx::host{}) == 0);
  CHECK(wrong == 0);
}

TEST_CASE("an exception from a user's predicate reaches the caller", "[threads]") {
  idx::thread_pool pool{3};
  const auto refuses_last = [](float x) {
    return x < 999'999 ? true : throw std::domain_error{"last"};
  };
  CHECK_THROWS_AS(idx::nonzero(idx::host{pool}, iota<float>(1'000'000), refuses_last),
                  std::domain_error);
  CHECK(job{}.is_right_on(idx::host{pool}));
}

// Claims many threads, but runs the tasks one by one from the last: none may wait for another.
struct backwards_pool {
  std::size_t tasks = 0;

  [[nodiscard]] static int concurrency() { return 7; }

  template <class F>
  void bulk(std::size_t count, F task) {
    tasks += count;
    while (count > 0) task(--count);
  }
};

struct thread_per_task_pool {
  [[nodiscard]] static std::size_t concurrency() { return 3; }

  template <class F>
  void bulk(std::size_t count, const F& task) {
    std::vector<std::jthread> threads(count);
    for (std::size_t i = 0; i < count; ++i) threads[i] = std::jthread{task, i};
  }
};

TEST_CASE("a user's pool may run its tasks in any order", "[threads]") {
  const job work;
  backwards_pool backwards;
  CHECK(work.is_right_on(idx::host{backwards}));
  CHECK(gradient{1, 500'000}.is_right_on(idx::host{backwards}));
  CHECK(backwards.tasks > 1);
  thread_per_task_pool eager;
  CHECK(work.is_right_on(idx::host{eager}));
}

}  // namespace test::threads
