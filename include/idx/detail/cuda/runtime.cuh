// Thin wrappers over the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include <new>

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

// What idx pins is aligned to this, so that it shares no page with what others pin.
inline constexpr size_t largest_page = 65'536;

// Until the current device is reset.
inline void pin(void* memory, size_t bytes) {
  const beside_capture allowed;
  check(cudaHostRegister(memory, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped));
}

inline cudaPointerAttributes attributes_of(const void* memory) {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, memory));
  return found;
}

inline bool is_pinned(const void* memory) {
  return attributes_of(memory).type == cudaMemoryTypeHost;
}

}  // namespace idx::detail::gpu
