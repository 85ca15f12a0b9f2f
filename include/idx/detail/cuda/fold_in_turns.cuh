// Ordered reduction, with no second sort, by the block that owns a bin of the first pass. It serves
// single elements that seldom repeat, and rows of a few words such as points.
#pragma once

#include <cuda_awbarrier_primitives.h>

#include "owners.cuh"
#include "row_fold.cuh"

namespace idx::detail::gpu {

template <class Fold>
concept takes_turns =
    built_in_number<typename Fold::value> && !Fold::opaque && sizeof(typename Fold::state) <= 8;

// Rows take turns too, if they and their folds are up to four words.
template <class Fold>
concept rows_take_turns =
    built_in_number<typename Fold::value> && built_in_number<typename Fold::source> &&
    !Fold::opaque && !Fold::is_computed && sizeof(typename Fold::source) >= 4 &&
    sizeof(typename Fold::state) == sizeof(typename Fold::source);

template <class Fold>
inline constexpr int most_owned_columns = greater<int>(16 / sizeof(typename Fold::source), 1);

// Turns four words in each of four lanes about their diagonal.
__device__ __forceinline__ void transpose_in_quads(uint32_t (&words)[4]) {
#pragma unroll
  for (int bit = 1; bit < 4; bit *= 2) {
    const uint32_t upper = (lane() & bit) != 0 ? ~0U : 0;
#pragma unroll
    for (int low = 0; low < 4; ++low) {
      if ((low & bit) != 0) continue;
      const uint32_t given = (words[low] & upper) | (words[low + bit] & ~upper);
      const uint32_t taken = __shfl_xor_sync(all_lanes, given, bit);
      words[low] = (taken & upper) | (words[low] & ~upper);
      words[low + bit] = (words[low + bit] & upper) | (taken & ~upper);
    }
  }
}

// The folds of the block's slots lie in shared memory. Its warps take turns to fold in a stretch of
// the bin, 32 at a step. Between turns each fetches its next stretch, and finds the lanes that
// clash.
//
// Single elements travel as the payloads. Rows are fetched by position. All blocks pass through the
// source together, so a line stays in L2 until its other rows have been read too.
template <class Fold, int Columns>
struct fold_in_turns {
  using together = row_fold<Fold, Columns>;
  using state = typename together::state;
  static constexpr bool carries = sizeof(typename together::source) < 16;
  using payload = std::conditional_t<carries, carried_word<Fold>, uint32_t>;
  using finished = finished_runs<together, 2>;
  static constexpr int threads = 256;
  static constexpr int resident_threads = 1024;

  fold_target<Fold> target;
  owner_share share;
  piece_reader<payload> bins;
  payloads source;

  static owner_limits limits(const card& /*device*/) { return {most_slots, (1 << count_bits) - 1}; }
  static int64_t shared_bytes(const owner_share& share) {
    return finished_offset(share) +
           lesser(share.slots, share.most_positions / run_length) * size_of<finished>;
  }

  __device__ void operator()() const {
    const auto [begin, end] = own_bin(bins.index, target.earlier);
    if (begin == end) return;
    seed_slots();
    __syncthreads();
#pragma unroll 1
    for (uint32_t first = __shfl_sync(all_lanes, begin + warp() * stretch, 0); first < end;
         first += warps * stretch) {
      uint32_t places[steps];
      state amounts[steps];
      fetch(first, lesser<int>(end - first, stretch), places, amounts);
      uint32_t ranks = 0;
#pragma unroll
      for (uint32_t& place : places) {
        place = place_of(place);
        ranks |= place;
      }
      const bool only_pairs = __all_sync(all_lanes, rank_of(ranks) <= 1) != 0;
      if (first != begin) await_turn();
      const uint32_t largest = take_turn(places, amounts, only_pairs);
      if (__any_sync(all_lanes, largest + 2 * steps + 1 >= run_length) != 0 && lane() == 0)
        notes().may_restart = 1;
      if (first + stretch < end) pass_turn();
    }
    __syncthreads();
    store_slots();
  }

 private:
  static constexpr int warps = threads / warp_size;
  static constexpr size_t widest = greater(sizeof(state), sizeof(payload));
  static constexpr int steps = widest <= 4 ? 15 : widest <= 8 ? 10 : 5;  // a turn
  static constexpr int stretch = steps * warp_size;

  // A slot's tally holds its count, and above that which `finished` is its own.
  static constexpr int slot_bits = 12;
  static constexpr int count_bits = 32 - slot_bits;

  // A place holds the lane before with the same slot (or else its own), whether it is the last with
  // that slot, how many come before it, and the offset of the slot's tally.
  static constexpr uint32_t is_last = 1U << 5;
  static constexpr int rank_shift = 6;
  static constexpr int offset_shift = 16;

  struct alignas(16) block_notes {
    __mbarrier_t turns[warps];
    uint32_t finished_in_use;
    uint32_t may_restart;  // whether some slot could start a run in the next turn
  };

