// An unmasked copy, line by line, for rare paths such as the snapshot of an overlapping input. With
// it, a file that only writes does not compile the tiled copy.
#pragma once

#include "movers.hpp"

namespace idx::detail::host {

inline void run_plain_copy(const context& c, const copy_job& job) {
  int64_t item = job.item;
  const bool has_short_lines = job.walk.rank > 1 && job.walk.extent(0) * item <= prefetcher_reach;
  const layout<3> walk = has_short_lines ? absorb_contiguous(job.walk, item) : job.walk;
  c.split(walk.size, item, [&](range part) IDX_MELT {
    for_each_line(walk, part, [&](offsets<3> at, int64_t /*done*/, int64_t length) {
      stage_items({job.target + at[copy_job::to], walk.stride(0, copy_job::to)},
                  stepped{job.source + at[copy_job::from], walk.stride(0, copy_job::from)}, length,
                  item);
    });
  });
}

}  // namespace idx::detail::host
