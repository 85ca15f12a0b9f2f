#pragma once

#include <idx/idx.hpp>

extern template struct idx::policy<float, idx::host, idx::mode::deterministic>;
