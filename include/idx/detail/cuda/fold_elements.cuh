// Ordered reduction of single elements, whose values travel with their keys.
#pragma once

#include "runs.cuh"

namespace idx::detail::gpu {

template <class Fold>
concept carries_values = std::has_single_bit(sizeof(typename Fold::source)) &&
                         sizeof(typename Fold::source) <= 8 && sizeof(typename Fold::state) <= 16;

template <class Fold>
using carried_word = std::conditional_t<sizeof(typename Fold::source) == 8, uint64_t, uint32_t>;

template <class Fold>
__device__ typename Fold::state take_carried(const Fold& fold, carried_word<Fold> word) {
  using source = typename Fold::source;
  return fold.take(bit_cast<source>(static_cast<unsigned_of<sizeof(source)>>(word)));
}

// A block takes a tile of the grouped values into shared memory, and a thread folds each run.
template <class Fold>
struct fold_tiles {
  static constexpr int threads = tile_runs::threads;
  using word = carried_word<Fold>;
  using value = typename Fold::value;
  fold_target<Fold> target;
  grouped_list list;
  upper_lists upper;

  // Keeps runs of equal length off each other's banks.
  __device__ static constexpr int spread(int place) { return place + place / warp_size; }

  __device__ void operator()() const {
    const int64_t begin = block() * tile_runs::tile;
    if (list.found->balanced || begin >= list.found->size || target.earlier.is_shut()) return;
    __shared__ word values[spread(tile_runs::view)];
    word loaded[tile_runs::each];
    const int left = static_cast<int>(lesser<int64_t>(list.found->size - begin, tile_runs::view)) - thread();
    list.carried().read(begin + thread(), threads, loaded, [&](int i) { return i * threads < left; });
#pragma unroll
    for (int i = 0; i < tile_runs::each; ++i) {
      if (i * threads < left) values[spread(thread() + i * threads)] = loaded[i];
    }
    const uint32_t* keys = list.keys();
    const tile_runs runs{keys, list.found->size};
    const Fold& fold = target.fold;
    for (int candidate = thread(); candidate < runs.candidates(); candidate += threads) {
      uint32_t slot_start = 0;
      const run r = runs.get(candidate, slot_start);
      if (r.length == 0) continue;
      const uint32_t key = keys[r.start];
      byte* element = target.row(key);
      const int first = static_cast<int>(r.start - begin);
      auto total = take_carried(fold, values[spread(first)]);
      if (r.opens && fold.include_self) total = fold.join(fold.seed(load<value>(element)), total);
#pragma unroll 4
      for (int i = first + 1; i < first + r.length; ++i) total = fold.join(total, take_carried(fold, values[spread(i)]));
      if (r.opens && r.closes) {
        store(element, fold.finish(total, r.length));
      } else {
        target.partial(0, r.start, r.opens, 0) = total;
        upper.note(r, key, slot_start);
      }
    }
  }
};

// The results of one slot's finished runs, for a thread that folds all of them itself.
template <class Fold>
struct finished_runs {
  using state = typename Fold::state;
  state held[upper_levels];

  // Adds run `number`. If it is the slot's last, returns the total.
  __device__ __noinline__ state add(const Fold& fold, uint32_t number, state result, bool is_last) {
    for (int level = 0; !is_last || number > 0; ++level, number /= run_length) {
      if (number % run_length != 0) result = fold.join(held[level], result);
      held[level] = result;
      if (!is_last && number % run_length != run_length - 1) break;
    }
    return result;
  }
};

// A block owns up to 2,048 slots, and a stretch of positions that reaches no others: a bucket of the
// first pass, or some batches. It sorts them a tile at a time, and a thread folds four slots.
template <class Fold>
struct fold_owned {
  static constexpr int threads = tile_ranking::threads;
  static constexpr int resident_threads = 2 * threads;
  static constexpr int each = tile_ranking::bins_each;
  using word = carried_word<Fold>;
  using state = typename Fold::state;

