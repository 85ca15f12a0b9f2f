// The committed table is the reference's, and its inputs can tell a wrong result from a right one.
#include <algorithm>
#include <catch2/catch_message.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstring>
#include <map>
#include <string>

#include "digests/table.hpp"

namespace test::digests {
namespace {

using reference::operation;

const call& named(const std::string& name) {
  return *std::ranges::find(calls(), name, &call::name);
}

operands backwards(operands given, std::size_t item) {
  std::ranges::reverse(given.at.positions);
  std::ranges::reverse(given.values);
  for (auto at = given.values.begin(); at != given.values.end(); at += item) {
    std::reverse(at, at + item);
  }
  return given;
}

TEST_CASE("the reference gives the committed digests", "[digests]") {
  for (const auto& s : shapes) {
    for (const auto& c : calls()) {
      if (!is_listed(c, s)) continue;
      INFO(c.name << " on " << s.name);
      CHECK(digest_of(reference_result(c, s, operands_of(c, s))) == committed_digest(c, s));
    }
  }
}

TEST_CASE("another order of contributions gives other digests", "[digests]") {
  for (const auto& s : shapes) {
    for (const auto& c : calls()) {
      const bool rounds = c.type >= number::f32 && c.how.op < operation::amax;
      if (!is_listed(c, s) || !rounds || c.is_on_groups()) continue;
      INFO(c.name << " on " << s.name);
      const auto reordered = backwards(operands_of(c, s), item_size(c.type));
      CHECK(digest_of(reference_result(c, s, reordered)) != committed_digest(c, s));
    }
  }
}

TEST_CASE("results hold every kind of value, but mostly ordinary ones", "[digests]") {
  for (const auto* name : {"float/sum", "float/prod", "float/mean-self", "float/amin"}) {
    std::map<int, std::size_t> kinds;
    std::size_t negative_zeros = 0;
    std::size_t total = 0;
    for (const auto& s : shapes) {
      if (s.is_large()) continue;
      const auto result = reference_result(named(name), s, operands_of(named(name), s));
      for (std::size_t i = 0; i < result.size(); i += sizeof(float), ++total) {
        float value = 0;
        std::memcpy(&value, &result[i], sizeof(value));
        ++kinds[std::fpclassify(value)];
        negative_zeros += value == 0 && std::signbit(value) ? 1 : 0;
      }
    }
    INFO(name);
    for (const int kind : {FP_NAN, FP_INFINITE, FP_SUBNORMAL}) CHECK(kinds[kind] > 20);
    CHECK(negative_zeros > 20);
    CHECK(kinds[FP_NORMAL] > total / 2);
  }
}

TEST_CASE("the hot shapes reach a third level of runs", "[digests]") {
  for (const std::string name : {"hot", "long", "tall"}) {
    const shape& s = *std::ranges::find(shapes, name, &shape::name);
    CHECK(std::ranges::count(random_indices(s.count, s.slots, s.kind), s.slots / 3) > 65'536);
  }
}

}  // namespace
}  // namespace test::digests
