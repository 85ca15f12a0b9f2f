// Runs the table's calls through the library, and compares their digests.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "digests/conditions.hpp"
#include "digests/table.hpp"

namespace test::digests {

using buffer = idx::array<std::byte, space>;

template <class T>
buffer uploaded(const space& e, const std::vector<T>& values) {
#ifdef __CUDACC__
  return idx::to_device(e, std::as_bytes(std::span{values}));
#else
  return idx::copy(e, std::as_bytes(std::span{values}));
#endif
}

inline std::string digest_of([[maybe_unused]] const space& e, const buffer& result) {
#ifdef __CUDACC__
  const auto seen = idx::to_host(e, result);
#else
  const auto& seen = result;
#endif
  return digest_of(std::span{seen.data(), static_cast<std::size_t>(seen.size())});
}

template <class T>
idx::view<T> typed(buffer& memory, const integers& extents) {
  return {reinterpret_cast<T*>(memory.data()), extents};
}

// One call on one shape, with its operands in the space under test.
struct trial {
  const call& c;
  const shape& s;
  const operands& given;
  space e;
  idx::index_view index;
  buffer& values;
  buffer& result;  // starts as a copy of the old values, or of the values if it has their shape
};

struct findings {
  std::size_t compared = 0;
  std::vector<std::string> mismatches;
};

inline void compare_entry(const call& c, const shape& s, const conditions& under,
                          const std::function<void(const trial&)>& run, findings& found) {
  const operands& given = operands_of(c, s);
  const space& first = under.front().executor;
  auto index = uploaded(first, c.what == action::gather ? given.targets : given.index);
  auto values = uploaded(first, given.values);
  const auto raw = typed<const std::int64_t>(index, {s.count});
  const idx::grouping prepared{first.bounds(idx::bounds::pad), raw, s.slots};
  const bool for_each_value = c.what == action::softmax || c.what == action::log_softmax;
  const auto expected = committed_digest(c, s);
  for (const auto& [name, executor, takes_grouping, mode] : under) {
    const space e = s.kind == spread::padded ? executor.bounds(idx::bounds::pad) : executor;
    const in_float_mode guard{mode};
    auto result = uploaded(e, for_each_value ? given.values : given.old);
    run({c, s, given, e, takes_grouping ? idx::index_view(prepared) : idx::index_view(raw), values,
         result});
    const auto actual = digest_of(e, result);
    ++found.compared;
    if (actual == expected) continue;
    found.mismatches.push_back(c.name + " on " + s.name + " is " + actual + ", not " + expected +
                               ": " + name);
  }
}

// Compares the entries of one type: those on groups, or the others.
inline void compare(number type, bool on_groups, const conditions& under,
                    const std::function<void(const trial&)>& run, findings& found) {
  for (const auto& s : shapes) {
    for (const auto& c : calls()) {
      if (c.type != type || c.is_on_groups() != on_groups || !is_listed(c, s)) continue;
      compare_entry(c, s, under, run, found);
    }
  }
}

}  // namespace test::digests
