// Calls that must not compile, each with its first error above it. See check.sh.
#include <idx/device.cuh>

__host__ __device__ bool is_big(float x) { return x > 9; }

void calls(const idx::device& gpu, idx::status& status, const idx::array<float, idx::host>& here,
           const idx::array<float, idx::device>& there, const idx::view<int>& counts,
           const idx::view<bool>& mask) {
  // refused: idx: a device executor cannot reach a host array; use idx::to_device
  idx::flip(gpu, here, {0});

  // refused: idx: a host executor cannot reach a device array; use idx::to_host
  idx::flip(idx::host{}, there, {0});

  // refused: idx: under async a size cannot depend on the data; use the _into twin
  idx::nonzero(gpu.async(status), there);

  // refused: idx: under async a size cannot depend on the data; use the _into twin
  idx::index(gpu.async(status), there, idx::at(mask));

  // refused: idx: under async a size cannot depend on the data; use the _into twin
  idx::repeat_interleave(gpu.async(status), there, counts);

  // refused: idx: under async a count cannot be returned; use count_nonzero_into
  idx::count_nonzero(gpu.async(status), there);

  // refused: idx: to_host has to wait, so it does not take an async executor
  idx::to_host(gpu.async(status), there);

  // refused: idx: the array is on the device already; use idx::copy
  idx::to_device(gpu, there);

  // refused: idx: on CUDA pass a functor or a lambda, not a function
  idx::count_nonzero(gpu, there, is_big);
}
