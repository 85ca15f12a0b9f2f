// idx's own memory on one device: a bounded stream-ordered pool, and blocks that graphs own.
#pragma once

#include <atomic>

#include "runtime.cuh"
#include "tuning.cuh"

namespace idx::detail::gpu {

class cache {
 public:
  explicit cache(int ordinal) : ordinal_{ordinal} {
    size_t free = 0;
    check(cudaMemGetInfo(&free, &capacity_));
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, ordinal};
    check(cudaMemPoolCreate(&pool_, &properties));
    uint64_t kept = capacity_ / tuning::cached_fraction;
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept));
    int hidden_waits = 0;
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolReuseAllowInternalDependencies, &hidden_waits));
    check(cudaStreamCreateWithFlags(&aside_, cudaStreamNonBlocking));
  }

  void* take(size_t bytes, cudaStream_t stream) {
    if (bytes > capacity_) throw std::bad_alloc{};
    const beside_capture allowed;
    if (has_orphans_) free_orphans();
    void* block = nullptr;
    check(cudaMallocFromPoolAsync(&block, bytes, pool_, stream));
    return block;
  }

  // A block that is freed in the order of `stream`.
  std::shared_ptr<void> allocate(size_t bytes, cudaStream_t stream) {
    return {take(bytes, stream), [this, stream](void* block) {
              quietly([&] {
                if (is_capturing(stream)) return share_with_graph(adopt(block), stream);
                const beside_capture allowed;
                check(cudaFreeAsync(block, stream));
              });
            }};
  }

  // A block that lasts as long as the graph which `stream` is capturing, and as the returned owner.
  // A graph's own allocation nodes would bar it from being cloned or instantiated twice.
  std::shared_ptr<void> allocate_for_graph(size_t bytes, cudaStream_t stream) {
    const beside_capture allowed;
    std::shared_ptr<void> block = adopt(take(bytes, aside_));
    check(cudaStreamSynchronize(aside_));
    share_with_graph(block, stream);
    return {
        block.get(), [this, stream, block](void* /*same*/) {
          quietly([&] { is_capturing(stream) ? share_with_graph(block, stream) : follow(stream); });
        }};
  }

  void release() {
    free_orphans();
    check(cudaStreamSynchronize(aside_));
    check(cudaMemPoolTrimTo(pool_, 0));
  }

 private:
  // For destructors, which may run after the runtime has shut down. At worst a block is lost.
  template <class Work>
  void quietly(Work work) const noexcept {
    try {
      const device_scope scope{ordinal_};
      work();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  // A graph drops its blocks on a thread that may not call CUDA, so they are freed later.
  std::shared_ptr<void> adopt(void* block) {
    return {block, [this](void* orphan) {
              const std::scoped_lock lock{mutex_};
              orphans_.push_back(orphan);
              has_orphans_ = true;
            }};
  }

  void free_orphans() {
    std::vector<void*> blocks;
    {
      const std::scoped_lock lock{mutex_};
      blocks.swap(orphans_);
      has_orphans_ = false;
    }
    for (void* block : blocks) check(cudaFreeAsync(block, aside_));
  }

  // Orphans are freed only after the work that `stream` now holds.
  void follow(cudaStream_t stream) const {
    cudaEvent_t reached = nullptr;
    check(cudaEventCreateWithFlags(&reached, cudaEventDisableTiming));
    const std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> owner{reached, cudaEventDestroy};
    check(cudaEventRecord(reached, stream));
    check(cudaStreamWaitEvent(aside_, reached));
  }

  static void share_with_graph(const std::shared_ptr<void>& block, cudaStream_t stream) {
    cudaStreamCaptureStatus capture{};
    cudaGraph_t graph = nullptr;
    check(cudaStreamGetCaptureInfo(stream, &capture, nullptr, &graph));
    cudaUserObject_t share = nullptr;
    check(cudaUserObjectCreate(&share, new std::shared_ptr<void>{block}, 1,
                               cudaUserObjectNoDestructorSync));
    check(cudaGraphRetainUserObject(graph, share, 1, cudaGraphUserObjectMove));
  }

  int ordinal_;
  size_t capacity_ = 0;
  cudaMemPool_t pool_ = nullptr;
  cudaStream_t aside_ = nullptr;
  std::mutex mutex_;
  std::vector<void*> orphans_;
  std::atomic<bool> has_orphans_ = false;
};

}  // namespace idx::detail::gpu
