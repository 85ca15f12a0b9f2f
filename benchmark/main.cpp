// Times the cases that cases.py lists, in the space that this program is linked with.

#include <benchmark/benchmark.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "harness.hpp"
#include "space.hpp"
#include "workload.hpp"

namespace {

constexpr const char* usage = "usage: idx_bench CASES [--memory_gib=N] [Google Benchmark's flags]";

class line_reporter final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override {
    std::printf("%-52s %11s %7s %5s %11s %7s\n", "case", "us", "GB/s", "copy", "scratch KiB",
                "loop");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      std::string name = run.run_name.function_name;
      if (!run.aggregate_name.empty()) name += ":" + run.aggregate_name;
      if (!run.skip_message.empty()) {
        std::printf("%-52s %s\n", name.c_str(), run.skip_message.c_str());
      } else if (run.aggregate_unit == benchmark::kTime) {
        std::printf("%-52s %11.2f %7.1f %4.0f%% %11.0f", name.c_str(), run.GetAdjustedRealTime(),
                    run.counters.at("bytes_per_second") / 1e9,
                    run.counters.at("share_of_copy") * 100,
                    run.counters.at("scratch_bytes") / 1024);
        const double loop = run.counters.at("loop_us") / run.GetAdjustedRealTime();
        loop > 0 ? std::printf(" %7.2f\n", loop) : std::printf(" %7s\n", "-");
      }
    }
    std::fflush(stdout);
  }
};

// A third of the memory holds the operands by default, which leaves room for a sort's scratch.
std::size_t arena_bytes(const bench::space& space, const std::vector<char*>& arguments) {
  constexpr std::string_view flag = "--memory_gib=";
  if (arguments.size() == 2) return space.total_memory() / 3;
  double gib = 0;
  if (arguments.size() == 3 && std::string_view(arguments[2]).starts_with(flag)) {
    gib = std::strtod(arguments[2] + flag.size(), nullptr);
  }
  if (!(gib > 0)) throw std::invalid_argument(usage);
  return static_cast<std::size_t>(gib * (1 << 30));
}

// Gives Google Benchmark its flags, and returns the other arguments.
std::vector<char*> initialize(int argc, char** argv) {
  static std::string short_runs = "--benchmark_min_time=0.015s";  // a later flag overrides it
  static std::vector<char*> arguments(argv, argv + argc);
  arguments.insert(arguments.begin() + 1, short_runs.data());
  int count = argc + 1;
  benchmark::Initialize(&count, arguments.data());
  return {arguments.begin(), arguments.begin() + count};
}

bool run(const std::vector<char*>& arguments) {
  if (arguments.size() < 2) throw std::invalid_argument(usage);
  std::vector<bench::workload> workloads = bench::read_workloads(arguments[1]);
  const auto space = bench::make_space();
  bench::harness harness(*space, arena_bytes(*space, arguments));

  std::printf("%s, copy %.0f GB/s\n", space->description().c_str(), harness.copy_bandwidth() / 1e9);
  benchmark::AddCustomContext("space", space->description());
  benchmark::AddCustomContext("copy_bytes_per_second", std::to_string(harness.copy_bandwidth()));
  for (bench::workload& work : workloads) {
    const auto body = [&harness, &work](benchmark::State& state) { harness.run(state, work); };
    benchmark::RegisterBenchmark(work.name, body)->UseRealTime()->Unit(benchmark::kMicrosecond);
  }

  line_reporter reporter;
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::Shutdown();
  if (harness.failures() > 0) std::fprintf(stderr, "%d cases failed\n", harness.failures());
  return matched > 0 && harness.failures() == 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(initialize(argc, argv)) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
