#include "both/groups.hpp"

#include "device/group_graphs.cuh"
