// Running totals, or the largest, of a list of counts.
#pragma once

#include "../counts.hpp"
#include "context.hpp"

namespace idx::detail::host {

inline void run_counts(context& c, const counts_job& job, int64_t* count) {
  const int64_t parts = c.lanes_for(job.size, work_per_index);
  const auto scan = [&, job](int64_t part, int64_t total, int64_t* ends) {
    const range own = share(job.size, parts, part);
    for (int64_t i = own.begin; i < own.end; ++i) {
      total = job.join(total, job.term(i, reporter{c.operation}));
      if (ends != nullptr) ends[i] = total;
    }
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

}  // namespace idx::detail::host
