#include <cuda_runtime_api.h>

#include <catch2/catch_test_macros.hpp>
#include <stdexcept>

#include "support/memory.hpp"

namespace test::memory {
namespace {

void must(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error{cudaGetErrorString(result)};
}

void transfer(void* to, const void* from, std::size_t size, cudaMemcpyKind direction) {
  must(cudaDeviceSynchronize());
  must(cudaMemcpy(to, from, size, direction));
  must(cudaDeviceSynchronize());
}

}  // namespace

void require_space() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) SKIP("no GPU");
}

std::size_t available() {
  std::size_t unused = 0;
  std::size_t total = 0;
  must(cudaMemGetInfo(&unused, &total));
  return unused;
}

std::byte* allocate(std::size_t size) {
  void* block = nullptr;
  if (cudaMalloc(&block, size) == cudaErrorMemoryAllocation) cudaGetLastError();
  return static_cast<std::byte*>(block);
}

void release(std::byte* block) { cudaFree(block); }

void write(void* to, const void* from_host, std::size_t size) {
  transfer(to, from_host, size, cudaMemcpyHostToDevice);
}

void read(void* to_host, const void* from, std::size_t size) {
  transfer(to_host, from, size, cudaMemcpyDeviceToHost);
}

void fill(void* block, std::size_t size, std::byte value) {
  must(cudaDeviceSynchronize());
  must(cudaMemset(block, std::to_integer<int>(value), size));
  must(cudaDeviceSynchronize());
}

bool healthy() {
  return cudaDeviceSynchronize() == cudaSuccess && cudaGetLastError() == cudaSuccess;
}

}  // namespace test::memory
