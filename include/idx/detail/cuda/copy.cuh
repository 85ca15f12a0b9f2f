// The copy engine.
#pragma once

#include "copy_packs.cuh"
#include "plain_copy.cuh"

namespace idx::detail::gpu {

// The axis to turn tiles with, or 0.
inline int transposed_axis(const copy_operands& job, int64_t word) {
  const layout<3>& walk = job.walk;
  if (job.selected != nullptr || walk.extent(0) < tuning::least_tile_side ||
      absolute(walk.stride(0, copy_job::from)) < tuning::least_tile_side * word) {
    return 0;
  }
  for (int d = 1; d < walk.rank; ++d) {
    if (absolute(walk.stride(d, copy_job::from)) == word &&
        walk.extent(d) >= tuning::least_tile_side) {
      return d;
    }
  }
  return 0;
}

template <class Word, device_call C>
bool try_packs(C& c, copy_operands job) {
  const auto launch = [&](const auto& body) {
    c.launch(body, body.blocks());
    return true;
  };
  if constexpr (sizeof(Word) <= 4) {
    using body = fill_packs<Word>;
    if (body::suits(job)) {
      const int64_t packs = job.walk.size / body::length;
      c.launch(
          body{job.target, job.selected, static_cast<uint32_t>(packs), job.constant, job.earlier},
          divide_up(packs, body::threads * body::each));
      if (job.walk.size % body::length == 0) return true;
      job = part_of(job, packs * body::length, job.walk.size % body::length);
    }
  }
  if (job.selected != nullptr) return launch(copy_packs<Word, true>{job});
  if constexpr (sizeof(Word) == 1) {
    if (const shuffle_bytes body{job};
        job.source != nullptr && body.fits && body.lowest <= body.highest)
      return launch(body);
  }
  if constexpr (sizeof(Word) < 16) return launch(copy_packs<Word, false>{job});
  return false;
}

template <class Word, device_call C>
void copy_as(C& c, const copy_operands& job) {
  const layout<3>& walk = job.walk;
  if (const int across = transposed_axis(job, size_of<Word>)) {
    using body = copy_tiles<Word>;
    body tiles{job, walk.axes[0], walk.axes[across],
               splitter::of(divide_up(walk.extent(0), body::side)),
               splitter::of(divide_up(walk.extent(across), body::side))};
    tiles.walk = {};
    for (int d = 1; d < walk.rank; ++d) {
      if (d != across) tiles.walk.wrap(walk.extent(d), walk.axes[d].stride);
    }
    return c.launch(tiles,
                    tiles.target_tiles.by.value * tiles.source_tiles.by.value * tiles.walk.size);
  }
  if (suits_packs(job, size_of<Word>) && try_packs<Word>(c, job)) return;
  copy_by_words<Word>(c, job);
}

template <device_call C>
void run_copy(C& c, const copy_job& job) {
  for_parts(c, job, [&]<class Word>(Word, const copy_operands& part) { copy_as<Word>(c, part); });
}

}  // namespace idx::detail::gpu
