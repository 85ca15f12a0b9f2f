// Stream order, and calls that do not wait.
#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <thread>
#include <vector>

#include "device/stream.cuh"
#include "support/gradient.hpp"

namespace test::streams {

// Holds a stream up until it is opened. It gives way by itself in the end, so a wait cannot hang.
class gate {
 public:
  explicit gate(const stream& queue) : queue_{&queue} {
    REQUIRE(cudaLaunchHostFunc(queue.get(), hold, this) == cudaSuccess);
  }
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() {
    opened_.set_value();
    cudaStreamSynchronize(queue_->get());
  }

  [[nodiscard]] bool still_shut() const { return !passed_; }

 private:
  static void hold(void* self) {
    auto& that = *static_cast<gate*>(self);
    that.opening_.wait_for(std::chrono::seconds{10});
    that.passed_ = true;
  }

  const stream* queue_;
  std::promise<void> opened_;
  std::future<void> opening_ = opened_.get_future();
  std::atomic<bool> passed_ = false;
};

STREAM_TEST("a call has finished when it returns", "[streams]") {
  const gradient g{64};
  const auto x = g.table();
  idx::index_add(gpu, x, 0, g.index, g.source);
  CHECK(cudaStreamQuery(queue.get()) == cudaSuccess);
  CHECK(g.is_right_on(idx::device{0, queue.get()}));
  STATIC_CHECK(idx::device::waits);
  STATIC_CHECK_FALSE(decltype(gpu.async(status))::waits);
}

STREAM_TEST("async calls do not wait, and run in stream order", "[streams]") {
  const gradient g;
  const auto x = g.table();
  const auto out = blank<float>(g.shape);
  const auto truth = random_flags(size_of(g.shape), 0.5);
  const tensor<bool> mask{g.shape, truth};
  const auto calls = [&] {
    const auto e = gpu.async(status);
    idx::index_add(e, x, 0, g.index, g.source);
    const auto flipped = idx::flip(e, x, {0});
    idx::index_put(e, x, idx::at(mask), 5);
    idx::masked_scatter(e, x, mask, flipped);
    idx::copy_into(e, out, x);
  };
  // Loading a kernel for the first time can itself wait.
  calls();
  x.store(g.old);
  out.store(g.old);
  {
    const gate shut{queue};
    calls();
    CHECK(shut.still_shut());
  }
  CHECK(status.ok());
  CHECK_BITS(out, assigned(g.expected, reference::where(truth),
                           picked(g.expected, reference::flipped(g.shape, {0}))));
}

STREAM_TEST("a result that goes during a capture waits for the work before that",
            "[streams][memory][unsanitized]") {
  using array = idx::array<float, idx::device>;
  const stream other;
  const idx::device elsewhere{other.get()};
  idx::release_cache(gpu);
  std::optional<array> result{std::in_place, gpu, idx::dims{16 << 20}};
  const float* const in_use = result->data();
  const gate shut{queue};
  static_cast<void>(graph{queue, [&] { result.reset(); }});
  std::this_thread::sleep_for(std::chrono::milliseconds{50});  // CUDA drops a graph's blocks later
  std::vector<array> fresh;
  for (int i = 0; i < 3; ++i)
    CHECK(fresh.emplace_back(elsewhere, idx::dims{16 << 20}).data() != in_use);
}

STREAM_TEST("a nosync call waits for its errors and its count, and for nothing else", "[streams]") {
  const auto e = gpu.nosync();
  const auto x = vector_of<float>({0, 2, 0, 4});
  const auto out = blank<float>({4});
  idx::flip_into(e, out, x, {0});  // loading a kernel can itself wait
  out.store({9, 9, 9, 9});
  {
    const gate shut{queue};
    idx::flip_into(e, out, x, {0});
    CHECK(shut.still_shut());
  }
  CHECK_BITS(out, {4, 0, 2, 0});
  const auto found = idx::nonzero(e, x);
  CHECK(shape_of(found) == integers{2, 1});
  const auto back = idx::to_host(e, found);
  CHECK(integers(back.begin(), back.end()) == integers{1, 3});
  CHECK_REFUSED(idx::index_error, "index_fill", idx::index_fill(e, x, 0, indices({1, 4}), 7));
  CHECK_REFUSED(idx::shape_error, "masked_scatter",
                idx::masked_scatter(e, x, vector_of<bool>({1, 1, 0, 0}), vector_of<float>({5})));
  CHECK_BITS(x, {0, 2, 0, 4});
}

STREAM_TEST("an async status keeps its first error while later calls run", "[streams][errors]") {
  const auto e = gpu.async(status);
  const auto x = vector_of<float>({1, 2, 3});
  const auto late = indices({0, 1, 7});
  const auto early = indices({9});
  const auto good = indices({1});
  idx::index_add(e, x, 0, late, 10);
  idx::index_fill(e, x, 0, early, 10);
  idx::index_add(e, x, 5, good, 10);
  idx::index_add(e, x, 0, good, 10);
  queue.wait();
  const std::string first = "index_add: index 7 at position 2 is out of range for axis 0 of size 3";
  CHECK(status.message() == first);
  CHECK(message_of<idx::index_error>([&] { status.rethrow(); }) == first);
  CHECK_BITS(x, {1, 12, 3});

  status.clear();
  idx::index_add(e, x, 0, good, 10);
  queue.wait();
  CHECK(status.ok());
  CHECK(idx::index_select(e, x, 5, good).size() == 0);
  CHECK_REFUSED(idx::shape_error, "index_select", status.rethrow());
}

STREAM_TEST("values that do not fit a mask are reported under async", "[streams][errors]") {
  const auto e = gpu.async(status);
  const auto x = vector_of<float>({1, 2, 3, 4});
  const auto mask = vector_of<bool>({1, 0, 1, 1});
  const auto pair = vector_of<float>({8, 9});
  idx::masked_scatter(e, x, mask, pair);
  queue.wait();
  CHECK_REFUSED(idx::shape_error, "masked_scatter", status.rethrow());
  status.clear();
  idx::index_put(e, x, idx::at(mask), pair);
  queue.wait();
  CHECK_REFUSED(idx::shape_error, "index_put", status.rethrow());
  CHECK_BITS(x, {1, 2, 3, 4});
}

STREAM_TEST("streams that run at once do not share scratch", "[streams]") {
  const gradient g{1, 1'000'000};
  const std::vector<stream> queues(4);
  std::vector<tensor<float>> tables;
  tables.reserve(12);
  while (tables.size() < 12) tables.push_back(g.table());
  for (std::size_t i = 0; i < tables.size(); ++i) {
    idx::index_add(idx::device{queues[i % 4].get()}.async(status), tables[i], 0, g.index, g.source);
  }
  for (const auto& x : tables) CHECK_BITS(x, g.expected);
  CHECK(status.ok());
}

STREAM_TEST("threads may call at once, and each gets its own error", "[streams]") {
  const gradient g;
  const auto x = zeros<float>({1});
  std::atomic<int> right{0};
  std::vector<std::jthread> callers(4);
  for (int64_t i = 0; i < 4; ++i) {
    callers[i] = std::jthread{[&, i] {
      const idx::device e{cudaStreamPerThread};
      const auto bad = indices({i + 1});
      for (int round = 0; round < 5; ++round) {
        const auto message = message_of<idx::index_error>([&] { return idx::take(e, x, bad); });
        if (message.starts_with("take: index " + std::to_string(i + 1)) && g.is_right_on(e))
          ++right;
      }
    }};
  }
  callers.clear();
  CHECK(right == 20);
}

}  // namespace test::streams
