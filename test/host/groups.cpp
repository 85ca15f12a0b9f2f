#include "both/groups.hpp"

#include "fuzz/seeded.hpp"
#include "host/groups.hpp"
