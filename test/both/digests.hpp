// Every indexed write has the digest that the committed table gives.
#pragma once

#include "digests/expect.hpp"
#include "digests/writes.hpp"

namespace test {

// On each route of `e`.
inline void check_digests(const space& e) {
  digests::expect_none(digests::compare_writes(digests::on_each_route(e)));
}

SPACE_TEST("indexed writes have the table's digests", "[digests][large]") {
  digests::expect_none(digests::compare_writes(digests::usual_conditions()));
}

}  // namespace test
