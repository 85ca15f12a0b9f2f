// Models how calls scale to more cores than the machine has. A pool runs its tasks one by one,
// times each, gives it to the lane that is free first, and charges a batch as its longest lane.
// The model knows nothing of shared bandwidth, or of the cost of waking a thread.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <idx/idx.hpp>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace {

using std::int64_t;
using floats = idx::array<float, idx::host>;

template <class F>
double milliseconds(const F& f) {
  const auto start = std::chrono::steady_clock::now();
  f();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

struct modelled_pool {
  std::size_t lanes;
  double overlapped = 0;  // the time that real lanes would have saved

  [[nodiscard]] std::size_t concurrency() const { return lanes; }

  template <class Task>
  void bulk(std::size_t count, const Task& task) {
    std::vector<double> busy(lanes);
    for (std::size_t i = 0; i < count; ++i) {
      *std::ranges::min_element(busy) += milliseconds([&] { task(i); });
    }
    overlapped += std::reduce(busy.begin(), busy.end()) - std::ranges::max(busy);
  }
};

using call = std::function<void(const idx::host&)>;

double best_time(std::size_t lanes, const call& run) {
  double best = HUGE_VAL;
  for (int round = 0; round < 7; ++round) {
    modelled_pool pool{lanes};
    const double elapsed = milliseconds([&] { run(idx::host{pool}); });
    best = std::min(best, elapsed - pool.overlapped);
  }
  return best;
}

void report(const std::string& name, const call& run) {
  const double one = best_time(1, run);
  const double sixteen = best_time(16, run);
  std::printf("%-52s %9.2f %9.2f %8.1f\n", name.c_str(), one, sixteen, one / sixteen);
}

floats half_zero(const idx::dims& shape) {
  floats values{shape};
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed)
  for (float& value : values) value = static_cast<float>(random() >> 8 & 1U);
  return values;
}

// Under Zipf's law rank r has a probability near 1/r. `zipf` shuffles the ranks over the slots, and
// `ranked` does not. `hot` sends nine in ten to one slot.
enum class law : std::uint8_t { uniform, zipf, ranked, hot };
constexpr std::array law_names{"uniform", "Zipf", "Zipf by rank", "hot"};

std::vector<int64_t> draw_index(int64_t count, int64_t slots, law kind) {
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed)
  std::vector<int64_t> slot_of_rank(slots);
  std::iota(slot_of_rank.begin(), slot_of_rank.end(), 0);
  if (kind != law::ranked) std::ranges::shuffle(slot_of_rank, random);
  std::uniform_real_distribution<double> fraction;
  const bool zipf = kind == law::zipf || kind == law::ranked;
  std::vector<int64_t> index(count);
  for (int64_t& slot : index) {
    double rank = zipf ? std::pow(slots + 1, fraction(random)) - 1 : fraction(random) * slots;
    if (kind == law::hot && fraction(random) < 0.9) rank = 0;
    slot = slot_of_rank[std::min(static_cast<int64_t>(rank), slots - 1)];
  }
  return index;
}

void report_indexed(const std::string& shape, int64_t count, int64_t slots, int64_t width,
                    std::initializer_list<law> laws) {
  floats table = half_zero({slots, width});
  floats rows = half_zero({count, width});
  for (const law kind : laws) {
    const std::vector<int64_t> index = draw_index(count, slots, kind);
    const std::string setting = ", " + shape + ", " + law_names[static_cast<std::size_t>(kind)];
    report("index_add" + setting, [&](auto& e) { idx::index_add(e, table, 0, index, rows); });
    report("index_copy" + setting, [&](auto& e) { idx::index_copy(e, table, 0, index, rows); });
    report("index_select" + setting,
           [&](auto& e) { idx::index_select_into(e, rows, table, 0, index); });
  }
}

void report_grouping() {
  constexpr int64_t groups = 1 << 20;
  for (const law kind : {law::uniform, law::zipf, law::hot}) {
    const std::vector<int64_t> index = draw_index(4 * groups, groups, kind);
    idx::grouping held{idx::host{}, index, groups};
    report(std::string{"rebuild, 4M in 1M groups, "} + law_names[static_cast<std::size_t>(kind)],
           [&](auto& e) { held.rebuild(e, index); });
  }
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  std::printf("%-52s %9s %9s %8s\n", "modelled milliseconds", "1 lane", "16 lanes", "speed-up");
  using enum law;
  report_indexed("16M elements, 1M slots", 1 << 24, 1 << 20, 1, {uniform, zipf, ranked, hot});
  report_indexed("16M elements, 256 slots", 1 << 24, 256, 1, {uniform});
  report_indexed("4M rows of 3, 1M slots", 1 << 22, 1 << 20, 3, {uniform, zipf});
  report_indexed("1M rows of 64, 256K slots", 1 << 20, 1 << 18, 64, {uniform, zipf, hot});
  report_grouping();
  const floats x = half_zero({4096, 128, 32});
  report("nonzero, (4096, 128, 32)", [&](auto& e) { idx::nonzero(e, x); });
}
