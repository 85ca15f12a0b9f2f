// gather_reduce and the softmax family have the digests that the committed table gives.
#pragma once

#include "digests/expect.hpp"
#include "digests/groups.hpp"

namespace test {

// On each route of `e`.
inline void check_group_digests(const space& e) {
  digests::expect_none(digests::compare_groups(digests::on_each_route(e)));
}

SPACE_TEST("operations on groups have the table's digests", "[digests][large]") {
  digests::expect_none(digests::compare_groups(digests::usual_conditions()));
}

}  // namespace test
