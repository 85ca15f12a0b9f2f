// Groups worked out the slow way, and the cases that the tests of groups share.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "support/reducing.hpp"

namespace test {

// The positions of each group, in order. A negative index is in none.
inline std::vector<integers> members_of(const integers& index, int64_t groups) {
  std::vector<integers> members(groups);
  for (int64_t p = 0; p < std::ssize(index); ++p) {
    if (index[p] >= 0) members[index[p]].push_back(p);
  }
  return members;
}

// The index that a list of offsets stands for.
inline integers index_of_offsets(const integers& offsets, int64_t size) {
  integers index(size, reference::left_out);
  for (int64_t g = 0; g + 1 < std::ssize(offsets); ++g) {
    std::fill(index.begin() + offsets[g], index.begin() + offsets[g + 1], g);
  }
  return index;
}

// Offsets from `first`, of segments with very uneven lengths that add up to `covered`.
inline integers uneven_offsets(int64_t groups, int64_t covered, int64_t first = 0) {
  integers offsets{first};
  for (const auto& group : members_of(random_indices(covered, groups, spread::zipf), groups)) {
    offsets.push_back(offsets.back() + std::ssize(group));
  }
  return offsets;
}

struct group_case {
  int64_t size;
  int64_t groups;
  int64_t width;
  spread kind;

  [[nodiscard]] integers index() const { return random_indices(size, groups, kind); }
  [[nodiscard]] std::string name() const {
    return std::to_string(size) + " rows of " + std::to_string(width) + " in " +
           std::to_string(groups) + " groups, " + name_of(kind);
  }
};

// Empty groups, groups of one run and of three levels, and each width that has code of its own.
inline constexpr std::array group_cases{
    group_case{1, 1, 1, spread::uniform},        group_case{700, 2000, 3, spread::uniform},
    group_case{90'000, 40, 1, spread::hot},      group_case{80'000, 9000, 4, spread::hot},
    group_case{30'000, 20'000, 8, spread::zipf}, group_case{9000, 300, 64, spread::zipf},
    group_case{5000, 90, 77, spread::padded},    group_case{6000, 500, 20, spread::sorted},
    group_case{1500, 50, 47, spread::zipf},      group_case{1500, 50, 120, spread::zipf},
    group_case{900, 3, 2100, spread::hot}};

}  // namespace test
