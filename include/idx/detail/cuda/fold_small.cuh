// Ordered reduction of a small call, in one launch.
#pragma once

#include "runs.cuh"

namespace idx::detail::gpu {

// Each block reads and checks every index. A warp takes one position and 32 columns: if no earlier
// position names its slot, it lists the later ones that do, and folds them.
template <class Fold>
struct fold_by_search {
  static constexpr int threads = 256;
  static constexpr int warps = threads / warp_size;
  static constexpr int most = tuning::small_positions;
  using source = typename Fold::source;
  using state = typename Fold::state;
  static_assert(most <= run_length * run_length);

  fold_target<Fold> target;
  slot_reader reader;
  const byte* dense;
  layout<1> positions;
  splitter groups;  // of `warps` positions

  __device__ void operator()() const {
    __shared__ uint32_t keys[most];
    __shared__ uint16_t lists[warps][most];
    int64_t slots[most / threads];
    const bool valid = reader.read(thread(), threads, reader.size, slots) && !target.earlier.is_shut();
#pragma unroll
    for (int i = 0; i < most / threads; ++i) keys[thread() + i * threads] = key_window{0, target.slots.size}.key(slots[i]);
    if (__syncthreads_and(valid) == 0) return;

    int64_t chunk = block();
    const int own = static_cast<int>(groups.split(chunk)) * warps + warp();
    const uint32_t key = keys[own];
    bool seen = key == dropped;
    for (int earlier = lane(); earlier < own; earlier += warp_size) seen |= keys[earlier] == key;
    if (__any_sync(all_lanes, seen) != 0) return;
    uint16_t* list = lists[warp()];
    int count = 0;
#pragma unroll 4
    for (int row = own / warp_size * warp_size; row < reader.size; row += warp_size) {
      const bool alike = keys[row + lane()] == key;
      const unsigned lanes = __ballot_sync(all_lanes, alike);
      if (alike) list[count + __popc(lanes & earlier_lanes())] = static_cast<uint16_t>(row + lane());
      count += __popc(lanes);
    }
    __syncwarp();
    const int64_t column = chunk * warp_size + lane();
    if (column < target.width) fold_column(key, locate(target.columns, column), list, count);
  }

  __device__ void fold_column(uint32_t key, offsets<2> at, const uint16_t* list, int count) const {
    constexpr int batch = sizeof(source) <= 8 ? 8 : 1;
    const Fold& fold = target.fold;
    byte* element = target.row(key) + at[row_geometry::in_table];
    state total;
    state of_runs;
    if (fold.include_self) total = fold.seed(load<typename Fold::value>(element));
#pragma unroll 1
    for (int done = 0; done < count; done += batch) {
      source loaded[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        loaded[i] = load<source>(dense + locate(positions, list[lesser(done + i, count - 1)])[0] + at[row_geometry::in_dense]);
      }
      const bool fresh = done % run_length == 0 && (done > 0 || !fold.include_self);
      if (fresh && done > 0) of_runs = done > run_length ? fold.join(of_runs, total) : total;
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (done + i < count) total = i == 0 && fresh ? fold.take(loaded[i]) : fold.join(total, fold.take(loaded[i]));
      }
    }
    store(element, fold.finish(count > run_length ? fold.join(of_runs, total) : total, count));
  }
};

inline bool suits_search(const addressing& a) {
  const int64_t size = a.positions.size;
  return size <= tuning::small_positions && a.slots.size <= key_window::most_slots &&
         divide_up(a.columns(), warp_size) <= tuning::most_search_steps / (size * greater<int64_t>(size, 1024));
}

template <device_call C, class Fold>
void fold_small(C& c, const addressing& a, const slot_reader& reader, const fold_target<Fold>& target) {
  using body = fold_by_search<Fold>;
  const int64_t groups = divide_up(reader.size, body::warps);
  c.launch(body{target, reader, a.dense, a.positions, splitter::of(groups)}, groups * divide_up(target.width, warp_size));
}

}  // namespace idx::detail::gpu
