// Calls that need memory, for the tests that make each allocation fail in turn.
#pragma once

#include <functional>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "support/gradient.hpp"
#include "support/ledger.hpp"
#include "support/reducing.hpp"

namespace test {

// `e` must draw its memory from a resource that keeps `account`.
inline void check_allocation_failures(const space& e, ledger& account) {
  int64_t failures = 0;
  for (const int64_t width : {1, 8}) {
    const gradient g{width, 100'000};
    const auto x = g.table();
    const auto order = indices(permutation(3000));
    const tensor<bool> mask{g.shape, random_flags(size_of(g.shape), 0.5)};
    const std::vector<std::pair<std::string, std::function<void(const space&)>>> calls{
        {"sum", [&](const space& on) { idx::index_add(on, x, 0, g.index, g.source); }},
        {"relaxed sum without self",
         [&](const space& on) {
           idx::index_reduce(on.relaxed(), x, 0, g.index, g.source, idx::sum,
                             {.include_self = false});
         }},
        {"assignment", [&](const space& on) { idx::index_copy(on, x, 0, g.index, g.source); }},
        {"overlap", [&](const space& on) { idx::index_copy(on, x, 0, order, x); }},
        {"mask key", [&](const space& on) { idx::index_put(on, x, idx::at(mask), 1, idx::sum); }},
        {"masked_scatter", [&](const space& on) { idx::masked_scatter(on, x, mask, x); }}};
    for (const auto& [name, call] : calls) {
      for (const auto way : every_route) {
        x.store(g.old);
        for (int64_t allowed = 0;; ++allowed, ++failures) {
          INFO(name << ", width " << width << ", " << name_of(way) << ", allocation " << allowed);
          account.allowed = allowed;
          const auto message =
              message_of<std::bad_alloc>([&, &run = call] { run(idx::detail::forced(e, way)); });
          CHECK(account.held == 0);
          if (message == "no error") break;
          CHECK_BITS(x, g.old);
        }
      }
    }
  }
  account.allowed = -1;
  CHECK(failures > 0);
}

}  // namespace test
