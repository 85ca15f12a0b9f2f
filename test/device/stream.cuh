// An owned stream, and graphs captured from it.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

#include "support/space.hpp"

namespace test {

template <auto Destroy>
struct destroyer {
  void operator()(auto* handle) const { Destroy(handle); }
};

template <class Handle, auto Destroy>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, destroyer<Destroy>>;

// Does not wait for the default stream, so work that strays onto that one shows as a race.
class stream {
 public:
  stream() {
    cudaStream_t handle = nullptr;
    REQUIRE(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking) == cudaSuccess);
    handle_.reset(handle);
  }

  [[nodiscard]] cudaStream_t get() const { return handle_.get(); }
  void wait() const { REQUIRE(cudaStreamSynchronize(get()) == cudaSuccess); }

 private:
  owned<cudaStream_t, cudaStreamDestroy> handle_;
};

class graph {
 public:
  // Global capture fails if the calls wait, or allocate outside the stream.
  template <class F>
  graph(const stream& queue, const F& calls) : queue_{&queue} {
    REQUIRE(cudaStreamBeginCapture(queue.get(), cudaStreamCaptureModeGlobal) == cudaSuccess);
    const auto thrown = message_of<std::exception>(calls);
    cudaGraph_t captured = nullptr;
    const auto ended = cudaStreamEndCapture(queue.get(), &captured);
    captured_.reset(captured);
    REQUIRE(thrown == "no error");
    REQUIRE(ended == cudaSuccess);
    cudaGraphExec_t runnable = nullptr;
    REQUIRE(cudaGraphInstantiate(&runnable, captured, 0) == cudaSuccess);
    runnable_.reset(runnable);
  }

  void replay() const {
    REQUIRE(cudaGraphLaunch(runnable_.get(), queue_->get()) == cudaSuccess);
    queue_->wait();
  }

 private:
  const stream* queue_;
  owned<cudaGraph_t, cudaGraphDestroy> captured_;
  owned<cudaGraphExec_t, cudaGraphExecDestroy> runnable_;
};

struct stream_fixture : needs_space {
  stream queue;
  idx::status status;
  idx::device gpu{queue.get()};
};

}  // namespace test

// Declares a test in which `gpu` is an executor on the stream `queue`, and `status` is clear.
#define STREAM_TEST(...) TEST_CASE_METHOD(::test::stream_fixture, __VA_ARGS__)
