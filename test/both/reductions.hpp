// The tests that need many types and reductions. One translation unit compiles each pair once.
#pragma once

#include "both/accumulation.hpp"
#include "both/bincount.hpp"
#include "both/complex.hpp"
#include "both/digests.hpp"
#include "both/numeric_faults.hpp"
#include "both/routes.hpp"
#include "both/scalar_types.hpp"
#include "both/user_types.hpp"
#include "both/wide_rows.hpp"
