// The same unit under nvcc, beside the CUDA space.
#include <idx/device.cuh>

#include "unit.cpp"  // NOLINT(bugprone-suspicious-include)

std::vector<float> gpu_unit(const std::vector<int>& index, const std::vector<float>& values) {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) return {};
  const idx::device gpu;
  auto narrow = idx::to_device(gpu, sums{}.narrow);
  idx::index_add(gpu, narrow, 0, idx::to_device(gpu, index), idx::to_device(gpu, values),
                 {.alpha = 0.1F});
  const auto result = idx::to_host(gpu, narrow);
  return {result.begin(), result.end()};
}
