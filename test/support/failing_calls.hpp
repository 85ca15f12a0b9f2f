// Makes each allocation of each call in the table fail in turn.
#pragma once

#include <new>

#include "support/calls.hpp"
#include "support/ledger.hpp"

namespace test {

// Returns how many allocations there were to fail.
inline int64_t fail_each_allocation(const listed_call& call, const space& e, scene& s,
                                    ledger& account) {
  call.set_stage(s);
  const auto before = s.destinations();
  call.run(e, s);
  const auto right = s.outcome();
  for (int64_t allowed = 0;; ++allowed) {
    INFO("allocation " << allowed);
    call.set_stage(s);
    const std::size_t held = account.held;
    bool threw = false;
    account.allowed = allowed;
    try {
      call.run(e, s);
    } catch (const std::bad_alloc&) {
      threw = true;
    }
    const bool failed = std::exchange(account.allowed, -1) < 0;
    const std::size_t held_after = account.held;
    REQUIRE(threw == failed);
    if (threw) {
      CHECK(held_after == held);
      const bool is_untouched = s.destinations() == before;
      CHECK(is_untouched);
      call.run(e, s);
    }
    const bool next_is_right = s.outcome() == right;
    CHECK(next_is_right);
    if (!failed) return allowed;
  }
}

// `account` must be the ledger of the memory that `given` draws on.
inline void fail_each_allocation(const space& given, const scene_plan& plan, ledger& account) {
  INFO(plan.name());
  scene s{plan};
  const space e = s.executor(given);
  int64_t failures = 0;
  for (const auto& call : every_call()) {
    for (const route way : routes_of(call, e, s)) {
      INFO(call.label << ", " << name_of(way));
      failures += fail_each_allocation(call, idx::detail::forced(e, way), s, account);
    }
    s.drop_outputs();
  }
  CHECK(failures > 0);
  CHECK(s.inputs_are_unchanged());
}

}  // namespace test
