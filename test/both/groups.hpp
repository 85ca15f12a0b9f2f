// The tests of groupings and of the operations on groups, as one translation unit.
#pragma once

#include "both/by_group.hpp"
#include "both/calls/groups.hpp"
#include "both/embedding.hpp"
#include "both/gather_reduce.hpp"
#include "both/generate.hpp"
#include "both/group_digests.hpp"
#include "both/grouping.hpp"
#include "both/huge_groups.hpp"
#include "both/softmax.hpp"
