#include <idx/device.cuh>

#include <cuda/stream_ref>

#include <stdexcept>

#include "generator.hpp"
#include "group_operations.hpp"
#include "space.hpp"

namespace bench {
namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

cudaDeviceProp first_device() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
  return properties;
}

cudaStream_t make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

__global__ void generate(generator source) {
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  const std::int64_t first = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  for (std::int64_t i = first; i < source.size(); i += step) source.store(i);
}

struct counting_resource {
  void* allocate_async(std::size_t bytes, std::size_t /*alignment*/, cuda::stream_ref stream) {
    void* pointer = nullptr;
    check(cudaMallocAsync(&pointer, bytes, stream.get()));
    used.add(bytes);
    return pointer;
  }

  void deallocate_async(void* pointer, std::size_t bytes, std::size_t /*alignment*/,
                        cuda::stream_ref stream) {
    cudaFreeAsync(pointer, stream.get());  // a failure shows at the next wait
    used.remove(bytes);
  }

  usage used;
};

class cuda_space final : public space {
 public:
  ~cuda_space() override {
    cudaFree(arena_);
    cudaStreamDestroy(stream_);
  }

  std::string description() const override { return properties_.name; }

  std::size_t total_memory() const override { return properties_.totalGlobalMem; }

  std::byte* reserve(std::size_t bytes) override {
    check(cudaMalloc(&arena_, bytes));
    return arena_;
  }

  void fill(const operand& tensor, std::uint64_t seed) override {
    generate<<<8 * properties_.multiProcessorCount, 256, 0, stream_>>>(generator(tensor, seed));
    check(cudaGetLastError());
  }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_));
  }

  call bind(const workload& work) override { return bind_workload(gpu_.async(status_), work); }

  void wait() override {
    check(cudaStreamSynchronize(stream_));
    if (status_.ok()) return;
    const std::string message(status_.message());
    status_.clear();
    throw std::runtime_error(message);
  }

  std::size_t peak_scratch(const workload& work) override {
    counting_resource resource;
    bind_workload(gpu_.memory(resource).async(status_), work)();
    wait();
    return resource.used.peak();
  }

 private:
  cudaDeviceProp properties_ = first_device();
  cudaStream_t stream_ = make_stream();
  idx::device gpu_{stream_};
  idx::status status_;
  std::byte* arena_ = nullptr;
};

}  // namespace

std::unique_ptr<space> make_space() { return std::make_unique<cuda_space>(); }

}  // namespace bench
