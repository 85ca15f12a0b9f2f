// The operators' CUDA kernels, on PyTorch's current stream and caching allocator.
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include <idx/device.cuh>

#include "operators.hpp"

namespace {

// PyTorch aligns every block to 512 bytes, and reuses it only on its own stream.
struct torch_memory {
  static void* allocate_async(std::size_t bytes, std::size_t /*alignment*/, cudaStream_t stream) {
    return c10::cuda::CUDACachingAllocator::raw_alloc_with_stream(bytes, stream);
  }
  static void deallocate_async(void* block, std::size_t, std::size_t, cudaStream_t) {
    c10::cuda::CUDACachingAllocator::raw_delete(block);
  }
} memory;

idx::device current_stream() {
  return idx::device{c10::cuda::getCurrentCUDAStream().stream()}.memory(memory).nosync();
}

at::Tensor index_add_on_gpu(const at::Tensor& x, std::int64_t dim, const at::Tensor& index,
                            const at::Tensor& source) {
  const c10::cuda::CUDAGuard on{x.device()};
  return extension::index_add(current_stream(), x, dim, index, source);
}

at::Tensor index_select_on_gpu(const at::Tensor& x, std::int64_t dim, const at::Tensor& index) {
  const c10::cuda::CUDAGuard on{x.device()};
  return extension::index_select(current_stream(), x, dim, index);
}

}  // namespace

TORCH_LIBRARY_IMPL(idx, CUDA, library) {
  library.impl("index_add", index_add_on_gpu);
  library.impl("index_select", index_select_on_gpu);
}
