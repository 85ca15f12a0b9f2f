#include "policies.hpp"

template struct idx::policy<float, idx::host, idx::mode::deterministic>;
