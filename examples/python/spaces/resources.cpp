// Pools, streams and caches.
#include "spaces/space.hpp"

namespace binding {

void release_cache(here space, const executor& settings) {
  idx::release_cache(plain_executor(space, settings));
}

#ifdef __CUDACC__
namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) idx::detail::fail<idx::device_error>("idx", cudaGetErrorString(error));
}

}  // namespace

int current_gpu() {
  int ordinal = 0;
  check(cudaGetDevice(&ordinal));
  return ordinal;
}

void order_streams(int ordinal, std::uintptr_t earlier, std::uintptr_t later) {
  const int previous = current_gpu();
  check(cudaSetDevice(ordinal));
  cudaEvent_t done = nullptr;
  cudaError_t error = cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  if (error == cudaSuccess) error = cudaEventRecord(done, as_stream(earlier));
  if (error == cudaSuccess) error = cudaStreamWaitEvent(as_stream(later), done);
  if (done != nullptr) cudaEventDestroy(done);
  cudaSetDevice(previous);
  check(error);
}
#else
std::shared_ptr<void> make_pool(std::size_t threads) {
  return std::make_shared<idx::thread_pool>(threads);
}
#endif

}  // namespace binding
