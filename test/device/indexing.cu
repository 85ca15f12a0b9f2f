#include "both/indexing.hpp"

// These need only the kernels that the tests above have compiled.
#include "device/graphs.cuh"
#include "device/memory.cuh"
#include "device/streams.cuh"
