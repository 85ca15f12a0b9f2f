// Turns a comparison with the digest table into assertions.
#pragma once

#include "digests/compare.hpp"
#include "support/space.hpp"

namespace test::digests {

inline void expect_none(const findings& found) {
  CHECK(found.compared > 0);
  for (std::size_t i = 0; i < std::min<std::size_t>(found.mismatches.size(), 20); ++i) {
    UNSCOPED_INFO(found.mismatches[i]);
  }
  CHECK(found.mismatches.size() == 0);
}

}  // namespace test::digests
