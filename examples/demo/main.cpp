// Accumulates an embedding gradient for the words of a text on one thread, on all threads and on
// the GPU, and shows that all three give the same bits.

#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "gpu.hpp"
#include "hash.hpp"
#include "job.hpp"
#include "tokens.hpp"

namespace {

// Full mantissas at several scales make the additions round, so another order gives other bits.
// The standard fixes mt19937's output but not that of its distributions, so none is used.
std::vector<float> make_gradients(std::int64_t count) {
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run must be the same
  std::vector<float> gradients(count);
  for (float& gradient : gradients) {
    const auto bits = static_cast<std::int32_t>(random());
    gradient = std::ldexp(static_cast<float>(bits >> 7), -24 - (bits & 7));
  }
  return gradients;
}

std::uint64_t report(const std::string& where, const demo::result<idx::host>& result) {
  const std::span touched(result.touched.data(), result.touched.size());
  const std::span rows(result.rows.data(), result.rows.size());
  const std::uint64_t hash = demo::hash(std::as_bytes(rows), demo::hash(std::as_bytes(touched)));
  std::printf("%-18s %9.3f ms  %zu rows  hash %016" PRIx64 "\n", where.c_str(), result.milliseconds,
              touched.size(), hash);
  return hash;
}

bool hashes_agree(const std::string& path) {
  const std::vector<std::int64_t> words = demo::read_tokens(path, demo::vocabulary);
  const std::int64_t count = std::ssize(words);
  const std::vector<float> values = make_gradients(count * demo::width);
  const idx::view<const std::int64_t> tokens{words.data(), {count}};
  const idx::view<const float> gradients{values.data(), {count, demo::width}};
  std::printf("%" PRId64 " words into a table of %" PRId64 " x %" PRId64 " floats\n", count,
              demo::vocabulary, demo::width);

  idx::thread_pool serial{1};
  const std::uint64_t expected =
      report("one thread", demo::accumulate(idx::host{serial}, tokens, gradients));

  const idx::host cpu{};
  bool agree = expected == report("all threads (" + std::to_string(cpu.concurrency()) + ")",
                                  demo::accumulate(cpu, tokens, gradients));

#ifdef DEMO_HAS_CUDA
  if (const auto reason = demo::why_no_gpu()) {
    std::printf("%-18s skipped: %s\n", "GPU", reason->c_str());
  } else {
    agree &= expected == report("GPU", demo::accumulate_on_gpu(tokens, gradients));
  }
#else
  std::printf("%-18s skipped: built without CUDA\n", "GPU");
#endif
  return agree;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: idx_demo FILE\n", stderr);
    return 2;
  }
  try {
    if (hashes_agree(argv[1])) return 0;
    std::fputs("demo: the hashes differ\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "demo: %s\n", error.what());
  }
  return 1;
}
