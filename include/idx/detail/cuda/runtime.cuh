// Thin wrappers over the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <mutex>
#include <new>
#include <vector>

#include "../../status.hpp"

namespace idx::detail::gpu {

inline void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // so that the caller's next check does not find it again
  if (error == cudaErrorMemoryAllocation) throw std::bad_alloc{};
  fail<device_error>("CUDA", cudaGetErrorString(error));
}

inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus capture{};
  check(cudaStreamIsCapturing(stream, &capture));
  return capture != cudaStreamCaptureStatusNone;
}

// Unlike a handle, an id is never used again.
inline unsigned long long stream_id(cudaStream_t stream) {
  unsigned long long id = 0;
  check(cudaStreamGetId(stream, &id));
  return id;
}

// Makes a device current for a while. A negative ordinal means the one that already is.
class device_scope {
 public:
  explicit device_scope(int ordinal) {
    check(cudaGetDevice(&previous_));
    ordinal_ = ordinal < 0 ? previous_ : ordinal;
    if (ordinal_ != previous_) check(cudaSetDevice(ordinal_));
  }
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope() {
    if (ordinal_ != previous_) cudaSetDevice(previous_);
  }

  [[nodiscard]] int ordinal() const { return ordinal_; }

 private:
  int previous_ = 0;
  int ordinal_ = 0;
};

// Allows idx's own housekeeping while this thread, or another, captures a graph.
class beside_capture {
 public:
  beside_capture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  beside_capture(const beside_capture&) = delete;
  beside_capture& operator=(const beside_capture&) = delete;
  ~beside_capture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// A cleared record in pinned memory. Pinning is slow, so records come in slabs and are recycled.
inline std::shared_ptr<fault_record> make_record() {
  struct stock {
    std::mutex mutex;
    std::vector<fault_record*> spare;
    size_t made = 0;
  };
  static auto& records = *new stock;  // never destroyed: a status may be static too
  std::unique_lock lock{records.mutex};
  if (records.spare.empty()) {
    constexpr size_t slab_size = 256;
    records.spare.reserve(records.made += slab_size);
    const beside_capture allowed;
    fault_record* slab = nullptr;
    check(cudaHostAlloc(&slab, slab_size * sizeof(fault_record), cudaHostAllocPortable));
    for (size_t i = 0; i < slab_size; ++i) records.spare.push_back(slab + i);
  }
  fault_record* record = records.spare.back();
  records.spare.pop_back();
  lock.unlock();
  *record = {};
  return {record, [](fault_record* used) {
            const std::scoped_lock relock{records.mutex};
            records.spare.push_back(used);
          }};
}

}  // namespace idx::detail::gpu
