// Ordered reduction of a small call, in one launch.
#pragma once

#include "fold_elements.cuh"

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
    __shared__ uint16_t lists[warps][most];
    const uint32_t* keys = reader.read_all<threads>();
    if (target.earlier.has_just_shut()) return;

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
      if (alike)
        list[count + __popc(lanes & earlier_lanes())] = static_cast<uint16_t>(row + lane());
      count += __popc(lanes);
    }
    __syncwarp();
    const int64_t column = chunk * warp_size + lane();
    if (column < target.width) fold_column(key, target.columns.at(column), list, count);
  }

  __device__ void fold_column(uint32_t key, offsets<2> at, const uint16_t* list, int count) const {
    constexpr int batch = sizeof(source) <= 8 && !Fold::is_computed ? 8 : 1;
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
        loaded[i] = fold.read(dense + positions.at(list[lesser(done + i, count - 1)])[0] +
                              at[row_geometry::in_dense]);
      }
      const bool fresh = done % run_length == 0 && (done > 0 || !fold.include_self);
      if (fresh && done > 0) of_runs = done > run_length ? fold.join(of_runs, total) : total;
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (done + i < count)
          total = i == 0 && fresh ? fold.take(loaded[i]) : fold.join(total, fold.take(loaded[i]));
      }
    }
    store(element, fold.finish(count > run_length ? fold.join(of_runs, total) : total, count));
  }
};

// Elements into few slots. Each block reads and checks every index, and collects the values for its
// one slot in shared memory. A thread then folds each run, and one thread their results.
template <class Fold>
struct fold_by_slot {
  static constexpr int threads = 1024;
  static constexpr int resident_threads = threads;
  static constexpr int each = 16;
  static constexpr int most = 64 * threads;
  using word = carried_word<Fold>;
  using state = typename Fold::state;
  static_assert(most <= run_length * run_length);

  fold_target<Fold> target;
  slot_reader reader;
  const byte* dense;
  int stride;

  // Keeps the runs off each other's banks.
  IDX_INLINE static int spread(int place) { return place + place / run_length; }
  static int64_t shared_bytes(int64_t positions) {
    return (spread(static_cast<int>(positions)) + 1) * size_of<word>;
  }

  __device__ void operator()() const {
    word* values = dynamic_shared<word>();
    const int count = list_positions(values);
    if (count == 0 || target.earlier.has_just_shut()) return;
    const Fold& fold = target.fold;
    byte* element = target.row(blockIdx.x);
    state total;
    const bool seeded = thread() == 0 && fold.include_self;
    if (seeded) total = fold.seed(load<typename Fold::value>(element));
#pragma unroll 4
    for (int i = thread(); i < count; i += threads) {
      word& own = values[spread(i)];
      own = load<unsigned_of<sizeof(typename Fold::source)>>(
          stepped(dense, static_cast<int>(own), stride));
    }
    __syncthreads();
    __shared__ __align__(16) byte results[run_length * sizeof(state)];
    if (const int length = lesser<int>(count - thread() * run_length, run_length); length > 0) {
      const word* own = values + spread(thread() * run_length);
      const state first = fold.take(carried_value<Fold>(own[0]));
      total = seeded ? fold.join(total, first) : first;
      fold_carried(fold, total, own + 1, length - 1);
      store(results + thread() * sizeof(state), total);
    }
    __syncthreads();
    if (thread() > 0) return;
    for (int r = 1; r * run_length < count; ++r)
      total = fold.join(total, load<state>(results + r * sizeof(state)));
    store(element, fold.finish(total, count));
  }

 private:
  __device__ __forceinline__ int list_positions(word* list) const {
    __shared__ __align__(8) uint32_t matches[most / warp_size];
    const auto size = static_cast<int>(reader.size);
#pragma unroll 1
    for (int first = thread(); first - thread() < size; first += threads * each) {
      uint32_t keys[each];
      reader.read(first, threads, size - first, keys);
#pragma unroll
      for (int i = 0; i < each; ++i) {
        const unsigned lanes = __ballot_sync(all_lanes, keys[i] == blockIdx.x);
        if (lane() == 0) matches[(first + i * threads) / warp_size] = lanes;
      }
    }
    __syncthreads();
    uint64_t bits = 64 * thread() < size ? reinterpret_cast<const uint64_t*>(matches)[thread()] : 0;
    int count = 0;
    for (int place = block_prefix<threads>(__popcll(bits), count); bits != 0; bits &= bits - 1) {
      list[spread(place++)] = 64 * thread() + __ffsll(static_cast<long long>(bits)) - 1;
    }
    __syncthreads();
    return count;
  }
};

template <class Fold>
bool suits_block_a_slot(const context& c, const addressing& a) {
  constexpr int64_t fixed_bytes = 16 * tuning::kib;
  return can_carry<Fold>(a) && a.slots.size <= c.device().multiprocessors &&
         a.positions.size <= fold_by_slot<Fold>::most &&
         fold_by_slot<Fold>::shared_bytes(a.positions.size) <=
             c.device().shared_bytes - fixed_bytes;
}

template <device_call C, class Fold>
void fold_few_slots(C& c, const addressing& a, const slot_reader& reader,
                    const fold_target<Fold>& target) {
  using body = fold_by_slot<Fold>;
  c.launch(body{target, reader, a.dense, static_cast<int>(a.positions.stride(0))}, a.slots.size,
           body::shared_bytes(reader.size));
}

inline bool suits_search(const addressing& a, int64_t most_steps = tuning::most_search_steps) {
  const int64_t size = a.positions.size;
  return size <= tuning::small_positions && a.slots.size <= window_slots &&
         divide_up(a.columns(), warp_size) <= most_steps / (size * greater<int64_t>(size, 1024));
}

template <device_call C, class Fold>
void fold_small(C& c, const addressing& a, const slot_reader& reader,
                const fold_target<Fold>& target) {
  using body = fold_by_search<Fold>;
  const int64_t groups = divide_up(reader.size, body::warps);
  c.launch(body{target, reader, a.dense, a.positions, splitter::of(groups)},
           groups * divide_up(target.width, warp_size));
}

}  // namespace idx::detail::gpu