  fold_target<Fold> target;
  bucket_list list;
  const verdicts* found;   // null for batches, which have
  int64_t positions_each;  // this many positions
  int64_t positions;
  tile_ranking ranking;

  [[nodiscard]] int shared_bytes() const { return ranking.shared_bytes(sizeof(word)) + (ranking.bins + 4) * 2; }

  __device__ void operator()() const {
    if ((found != nullptr && !found->balanced) || target.earlier.is_shut()) return;
    const int64_t begin = found != nullptr ? list.starts[block()] : block() * positions_each;
    const int64_t end = found != nullptr ? list.starts[block() + 1] : lesser(begin + positions_each, positions);
    if (begin == end) return;
    const Fold& fold = target.fold;
    const auto first_key = static_cast<uint32_t>(block() * list.slots_each);
    const int slots = static_cast<int>(lesser<int64_t>(list.slots_each, target.slots.size - first_key));
    state totals[each];
    uint32_t counts[each] = {};
    finished_runs<Fold> finished[each];
#pragma unroll
    for (int s = 0; s < each; ++s) {
      const int slot = thread() + s * threads;
      if (slot < slots && fold.include_self) totals[s] = fold.seed(load<typename Fold::value>(target.row(first_key + slot)));
    }
    const word* values = dynamic_shared<word>();
    const uint16_t* starts = dynamic_shared<uint16_t>(ranking.shared_bytes(sizeof(word)));
    for (int64_t start = begin; start < end; start += ranking.tile()) {
      sort_tile(start, end, first_key);
#pragma unroll
      for (int s = 0; s < each; ++s) {
        const int slot = thread() + s * threads;
        if (slot < slots) fold_slot(values + starts[slot], starts[slot + 1] - starts[slot], totals[s], counts[s], finished[s]);
      }
      __syncthreads();
    }
#pragma unroll
    for (int s = 0; s < each; ++s) {
      if (counts[s] == 0) continue;
      if (counts[s] > run_length) totals[s] = finished[s].add(fold, (counts[s] - 1) / run_length, totals[s], true);
      store(target.row(first_key + thread() + s * threads), fold.finish(totals[s], counts[s]));
    }
  }

 private:
  __device__ __forceinline__ void sort_tile(int64_t start, int64_t end, uint32_t first_key) const {
    const int size = static_cast<int>(lesser<int64_t>(ranking.tile(), end - start));
    const tile_ranking::share mine{size};
    const uint32_t* keys = list.keys + start + mine.first;
    uint32_t places[tile_ranking::most_rows];
#pragma unroll
    for (int row = 0; row < tile_ranking::most_rows; ++row) {
      places[row] = mine.has(row) ? __ldcs(keys + row * warp_size) : dropped;
    }
    list.carried.prefetch(start, size);
    payloads{reinterpret_cast<const byte*>(list.keys), 4, 4}.prefetch(start + size, static_cast<int>(lesser<int64_t>(size, end - start - size)));
#pragma unroll
    for (uint32_t& place : places) place = place != dropped ? place - first_key : dropped;
    const tile_ranking::bin_spans spans = ranking.rank(places, mine.rows);
    word carried[tile_ranking::most_rows];
    list.carried.read(start + mine.first, warp_size, carried, [&](int row) { return places[row] != dropped; });
    if (each * thread() < ranking.bins) dynamic_shared<uint64_t>(ranking.shared_bytes(sizeof(word)))[thread()] = spans.starts;
    if (thread() == 0) dynamic_shared<uint16_t>(ranking.shared_bytes(sizeof(word)))[ranking.bins] = static_cast<uint16_t>(spans.total);
#pragma unroll
    for (int row = 0; row < tile_ranking::most_rows; ++row) {
      if (places[row] != dropped) dynamic_shared<word>()[places[row]] = carried[row];
    }
    __syncthreads();
  }

