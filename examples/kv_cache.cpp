// Appends each step's keys and values to a paged cache. The batch has a fixed size, and a sequence
// that has finished gets the slot -1. So on the GPU one captured graph serves every step.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "space.hpp"

namespace {

using std::int64_t;

constexpr int64_t batch = 8;
constexpr int64_t steps = 40;
constexpr int64_t page_size = 16;
constexpr int64_t pages = 32;
constexpr int64_t width = 4 * 64;  // heads times their size

struct decoder {
  explicit decoder(const example::space& e)
      : cache{e, {2, pages * page_size, width}}, slots{e, {batch}}, fresh{e, {2, batch, width}} {
    idx::index_put(e, cache, idx::at(idx::ellipsis), 0);
  }

  // With the default bounds -1 would be an error; it could never land in the last slot.
  template <class Executor>
  void append(const Executor& e) {
    idx::index_copy(e.bounds(idx::bounds::pad).unique(), cache, 1, slots, fresh);
  }

  idx::array<idx::half, example::space> cache;  // the keys, then the values
  idx::array<std::int32_t, example::space> slots;
  idx::array<idx::half, example::space> fresh;
};

#ifdef __CUDACC__
// An async call never waits, so it can be captured. A bad slot in any replay lands in the status.
class appender {
 public:
  appender(const idx::device& gpu, decoder& model) : stream_{gpu.stream()} {
    cudaGraph_t graph = nullptr;
    example::check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    model.append(gpu.async(status_));
    example::check(cudaStreamEndCapture(stream_, &graph));
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner{graph, cudaGraphDestroy};
    status_.rethrow();
    cudaGraphExec_t runnable = nullptr;
    example::check(cudaGraphInstantiate(&runnable, graph, 0));
    runnable_.reset(runnable, cudaGraphExecDestroy);
  }

  void operator()() const {
    example::check(cudaGraphLaunch(runnable_.get(), stream_));
    example::check(cudaStreamSynchronize(stream_));
    status_.rethrow();
  }

 private:
  cudaStream_t stream_;
  idx::status status_;
  std::shared_ptr<CUgraphExec_st> runnable_;
};
#else
auto appender(const idx::host& cpu, decoder& model) {
  return [cpu, &model] { model.append(cpu); };
}
#endif

void decode(const example::space& e) {
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run must be the same
  std::vector<std::int32_t> page_table(pages);  // each sequence owns a stretch of it
  std::iota(page_table.begin(), page_table.end(), 0);
  std::shuffle(page_table.begin(), page_table.end(), random);

  decoder model{e};
  const auto append = appender(e, model);
  auto expected = example::download(e, model.cache);
  int padded = 0;
  for (int64_t step = 0; step < steps; ++step) {
    idx::array<idx::half, idx::host> fresh{{2, batch, width}};
    for (idx::half& value : fresh) value = idx::half{random() % 2000 + 1};
    std::vector<std::int32_t> slots(batch, -1);
    for (int64_t sequence = 0; sequence < batch; ++sequence) {
      if (step >= steps - 4 * sequence) {
        ++padded;
        continue;
      }
      const int64_t page = page_table[sequence * (pages / batch) + step / page_size];
      slots[sequence] = static_cast<std::int32_t>(page * page_size + step % page_size);
      for (const int part : {0, 1}) {
        std::copy_n(&fresh(part, sequence, 0), width, &expected(part, slots[sequence], 0));
      }
    }
    // A graph reads the same addresses at each replay, so the step's inputs are copied there.
    idx::copy_into(e, model.slots, example::upload(e, slots));
    idx::copy_into(e, model.fresh, example::upload(e, fresh));
    append();
  }

  const auto got = example::download(e, model.cache);
  example::require(std::memcmp(got.data(), expected.data(), got.size() * sizeof(idx::half)) == 0,
                   "the cache holds each token in its slot, and nothing else");
  std::printf("%d steps of %d sequences, with %d padded slots\n", int{steps}, int{batch}, padded);
}

}  // namespace

int main() { return example::run("kv_cache", decode); }
