// What each bounds mode does with an index outside its axis.
#pragma once

#include <limits>
#include <string>

#include "support/access.hpp"
#include "support/space.hpp"

namespace test::bounds {

using reference::outside;

struct tolerance {
  std::string name;
  idx::bounds mode;
  outside rule;
  index_maker make;
};

inline std::vector<tolerance> tolerances() {
  const auto inside = [](int64_t count, int64_t size) { return random_indices(count, size); };
  const auto either_end = [](int64_t count, int64_t size) {
    return random_integers(count, -size, size - 1);
  };
  const auto padded = [](int64_t count, int64_t size) {
    return random_indices(count, size, spread::padded);
  };
  const auto anything = [](int64_t count, int64_t size) {
    auto raw = random_integers(count, -2 * size, 2 * size);
    raw[1] = std::numeric_limits<int64_t>::min();
    raw[2] = std::numeric_limits<int64_t>::max();
    raw[3] = (int64_t{1} << 32) + 1;
    return raw;
  };
  return {{"strict", idx::bounds::strict, outside::leave_out, inside},
          {"unchecked", idx::bounds::unchecked, outside::leave_out, inside},
          {"from_end", idx::bounds::from_end, outside::wrap, either_end},
          {"pad", idx::bounds::pad, outside::leave_out, padded},
          {"skip", idx::bounds::skip, outside::leave_out, anything},
          {"clamp", idx::bounds::clamp, outside::clamp, anything},
          {"wrap", idx::bounds::wrap, outside::wrap, anything}};
}

inline void check_tolerated(const space& e, const access_plan& plan, const access& a) {
  const auto old = numbers<float>(size_of(plan.shape), flavour::whole);
  const auto values = numbers<float>(a.size(), flavour::whole, 2);
  const auto rough = numbers<float>(a.size());
  const tensor<float> x{plan.shape, old};
  const auto other = blank<float>(a.at().shape);
  CHECK_BITS(a.read(e, x, -7.0F), picked(old, a.at(), -7.0F));
  a.read_into(e, other, x);
  CHECK_BITS(other, picked(old, a.at()));

  other.store(values);
  a.reduce(e.relaxed(), x, other, idx::sum);
  CHECK_BITS(x, reduced<float>(old, a.at(), values));
  other.store(rough);
  a.reduce(e, x, other, idx::sum, false);
  CHECK_BITS(x, reduced<float>(old, a.at(), rough, {.include_self = false}));
  a.assign(e, x, other);
  CHECK_BITS(x, assigned(old, a.at(), rough));
}

SPACE_TEST("every operation follows every bounds mode", "[bounds]") {
  const std::vector<access_plan> plans{
      {{37}, 0, 20}, {{1500}, 0, 40'000}, {{9, 77}, 0, 30}, {{4, 6, 3}, 1, 11}};
  for (const auto& t : tolerances()) {
    for (const auto kind : every_family) {
      for (auto plan : plans) {
        INFO(t.name << ", " << describe(kind, plan));
        plan.make = t.make;
        plan.rule = t.rule;
        check_tolerated(e.bounds(t.mode), plan, access{kind, plan});
      }
    }
  }
}

SPACE_TEST("reads follow every bounds mode on every executor", "[bounds]") {
  const auto values = noise<float>(1000);
  const auto x = vector_of<float>(values);
  for (const auto& t : tolerances()) {
    const auto raw = t.make(100'003, 1000);
    const auto index = indices(raw);
    const auto at = flat(reference::resolve(raw, 1000, t.rule));
    for (const auto& v : variants()) {
      INFO(t.name << ", " << v.name);
      CHECK_PICKED(idx::take(v.executor.bounds(t.mode), x, index), values, at);
    }
  }
}

// Valid indices but for the last, which is `bad(size)`.
inline index_maker ending_in(int64_t (*bad)(int64_t size)) {
  return [bad](int64_t count, int64_t size) {
    auto raw = random_indices(count, size);
    raw.back() = bad(size);
    return raw;
  };
}

inline void check_refused(const space& e, family kind, const access_plan& plan) {
  INFO(describe(kind, plan));
  const access a{kind, plan};
  const auto old = numbers<float>(size_of(plan.shape));
  const tensor<float> x{plan.shape, old};
  const auto other = blank<float>(a.at().shape);
  const auto refuser = [](const auto& call) {
    const auto message = message_of<idx::index_error>(call);
    return message.substr(0, message.find(':'));
  };
  in_both_modes(e, [&](const auto& mode) {
    CHECK(refuser([&] { a.assign(mode, x, other); }) == names_of(kind).assign);
    CHECK(refuser([&] { a.reduce(mode, x, other, idx::sum, false); }) == names_of(kind).reduce);
    CHECK(refuser([&] { return a.read(mode, x); }) == names_of(kind).read);
    CHECK(refuser([&] { a.read_into(mode, other, x); }) == names_of(kind).read);
  });
  CHECK_BITS(x, old);
}

SPACE_TEST("an index just outside the valid range is refused before any write", "[bounds]") {
  const auto past_end = ending_in([](int64_t size) { return size; });
  const auto before_start = ending_in([](int64_t size) { return -size - 1; });
  const auto minus_one = ending_in([](int64_t) { return int64_t{-1}; });
  const auto minus_two = ending_in([](int64_t) { return int64_t{-2}; });
  for (const auto kind : every_family) {
    for (auto plan : {access_plan{{5}, 0, 3}, {{3000}, 0, 100'000}, {{9, 77}, 0, 30}}) {
      plan.make = past_end;
      check_refused(e, kind, plan);
      check_refused(e.unique(), kind, plan);
      check_refused(e.bounds(idx::bounds::pad), kind, plan);
      plan.make = before_start;
      check_refused(e.bounds(idx::bounds::from_end), kind, plan);
      plan.make = minus_one;
      check_refused(e.bounds(idx::bounds::strict), kind, plan);
      plan.make = minus_two;
      check_refused(e.bounds(idx::bounds::pad), kind, plan);
    }
  }
}

SPACE_TEST("the defaults accept a negative index where PyTorch does", "[bounds]") {
  const access_plan plan{.shape = {6, 2},
                         .count = 4,
                         .make = ending_in([](int64_t) { return int64_t{-1}; }),
                         .rule = outside::wrap};
  check_refused(e, family::index_select, plan);
  check_refused(e, family::gather, plan);
  for (const auto kind : {family::index, family::take_along_dim, family::take}) {
    INFO(describe(kind, plan));
    check_tolerated(e, plan, access{kind, plan});
  }
  const auto x = zeros<float>({3});
  CHECK_REFUSED(idx::index_error, "scatter_add", idx::scatter_add(e, x, 0, indices({-1}), 1));
}

SPACE_TEST("an unsigned index is never negative", "[bounds]") {
  const auto x = vector_of<float>({5, 6, 7, 8, 9, 10, 11});
  const auto largest = vector_of<uint64_t>({std::numeric_limits<uint64_t>::max()});
  const auto byte = vector_of<uint8_t>({255});
  CHECK_REFUSED(idx::index_error, "take", idx::take(e, x, byte));
  CHECK_REFUSED(idx::index_error, "take", idx::take(e.bounds(idx::bounds::pad), x, largest));
  CHECK_BITS(idx::take(e.bounds(idx::bounds::clamp), x, largest), {11});
  CHECK_BITS(idx::take(e.bounds(idx::bounds::wrap), x, largest), {6});
  CHECK_BITS(idx::take(e.bounds(idx::bounds::wrap), x, byte), {8});
}

SPACE_TEST("modes apply to integer keys and to each array, never to slices", "[bounds]") {
  const tensor<float> x{{2, 3}, iota<float>(6)};
  const auto skip = e.bounds(idx::bounds::skip);
  CHECK_BITS(idx::index(e.bounds(idx::bounds::clamp), x, idx::at(9)), {3, 4, 5});
  CHECK_BITS(idx::index(e.bounds(idx::bounds::wrap), x, idx::at(-3, idx::slice{1, 7})), {4, 5});
  CHECK_BITS(idx::index(e.bounds(idx::bounds::strict), x, idx::at(0, idx::slice{-1})), {2});
  CHECK_BITS(idx::index(skip, x, idx::at(2), {.fill = 9}), {9, 9, 9});
  CHECK_BITS(idx::index(skip, x, idx::at(indices({1, 2, 0}), indices({1, 0, 3})), {.fill = 9}),
             {4, 9, 9});
  CHECK_REFUSED(idx::index_error, "index",
                idx::index(e.bounds(idx::bounds::strict), x, idx::at(-1)));
  idx::index_put(skip, x, idx::at(2), 9);
  idx::index_fill(skip, x, 1, indices({3, -1}), 9);
  CHECK_BITS(x, iota<float>(6));
}

SPACE_TEST("an empty axis is an error unless the index is left out", "[bounds]") {
  const auto none = zeros<float>({0});
  CHECK_REFUSED(idx::index_error, "take",
                idx::take(e.bounds(idx::bounds::clamp), none, indices({0})));
  CHECK_REFUSED(idx::index_error, "take",
                idx::take(e.bounds(idx::bounds::wrap), none, indices({0})));
  CHECK_BITS(idx::take(e.bounds(idx::bounds::skip), none, indices({0}), {.fill = 3}), {3});
  CHECK_BITS(idx::take(e.bounds(idx::bounds::pad), none, indices({-1})), {0});
}

SPACE_TEST("indices are checked even where the result is empty", "[bounds]") {
  const auto x = zeros<float>({3, 0});
  const auto bad = indices({9});
  CHECK_REFUSED(idx::index_error, "index_add", idx::index_add(e, x, 0, bad, zeros<float>({1, 0})));
  CHECK_REFUSED(idx::index_error, "index_fill", idx::index_fill(e, x, 0, bad, 1));
  const auto y = zeros<float>({3, 3});
  CHECK_REFUSED(idx::index_error, "index", idx::index(e, y, idx::at(bad, idx::slice{0, 0})));
  CHECK_REFUSED(idx::index_error, "index", idx::index(e, y, idx::at(bad, indices({}))));
}

}  // namespace test::bounds
