// The tests that move values and add floats. One translation unit compiles their engines once.
#pragma once

#include "both/bad_indices.hpp"
#include "both/bounds.hpp"
#include "both/calls/indexing.hpp"
#include "both/errors.hpp"
#include "both/failed_allocations.hpp"
#include "both/huge.hpp"
#include "both/indexing_faults.hpp"
#include "both/keys.hpp"
#include "both/masks.hpp"
#include "both/nonzero.hpp"
#include "both/overlap.hpp"
#include "both/oversized.hpp"
#include "both/proportions.hpp"
#include "both/reads.hpp"
#include "both/rearranging.hpp"
#include "both/writes.hpp"
