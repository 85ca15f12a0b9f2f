// The operators' schemas, and their CPU kernels on PyTorch's threads and allocator.
#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <torch/library.h>

#include "operators.hpp"

namespace {

struct torch_threads {
  static int concurrency() { return at::get_num_threads(); }

  template <class Task>
  static void bulk(std::size_t count, Task task) {
    at::parallel_for(0, static_cast<std::int64_t>(count), 1, [&](auto begin, auto end) {
      for (auto i = begin; i < end; ++i) task(static_cast<std::size_t>(i));
    });
  }
} threads;

class torch_memory : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    TORCH_CHECK(alignment <= c10::gAlignment, "PyTorch cannot align to ", alignment, " bytes");
    return c10::GetCPUAllocator()->raw_allocate(bytes);
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    c10::GetCPUAllocator()->raw_deallocate(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
} memory;

at::Tensor index_add_on_cpu(const at::Tensor& x, std::int64_t dim, const at::Tensor& index,
                            const at::Tensor& source) {
  return extension::index_add(idx::host{threads}.memory(memory), x, dim, index, source);
}

at::Tensor index_select_on_cpu(const at::Tensor& x, std::int64_t dim, const at::Tensor& index) {
  return extension::index_select(idx::host{threads}.memory(memory), x, dim, index);
}

}  // namespace

TORCH_LIBRARY(idx, library) {
  library.def("index_add(Tensor x, int dim, Tensor index, Tensor source) -> Tensor");
  library.def("index_select(Tensor x, int dim, Tensor index) -> Tensor");
}

TORCH_LIBRARY_IMPL(idx, CPU, library) {
  library.impl("index_add", index_add_on_cpu);
  library.impl("index_select", index_select_on_cpu);
}
