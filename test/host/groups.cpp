#include "both/groups.hpp"

#include "host/grouping_costs.hpp"
