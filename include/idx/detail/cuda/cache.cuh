// idx's own memory on one device: a bounded stream-ordered pool, and blocks that graphs own.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <mutex>
#include <vector>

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
  }

  // A pool and its blocks outlast `cudaDeviceReset`, but streams and pinned pages do not. This
  // counts the device's lives, of which the first begins here too.
  int life() {
    if (is_pinned(witness_.get())) return life_;
    const std::scoped_lock lock{mutex_};
    if (is_pinned(witness_.get())) return life_;
    const beside_capture allowed;
    check(cudaStreamCreateWithFlags(&aside_, cudaStreamNonBlocking));
    ++life_;
    pin(witness_.get(), sizeof(page));
    return life_;
  }

  void* take(size_t bytes, cudaStream_t stream) {
    if (bytes > capacity_) throw std::bad_alloc{};
    const beside_capture allowed;
    void* block = nullptr;
    check(cudaMallocFromPoolAsync(&block, bytes, pool_, stream));
    return block;
  }

  // A block that is freed in the order of `stream`.
  std::shared_ptr<void> allocate(size_t wanted, cudaStream_t stream) {
    // In steps of an eighth, so that results whose size varies a little can share a spare.
    const size_t bytes = wanted > tuning::most_spare_block_bytes
                             ? wanted
                             : round_up(wanted, greater<int64_t>(std::bit_floor(wanted) / 8, 512));
    const unsigned long long id = stream_id(stream);
    if (has_orphans_) free_orphans(id, stream);
    void* reused = bytes <= tuning::most_spare_block_bytes ? take_spare(bytes, id) : nullptr;
    return {reused != nullptr ? reused : take(bytes, stream),
            [this, bytes, stream, id, born = life_.load()](void* block) {
              quietly([&] {
                life() == born ? free({block, bytes, id}, stream) : give_to_pool(block, aside_);
              });
            }};
  }

  // A block that lasts as long as the graph which `stream` is capturing, and as the returned owner.
  // A graph's own allocation nodes would bar it from being cloned or instantiated twice.
  std::shared_ptr<void> allocate_for_graph(size_t bytes, cudaStream_t stream) {
    const beside_capture allowed;
    if (has_orphans_) free_orphans(any_stream, aside_);
    std::shared_ptr<void> block = adopt({take(bytes, aside_), bytes, any_stream});
    check(cudaStreamSynchronize(aside_));
    share_with_graph(block, stream);
    return {block.get(), [this, stream, block, born = life_.load()](void* /*same*/) {
              quietly([&] {
                if (life() != born) return;
                is_capturing(stream) ? share_with_graph(block, stream) : follow(stream);
              });
            }};
  }

  // Spares may belong to streams that are gone, so this waits for the whole device.
  void release() {
    std::vector<spare> all;
    {
      const std::scoped_lock lock{mutex_};
      all.swap(spares_);
      spare_bytes_ = 0;
    }
    {
      const std::scoped_lock lock{orphans_mutex_};
      all.insert(all.end(), orphans_.begin(), orphans_.end());
      orphans_.clear();
    }
    check(cudaDeviceSynchronize());
    for (const spare& s : all) give_to_pool(s.block, aside_);
    check(cudaStreamSynchronize(aside_));
    check(cudaMemPoolTrimTo(pool_, 0));
  }

 private:
  // The pool takes as long over a block as a small call takes in all. So a few freed blocks wait
  // here for their stream, whose order makes it safe to use them again.
  struct spare {
    void* block;
    size_t bytes;
    unsigned long long stream;
  };

  static constexpr unsigned long long any_stream = ~0ULL;

  void free(const spare& s, cudaStream_t stream) {
    cudaStreamCaptureStatus capture{};
    if (cudaStreamIsCapturing(stream, &capture) != cudaSuccess) {
      cudaGetLastError();  // the legacy stream cannot be used while a blocking one captures
      adopt(s);
    } else if (capture != cudaStreamCaptureStatusNone) {
      share_with_graph(adopt(s), stream);
    } else if (s.bytes > tuning::most_spare_block_bytes) {
      give_to_pool(s.block, stream);
    } else {
      keep_spare(s.block, s.bytes, stream);
    }
  }

  void* take_spare(size_t bytes, unsigned long long id) {
    const std::scoped_lock lock{mutex_};
    const auto found = std::find_if(spares_.rbegin(), spares_.rend(), [&](const spare& s) {
      return s.stream == id && s.bytes == bytes;
    });
    if (found == spares_.rend()) return nullptr;
    void* block = found->block;
    spare_bytes_ -= bytes;
    spares_.erase(std::next(found).base());
    return block;
  }

  void keep_spare(void* block, size_t bytes, cudaStream_t stream) {
    const unsigned long long id = stream_id(stream);
    const std::scoped_lock lock{mutex_};
    spares_.push_back({block, bytes, id});
    spare_bytes_ += bytes;
    const auto own = std::ranges::count(spares_, id, &spare::stream);
    if (own > tuning::spares_a_stream || spares_.size() > tuning::spares)
      drop_oldest_spare(id, stream);
    while (spare_bytes_ > tuning::most_spare_bytes) drop_oldest_spare(id, stream);
  }

  // Another stream may no longer exist. This one has a spare, since the newest is its own.
  void drop_oldest_spare(unsigned long long id, cudaStream_t stream) {
    const auto oldest = std::ranges::find(spares_, id, &spare::stream);
    const spare dropped = *oldest;
    spare_bytes_ -= dropped.bytes;
    spares_.erase(oldest);
    give_to_pool(dropped.block, stream);
  }

  static void give_to_pool(void* block, cudaStream_t stream) {
    const beside_capture allowed;
    check(cudaFreeAsync(block, stream));
  }

  // For destructors, which may run after the runtime has shut down. At worst a block is lost.
  template <class Work>
  void quietly(Work work) const noexcept {
    try {
      const device_scope scope{ordinal_};
      work();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  // A graph drops its blocks on a thread that may not call CUDA, so they are freed later: by their
  // own stream, if work from before the capture may still use them.
  std::shared_ptr<void> adopt(const spare& orphan) {
    return {orphan.block, [this, orphan](void* /*same*/) {
              const std::scoped_lock lock{orphans_mutex_};
              orphans_.push_back(orphan);
              has_orphans_ = true;
            }};
  }

  void free_orphans(unsigned long long id, cudaStream_t stream) {
    std::vector<spare> due;
    {
      const std::scoped_lock lock{orphans_mutex_};
      const auto others = std::partition(orphans_.begin(), orphans_.end(), [&](const spare& s) {
        return s.stream == id || s.stream == any_stream;
      });
      due.assign(orphans_.begin(), others);
      orphans_.erase(orphans_.begin(), others);
      has_orphans_ = !orphans_.empty();
    }
    for (const spare& s : due) give_to_pool(s.block, s.stream == id ? stream : aside_);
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

  struct alignas(largest_page) page {};

  int ordinal_;
  std::unique_ptr<page> witness_ = std::make_unique<page>();
  std::atomic<int> life_ = 0;
  size_t capacity_ = 0;
  cudaMemPool_t pool_ = nullptr;
  cudaStream_t aside_ = nullptr;
  std::mutex mutex_;
  std::vector<spare> spares_;  // the oldest first
  size_t spare_bytes_ = 0;
  std::mutex orphans_mutex_;  // never held across a call of CUDA
  std::vector<spare> orphans_;
  std::atomic<bool> has_orphans_ = false;
};

}  // namespace idx::detail::gpu
