// Results and scratch from a user's memory resource.
#pragma once

#include <memory_resource>
#include <new>
#include <utility>

#include "support/gradient.hpp"
#include "support/guarded_resource.hpp"
#include "support/space.hpp"

namespace test::host_memory {

TEST_CASE("a result holds memory from the resource until its last owner goes", "[memory]") {
  guarded_resource resource;
  const auto e = idx::host{}.memory(&resource);
  {
    auto first = idx::flip(e, iota<float>(1000), {0});
    CHECK(resource.account.held >= 4000);
    const auto second = std::move(first);
    CHECK(second(0) == 999);
    first = idx::copy(e, second);
    CHECK(resource.account.held >= 8000);
    first = {};
    CHECK(resource.account.held < 8000);
  }
  CHECK(resource.account.held == 0);
}

TEST_CASE("a failed allocation can be reported", "[memory]") {
  idx::status status;
  const auto e = idx::host{}.memory(std::pmr::null_memory_resource()).report(status);
  CHECK(idx::flip(e, iota<float>(10)).size() == 0);
  CHECK_THROWS_AS(status.rethrow(), std::bad_alloc);
}

TEST_CASE("releasing the cache spares live results", "[memory]") {
  const idx::host e;
  const auto values = noise<float>(1 << 20);
  const auto kept = idx::copy(e, values);
  CHECK(gradient{}.is_right_on(e));
  idx::release_cache(e);
  CHECK(gradient{}.is_right_on(e));
  CHECK_BITS(kept, values);
}

}  // namespace test::host_memory