  // One more slot takes what is not the block's.
  static constexpr int notes_offset = warps * piece_reader<payload>::warp_bytes(steps);
  static constexpr int tallies_offset = notes_offset + sizeof(block_notes);
  static constexpr int most_slots =
      lesser<int>((tuning::most_owner_bytes - tallies_offset) / (sizeof(state) + 4) / 4 * 4,
                  1 << slot_bits) -
      1;
  static constexpr int totals_offset = tallies_offset + 4 * (most_slots + 1);
  IDX_INLINE static int finished_offset(const owner_share& share) {
    return totals_offset + (share.slots + 1) * static_cast<int>(sizeof(state));
  }

  // A warp's barrier joins it to the warp before. Racecheck cannot follow a named barrier, but
  // before sm_90 a wait for any other kind would spin.
#if __CUDA_ARCH__ >= 900
  __device__ static void await_turn() {
    __mbarrier_t* own = notes().turns + warp();
    const __mbarrier_token_t token = __mbarrier_arrive(own);
    while (!__mbarrier_try_wait(own, token, 100'000)) {
    }
  }
  __device__ static void pass_turn() { __mbarrier_arrive(notes().turns + (warp() + 1) % warps); }
#else
  __device__ static void await_turn() {
    asm volatile("bar.sync %0, 64;" ::"r"(1 + warp()) : "memory");
  }
  __device__ static void pass_turn() {
    asm volatile("bar.arrive %0, 64;" ::"r"(1 + (warp() + 1) % warps) : "memory");
  }
#endif

  __device__ static block_notes& notes() { return *dynamic_shared<block_notes>(notes_offset); }
  __device__ static uint32_t& tally_at(uint32_t offset) {
    return *dynamic_shared<uint32_t>(tallies_offset + offset);
  }
  __device__ static state& total_at(uint32_t offset) {
    return *dynamic_shared<state>(totals_offset + (sizeof(state) % 4 == 0
                                                       ? offset * (sizeof(state) / 4)
                                                       : offset / 4 * sizeof(state)));
  }
  [[nodiscard]] __device__ finished& finished_of(uint32_t tally) const {
    return dynamic_shared<finished>(finished_offset(share))[tally >> count_bits];
  }
  __device__ static uint32_t count_of(uint32_t tally) { return tally % (1U << count_bits); }
  __device__ static uint32_t rank_of(uint32_t place) { return (place >> rank_shift) % warp_size; }
  [[nodiscard]] __device__ uint32_t first_key() const { return blockIdx.x * share.slots; }
  [[nodiscard]] __device__ int own_slots() const {
    return lesser(share.slots, left_of(target.slots.size, first_key()));
  }
  [[nodiscard]] __device__ int width() const {
    return Columns > 1 ? static_cast<int>(target.width) : 1;
  }
  [[nodiscard]] __device__ byte* element(int slot, int column) const {
    return target.row(first_key() + slot) +
           column * target.columns.stride(0, row_geometry::in_table);
  }

  __device__ __forceinline__ void seed_slots() const {
    if (thread() < warps) __mbarrier_init(notes().turns + thread(), 2 * warp_size);
    if (thread() == 0) {
      notes().finished_in_use = 0;
      notes().may_restart = target.fold.include_self ? 0 : 1;
    }
    for (int slot = thread(); slot <= share.slots; slot += threads) tally_at(4 * slot) = 0;
    constexpr int batch = carries ? 8 : 2;
#pragma unroll 1
    for (int first = thread(); first <= share.slots; first += batch * threads) {
      state seeds[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        seeds[i] = together::by_column([&](int c) {
          return target.fold.seed(load<typename Fold::value>(
              element(lesser(first + i * threads, own_slots() - 1), lesser(c, width() - 1))));
        });
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (first + i * threads <= share.slots) total_at(4 * (first + i * threads)) = seeds[i];
      }
    }
  }

  __device__ __forceinline__ void store_slots() const {
#pragma unroll 1
    for (int slot = thread(); slot < own_slots(); slot += threads) {
      const uint32_t tally = tally_at(4 * slot);
      const uint32_t count = count_of(tally);
      if (count == 0) continue;
      state total = total_at(4 * slot);
      if (count > run_length)
        total = finished_of(tally).add(together{target.fold}, count, total, true);
#pragma unroll
      for (int c = 0; c < Columns; ++c) {
        if (c < width()) store(element(slot, c), target.fold.finish(total.item[c], count));
      }
    }
  }

  __device__ __forceinline__ void fetch(uint32_t first, int size, uint32_t (&slots)[steps],
                                        state (&amounts)[steps]) const {
    entry<payload> held[steps];
    bins.read(first, size, held);
    typename together::source values[steps];
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      slots[step] = lesser<uint32_t>(held[step].key - first_key(), share.slots);
      if constexpr (carries) values[step].item[0] = carried_value<Fold>(held[step].payload());
    }
    if constexpr (!carries) fetch_rows(held, values);
    with_take(together{target.fold}, [&](auto take) {
#pragma unroll
      for (int step = 0; step < steps; ++step) amounts[step] = take(values[step]);
    });
  }