  __device__ __forceinline__ void fold_slot(const word* values, int left, state& total, uint32_t& count,
                                            finished_runs<Fold>& finished) const {
    const Fold& fold = target.fold;
    while (left > 0) {
      const int length = lesser<int>(left, run_length - count % run_length);
      int i = 0;
      if (count % run_length == 0 && (count > 0 || !fold.include_self)) {
        if (count > 0) finished.add(fold, count / run_length - 1, total, false);
        total = take_carried(fold, values[i++]);
      }
#pragma unroll 2
      for (; i < length; ++i) total = fold.join(total, take_carried(fold, values[i]));
      values += length;
      count += length;
      left -= length;
    }
  }
};

// Checks the indices and narrows them, for a route that needs no histogram.
struct list_keys {
  static constexpr int threads = 256;
  static constexpr int each = 8;
  slot_reader reader;
  key_window window;
  uint32_t* keys;

  __device__ void operator()() const {
    const int64_t first = block() * threads * each + thread();
    int64_t slots[each];
    reader.read(first, threads, reader.size, slots);
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (first + i * threads < reader.size) keys[first + i * threads] = window.key(slots[i]);
    }
  }

  template <device_call C>
  void launch(C& c) const {
    c.launch(*this, divide_up(reader.size, threads * each));
  }
};

// Whether single elements lie evenly spaced and aligned in the source, so that they can travel.
template <class Fold>
bool can_carry(const addressing& a) {
  return a.columns() == 1 && a.positions.rank == 1 &&
         (address_of(a.dense) | a.positions.stride_bits(0)) % sizeof(typename Fold::source) == 0;
}

template <device_call C, class Fold>
void fold_batches(C& c, const addressing& a, const slot_reader& reader, const fold_target<Fold>& target,
                  const payloads& values) {
  const auto room = tile_ranking::limits::of(c.device());
  const int64_t batches = a.positions.size / a.batch_positions;
  const int64_t together = greater(lesser((int64_t{1} << room.bits) / a.batch_slots,
                                          room.rows * tile_ranking::threads / a.batch_positions), 1);
  auto* keys = c.template scratch<uint32_t>(reader.size);
  list_keys{reader, {0, a.slots.size}, keys}.launch(c);
  const auto slots_each = static_cast<int>(together * a.batch_slots);
  const bucket_list list{nullptr, keys, values, divide_up(batches, together), slots_each};
  const fold_owned<Fold> body{target, list, nullptr, together * a.batch_positions, reader.size,
                              tile_ranking::of(slots_each, room)};
  c.launch(body, list.buckets, body.shared_bytes());
}

inline bool suits_batches(const context& c, const addressing& a) {
  return a.batch_slots <= int64_t{1} << tile_ranking::limits::of(c.device()).bits &&
         a.slots.size <= key_window::most_slots &&
         (a.batch_positions <= tuning::most_batch_positions ||
          a.positions.size / a.batch_positions >= c.device().multiprocessors);
}

template <device_call C, class Fold>
void fold_elements(C& c, const addressing& a, const slot_reader& reader, fold_target<Fold> target) {
  using groups = grouping<carried_word<Fold>>;
  const payloads values{a.dense, a.positions.stride(0), sizeof(typename Fold::source)};
  if (suits_batches(c, a) && c.settings.choose(route::owned, true)) return fold_batches(c, a, reader, target, values);
  const bool owned = groups::can_stop_at_buckets(c, a.slots.size) && c.settings.choose(route::owned, true);
  groups g{c, reader, a.slots.size, values, owned};
  const upper_folds<Fold> upper{c, target, g.found(), reader.size};
  for (; target.first_slot < a.slots.size; target.first_slot += key_window::most_slots) {
    g.make_keys_for(key_window{target.first_slot, key_window::most_slots});
    g.group();
    if (owned) {
      const bucket_list list = g.buckets();
      const fold_owned<Fold> body{target, list, g.found(), 0, reader.size,
                                  tile_ranking::of(list.slots_each, tile_ranking::limits::of(c.device()))};
      c.launch(body, list.buckets, body.shared_bytes());
    }
    c.launch(fold_tiles<Fold>{target, g.list(), upper.lists()}, divide_up(reader.size, tile_runs::tile));
    upper.launch(target);
  }
}

}  // namespace idx::detail::gpu
