#include "gpu.hpp"

#include <idx/device.cuh>

namespace demo {

std::optional<std::string> why_no_gpu() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error != cudaSuccess) return cudaGetErrorString(error);
  return std::nullopt;
}

result<idx::host> accumulate_on_gpu(const idx::view<const std::int64_t>& tokens,
                                    const idx::view<const float>& gradients) {
  const idx::device gpu{};
  const auto device_tokens = idx::to_device(gpu, tokens);
  const auto device_gradients = idx::to_device(gpu, gradients);
  const auto found = accumulate(gpu, device_tokens.view(), device_gradients.view());
  return {idx::to_host(gpu, found.touched), idx::to_host(gpu, found.rows), found.milliseconds};
}

}  // namespace demo
