#include "flags/same_bits.hpp"
