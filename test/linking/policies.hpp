#pragma once

#include <idx/idx.hpp>

extern template struct idx::policy<float, idx::host, idx::mode::deterministic>;

#ifdef __CUDACC__
#include <idx/device.cuh>

extern template struct idx::policy<float, idx::device, idx::mode::deterministic>;
#endif