  // Four lanes read each row together, since a load takes as long as it has lines.
  __device__ __forceinline__ void fetch_rows(const entry<payload> (&held)[steps],
                                             typename together::source (&values)[steps]) const {
    constexpr int column_words = 4 / Columns;
    const byte* from = source.data + 4 * (lane() % column_words) +
                       lesser(lane() % 4 / column_words, width() - 1) *
                           target.columns.stride(0, row_geometry::in_dense);
    pack<uint32_t, 4> words[steps];
#pragma unroll
    for (int step = 0; step < steps; ++step) {
#pragma unroll
      for (int row = 0; row < 4; ++row) {
        const uint32_t position = __shfl_sync(all_lanes, held[step].payload(), row, 4);
        words[step].item[row] =
            __ldcg(reinterpret_cast<const uint32_t*>(stepped(from, position, source.stride)));
      }
    }
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      transpose_in_quads(words[step].item);
      values[step] = bit_cast<typename together::source>(words[step]);
    }
  }

  // What is not the block's is neither later nor last, and so is not stored.
  [[nodiscard]] __device__ __forceinline__ uint32_t place_of(uint32_t slot) const {
    const unsigned peers = lanes_alike<slot_bits>(slot, share.minus_one);
    const unsigned earlier = peers & earlier_lanes();
    const uint32_t standing =
        (31 - __clz(static_cast<int>(earlier != 0 ? earlier : 1U << lane()))) +
        (peers >> lane() == 1 ? is_last : 0) + (__popc(earlier) << rank_shift);
    return afresh((4 * slot << offset_shift) + (slot == share.slots ? 0 : standing));
  }

  // Returns the lane's largest tally. All warps wait for this code, so its usual form has no
  // branch.
  __device__ __forceinline__ uint32_t take_turn(const uint32_t (&places)[steps],
                                                const state (&amounts)[steps],
                                                bool only_pairs) const {
    uint32_t largest = 0;
    if (__all_sync(all_lanes, only_pairs && notes().may_restart == 0) != 0) {
#pragma unroll
      for (int step = 0; step < steps; ++step)
        largest = greater(largest, fold_pairs(afresh(places[step]), amounts[step]));
    } else {
#pragma unroll
      for (int step = 0; step < steps; ++step)
        largest = greater(largest, fold_any(afresh(places[step]), amounts[step]));
    }
    return largest;
  }

  // A step in which no three lanes share a slot, and no run starts.
  __device__ __forceinline__ uint32_t fold_pairs(uint32_t place, const state& amount) const {
    const together fold{target.fold};
    uint32_t tally = tally_at(place >> offset_shift) + 1;
    state total =
        fold.join(total_at(place >> offset_shift), of_lane(amount, static_cast<int>(place)));
    if ((place & 1U << rank_shift) != 0) {
      total = fold.join(total, amount);
      ++tally;
    }
    keep(place, tally, total);
    return tally;
  }

  // Lanes that share a slot hand its fold on from one to the next.
  __device__ __forceinline__ uint32_t fold_any(uint32_t place, const state& amount) const {
    const together fold{target.fold};
    const uint32_t rank = rank_of(place);
    const uint32_t tally = tally_at(place >> offset_shift) + rank;
    const bool restarts = tally % run_length == 0 && (tally != 0 || !fold.include_self);
    state before = total_at(place >> offset_shift);
    state total = restarts ? amount : fold.join(before, amount);
#pragma unroll 1
    for (uint32_t round = 0; __any_sync(all_lanes, rank > round) != 0; ++round) {
      const state handed = of_lane(total, static_cast<int>(place));
      if (rank > 0) before = handed;
      total = restarts ? amount : fold.join(before, amount);
    }
    keep(place, tally + 1, total);
    if (restarts && tally != 0) end_run(tally_at(place >> offset_shift), tally, before);
    __syncwarp();
    return tally;
  }

  __device__ __forceinline__ static void keep(uint32_t place, uint32_t tally, const state& total) {
    __syncwarp();
    if ((place & is_last) != 0) {
      tally_at(place >> offset_shift) = tally;
      total_at(place >> offset_shift) = total;
    }
    __syncwarp();
  }

  __device__ __forceinline__ void end_run(uint32_t& kept, uint32_t tally,
                                          const state& total) const {
    if (tally == run_length) {
      const uint32_t own = atomicInc(&notes().finished_in_use, most_slots) << count_bits;
      kept += own;
      tally += own;
    }
    finished_of(tally).add(together{target.fold}, count_of(tally), total, false);
  }
};

}  // namespace idx::detail::gpu
