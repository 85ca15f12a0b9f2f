#include "policies.hpp"

template struct idx::policy<float, idx::device, idx::mode::deterministic>;
