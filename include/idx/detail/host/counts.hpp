// Running totals, or the largest, of a list of counts, and the elements that they repeat.
#pragma once

#include "../counts.hpp"
#include "slot_reader.hpp"

namespace idx::detail::host {

// Joins some counts to `total`, and stores the running totals unless `ends` is null.
inline int64_t join_counts(const context& c, const counts_job& job, range block, int64_t total,
                           int64_t* ends) {
  int64_t spare[block_size];
  const int64_t count = block.size();
  const int64_t* const values =
      widened(c.level, job.type, {job.data + block.begin * job.stride, job.stride}, count, spare);
  // Unless a count is negative or absurd, no sum within a block can overflow.
  constexpr int64_t absurd = INT64_MAX / 2 / block_size;
  if (total >= INT64_MAX / 2 || !all_below(c.level, values, count, absurd)) {
    for (int64_t i = block.begin; i < block.end; ++i) {
      total = job.join(total, job.term(i, reporter{c.operation}));
      if (ends != nullptr) ends[i] = total;
    }
    return total;
  }
  if (ends != nullptr) {
    for (int64_t i = 0; i < count; ++i) ends[block.begin + i] = total += values[i];
    return total;
  }
  return dispatch(c.level, [=, sums = job.ends != nullptr](any_isa) IDX_MELT {
    int64_t sum = total;
    int64_t bound = total;
    vector_for<32>(count, [&](int64_t i) IDX_MELT {
      sum += values[i];
      bound = greater(bound, values[i] + 1);
    });
    return sums ? sum : bound;
  });
}

inline void run_counts(context& c, const counts_job& job, int64_t* count) {
  const int64_t parts = c.lanes_for(job.size, work_per_index / 2);
  const auto scan = [&](int64_t part, int64_t total, int64_t* ends) {
    for_each_block(share(job.size, parts, part),
                   [&](range block) { total = join_counts(c, job, block, total, ends); });
    return total;
  };
  if (parts == 1) return c.post_count(scan(0, 0, job.ends), count);

  auto* before = c.scratch_for<int64_t>(parts + 1);
  before[0] = 0;
  c.parallel(parts, [&](int64_t part) { before[part + 1] = scan(part, 0, nullptr); });
  for (int64_t part = 0; part < parts; ++part) {
    before[part + 1] = job.join(before[part], before[part + 1]);
  }
  if (job.ends != nullptr) {
    c.parallel(parts, [&](int64_t part) { scan(part, before[part], job.ends); });
  }
  c.post_count(before[parts], count);
}

inline void run_repeats(const context& c, const repeats_job& given) {
  const int64_t total = given.elements > 0 ? given.end_of(given.elements - 1) : 0;
  const int64_t work = work_per_index + 8 * given.elements / greater(given.capacity, 1);
  c.split(given.capacity, work, [&](range part) {
    const repeats_job job = given;  // which no store can change
    int64_t* const owners = job.owners;
    std::fill(owners + std::clamp(total, part.begin, part.end), owners + part.end, left_out);
    if (part.begin >= total) return;
    int64_t owner = job.search(part.begin);
    // Each element marks where it begins, over any that have no repeats, and the marks spread.
    for_each_block({part.begin, lesser(part.end, total)}, [&](range block) {
      std::fill(owners + block.begin, owners + block.end, owner);
      int64_t next = owner;
      for (int64_t end = 0; (end = job.end_of(next)) < block.end;) owners[end] = ++next;
      for (int64_t place = block.begin, last = 0; place < block.end; ++place) {
        owners[place] = last = greater(last, owners[place]);
      }
      owner = next;
    });
  });
}

}  // namespace idx::detail::host
