// What the kernels share in which a block owns some slots, and all positions that reach them.
#pragma once

#include "finished_runs.cuh"
#include "fold_tiles.cuh"

namespace idx::detail::gpu {

// A stretch of the first pass's order, or of the positions as they were given.
struct stretch_of_order {
  uint32_t begin = 0;
  uint32_t end = 0;
};

// The block's bin, from the signpost before it. It is empty unless the bins are balanced.
__device__ inline stretch_of_order own_bin(const piece_index& index, const gate& earlier) {
  if (!index.found->balanced || earlier.is_shut()) return {};
  const uint32_t begin = index.bin_starts[block()];
  const uint32_t end = index.bin_starts[block() + 1];
  return {begin == end ? end : begin - begin % piece_index::spacing, end};
}

template <device_call C, class Owner>
void launch_owners(C& c, const Owner& body) {
  c.launch(body, divide_up(body.target.slots.size, body.share.slots),
           Owner::shared_bytes(body.share));
}

// How blocks would own bins of the first pass. It has no slots where they cannot.
template <class Owner>
owner_share share_of_bins(const context& c, const addressing& a) {
  const owner_share share =
      plan_bins(c.device(), a.positions.size, a.slots.size, Owner::limits(c.device()));
  return share.slots > 0 && Owner::shared_bytes(share) <= c.device().shared_bytes - tuning::kib
             ? share
             : owner_share{};
}

// The share, if the call takes the owned route.
inline owner_share if_chosen(const context& c, const owner_share& share, bool is_fastest) {
  return share.slots > 0 && c.settings.choose(route::owned, is_fastest) ? share : owner_share{};
}

}  // namespace idx::detail::gpu
