#include "both/groups.hpp"

#include "host/groups.hpp"
