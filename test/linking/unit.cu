// The same unit under nvcc, beside the CUDA space.
#include <idx/device.cuh>

#include "unit.cpp"  // NOLINT(bugprone-suspicious-include)
