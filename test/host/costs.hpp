// What a call may cost besides time: threads, allocations and scratch.
#pragma once

#include <unistd.h>

#include <chrono>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <thread>

#include "host/threads.hpp"
#include "support/guarded_resource.hpp"

namespace test::costs {

TEST_CASE("a call on a hundred elements uses no thread and no scratch", "[costs]") {
  threads::backwards_pool pool;
  guarded_resource resource;
  const auto e = idx::host{pool}.memory(resource);
  const auto x = zeros<float>({100});
  const auto out = zeros<float>({100});
  const auto found = zeros<int64_t>({100, 1});
  const auto index = indices(random_indices(100, 100));
  idx::index_select_into(e, out, x, 0, index);
  idx::index_add(e, x, 0, index, out);
  idx::index_reduce(e, x, 0, index, out, idx::mean);
  idx::index_copy(e, x, 0, index, out);
  idx::flip_into(e, out, x, {0});
  idx::index_into(e, out, x, idx::at(index));
  STATIC_CHECK(std::is_trivially_destructible_v<decltype(idx::at(index))>);  // so it owns nothing
  idx::nonzero_into(e, found, x);
  CHECK(pool.tasks == 0);
  CHECK(resource.account.allocations == 0);
}

inline std::size_t scratch_of_sum(int threads, const integers& shape, int64_t count, spread kind) {
  idx::thread_pool pool{threads};
  guarded_resource resource;
  idx::index_add(idx::host{pool}.memory(resource), zeros<float>(shape), 0,
                 indices(random_indices(count, shape[0], kind)), 1);
  return resource.account.peak;
}

TEST_CASE("scratch grows with the index and the destination, not the threads", "[costs]") {
  constexpr int64_t count = 500'000;
  for (const int threads : {1, 2, 16, 64}) {
    for (const auto kind : {spread::uniform, spread::zipf}) {
      for (const auto& shape : {integers{200'000}, {50'000, 3}, {20'000, 64}}) {
        INFO(threads << " threads, " << name_of(kind) << ", " << Catch::Detail::stringify(shape));
        CHECK(std::cmp_less_equal(scratch_of_sum(threads, shape, count, kind),
                                  16 * count + (4 + 8) * size_of(shape)));
      }
    }
  }
}

TEST_CASE("wide rows for one hot slot stay within the same scratch", "[costs]") {
  constexpr int64_t count = 100'000;
  for (const int threads : {1, 16}) {
    for (const auto& shape : {integers{2, 3000}, {2000, 600}}) {
      INFO(threads << " threads, " << Catch::Detail::stringify(shape));
      CHECK(std::cmp_less_equal(scratch_of_sum(threads, shape, count, spread::hot),
                                16 * count + (4 + 8) * size_of(shape)));
    }
  }
}

TEST_CASE("rows that many threads deal into buckets stay within it too", "[costs][large]") {
  constexpr int64_t count = 2'000'000;
  for (const auto& shape : {integers{32, 128}, {32, 256}}) {
    CHECK(std::cmp_less_equal(scratch_of_sum(16, shape, count, spread::uniform),
                              16 * count + (4 + 8) * size_of(shape)));
  }
}

TEST_CASE("a small call into a huge destination takes scratch by its own size", "[costs]") {
  CHECK(scratch_of_sum(2, {1 << 23}, 2000, spread::hot) < 64'000);
}

TEST_CASE("an idle pool uses no CPU", "[costs]") {
  using namespace std::chrono_literals;
  idx::thread_pool pool{4};
  CHECK(gradient{}.is_right_on(idx::host{pool}));
  std::this_thread::sleep_for(50ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(200ms);
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 100);
}

TEST_CASE("the default thread count respects the quota of any enclosing group", "[costs]") {
  namespace fs = std::filesystem;
  using idx::detail::host::within_groups;
  const fs::path root = fs::temp_directory_path() / ("idx-groups-" + std::to_string(getpid()));
  fs::create_directories(root / "pod/job");
  fs::create_directories(root / "cpu/old");
  std::ofstream{root / "pod/cpu.max"} << "250000 100000\n";
  std::ofstream{root / "pod/job/cpu.max"} << "max 100000\n";
  std::ofstream{root / "cpu/old/cpu.cfs_quota_us"} << "500000\n";
  std::ofstream{root / "cpu/old/cpu.cfs_period_us"} << "100000\n";
  CHECK(within_groups(64, "0::/pod/job\n", root.c_str()) == 3);
  CHECK(within_groups(2, "0::/pod/job\n", root.c_str()) == 2);
  CHECK(within_groups(64, "4:cpu,cpuacct:/old\n", root.c_str()) == 5);
  CHECK(within_groups(64, "0::/\n", root.c_str()) == 64);
  fs::remove_all(root);
}

#ifdef __linux__
TEST_CASE("the default thread count respects the affinity", "[costs]") {
  std::size_t threads = 0;
  std::jthread{[&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) threads = idx::thread_pool{}.concurrency();
  }}.join();
  CHECK(threads == 1);
}
#endif

}  // namespace test::costs
