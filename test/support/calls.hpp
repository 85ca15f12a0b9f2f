// The table of calls: every public operation, on a scene's arguments. Its rows are in both/calls/,
// each in the translation unit that has its engines already, so the tests that use it compile none.
#pragma once

#include <string>
#include <vector>

#include "support/reducing.hpp"
#include "support/scene.hpp"

// The body of a row, in which `e` is the executor and `s` the scene.
#define CALL(...) [](const ::test::space& e, ::test::scene& s) { __VA_ARGS__; }

namespace test {

using list_member = const checked_list scene::*;

struct listed_call {
  std::string label;   // the function's name, and then any remark
  list_member checks;  // null if no data can make the call fail
  void (*run)(const space&, scene&);
  void (*prepare)(const space&, scene&) = nullptr;  // makes a grouping that the call needs

  // What its errors begin with.
  [[nodiscard]] std::string prefix() const {
    const std::string function = label.substr(0, label.find(','));
    return function.substr(0, function.find("_into")) + ": ";
  }

  void set_stage(scene& s) const {
    s.reset();
    if (prepare != nullptr) prepare(space{}, s);
  }
};

inline std::vector<listed_call>& every_call() {
  static std::vector<listed_call> table;
  return table;
}

// Each part of the table is added before `main`, as tests are.
struct table_part {
  explicit table_part(const std::vector<listed_call>& rows) {
    every_call().insert(every_call().end(), rows.begin(), rows.end());
  }
};

// The automatic route, and each other that the call takes when it is told to.
inline std::vector<route> routes_of(const listed_call& call, const space& e, scene& s) {
  std::vector<route> ways;
  for (const route way : every_route) {
    route taken = route::automatic;
    call.set_stage(s);
    call.run(idx::detail::forced(e, way, &taken), s);
    // A GPU has shortcuts that only the automatic route takes, and that it does not report.
    if (way == route::automatic || taken == way || (way == route::grouped && !space::is_host)) {
      ways.push_back(way);
    }
    if (space::is_host && taken == route::automatic) break;  // the call has no choice
  }
  return ways;
}

}  // namespace test
