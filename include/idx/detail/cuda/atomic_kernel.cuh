// The kernel of a reduction in any order.
#pragma once

#include "../tally.hpp"
#include "dealt_tally.cuh"
#include "row_fold.cuh"

namespace idx::detail::gpu {

// How the blocks share the positions, and what each keeps in shared memory.
struct atomic_plan {
  int team;         // threads a position
  splitter panels;  // of `team` targets
  splitter parts;   // blocks that take turns through one stretch
  int64_t stretch_positions;
  int window_slots;  // all that a stretch reaches, or 0 for a cache that the first comers fill
  int entries;       // in a cache a power of two, or 0 where no target can be hot
  int copies;        // of a window, over which the lanes spread

  // Whether a block has the only say on its window's cells, which then need no blank.
  [[nodiscard]] IDX_HOST_DEVICE bool owns_windows() const {
    return window_slots > 0 && parts.by.value == 1;
  }
};

// Keeps one thread's commonest target in a register, by majority vote, so that a hot destination
// costs few atomics.
template <class Fold>
struct hot_target {
  using state = typename Fold::state;
  int target = left_out;
  state total{};
  int votes = 0;

  // Either absorbs the contribution, or leaves in its place one that the caller must pass on.
  __device__ __forceinline__ void offer(const Fold& fold, int& to, state& amount) {
    if (to == left_out) return;
    if (to == target) {
      total = fold.join(total, amount);
      votes = lesser(votes + 1, 8);
      to = left_out;
    } else if (votes > 0) {
      --votes;
    } else {
      const int held = target;
      const state held_total = total;
      target = to;
      total = amount;
      to = held;
      amount = held_total;
    }
  }
};

// Atomics on one address queue up, so equal targets meet before they reach memory: neighbours in a
// thread and a warp, a thread's commonest in a register, and others in shared memory.
// A target is up to `Width` columns of a slot, and a thread keeps to the same columns.
template <class Fold, int Width>
struct atomic_kernel : atomic_plan {
  static constexpr int threads = 512;
  static constexpr int resident_threads = 1024;
  static constexpr int each = 4;
  static constexpr int nobody = left_out;
  using together = row_fold<Fold, Width>;
  using source = typename Fold::source;
  using amount = typename together::state;
  using cell = typename tally<Fold>::cell;

  tally<Fold> rules;
  slot_reader reader;
  byte* table;
  const byte* dense;
  layout<1> slots;
  int stride;  // of the positions
  layout<2> columns;
  cell* cells;   // null to add to the table itself
  splitter row;  // by the targets of a slot
  int span;      // cells a target
  dealing_verdict verdict;

  [[nodiscard]] int64_t shared_bytes() const {
    return entries * (Width * copies * size_of<cell> + (window_slots > 0 ? 0 : size_of<int>));
  }

  __device__ void operator()() const {
    if (verdict.is_dealt()) return;
    if (cells == nullptr && reader.forbids_writes<threads>()) return;
    for (int e = thread(); e < entries * Width * copies; e += threads) near()[e] = rules.blank();
    for (int e = thread(); e < entries && window_slots == 0; e += threads) tags()[e] = nobody;
    __syncthreads();
    uint32_t stretch = blockIdx.x;
    const int member = static_cast<int>(panels.split(stretch)) * team + thread() % team;
    const uint32_t part = parts.split(stretch);
    const int first_target = static_cast<int>(stretch) * entries;
    tally_stretch(stretch * stretch_positions, part, member, first_target);
    __syncthreads();
    pass_on(first_target);
  }

 private:
  [[nodiscard]] __device__ cell* near() const { return dynamic_shared<cell>(); }
  [[nodiscard]] __device__ int* tags() const {
    return dynamic_shared<int>(entries * Width * sizeof(cell));
  }

  __device__ __forceinline__ void tally_stretch(int64_t begin, uint32_t part, int member,
                                                int first_target) const {
    const together fold{rules.fold};
    const auto pitch = static_cast<int>(row.by.value);
    const int teams = threads / team;
    const int thread_team = thread() / team;
    // Once a warp finds single elements crowded, a thread takes them side by side, so that sorted
    // ones meet in its registers. The warp's share stays the same.
    const bool singles = Width == 1 && team == 1;
    bool side_by_side = false;
    const int present =
        thread() < teams * team ? static_cast<int>(columns.size) - member * Width : 0;
    const byte* own_columns =
        dense + columns.at_narrow(present > 0 ? member * Width : 0)[row_geometry::in_dense];
    const int64_t end = lesser(begin + stretch_positions, reader.size);
    hot_target<together> hot;
#pragma unroll 1
    for (int64_t start = begin + int64_t{part} * teams * each; start < end;
         start += parts.by.value * teams * each) {
      const int step = !singles ? teams : side_by_side ? 1 : warp_size;
      const int own = !singles       ? thread_team
                      : side_by_side ? thread() * each
                                     : warp() * warp_size * each + lane();
      const int left = present > 0 ? left_of(end, start + own) : 0;
      const byte* from = own_columns + (start + own) * stride;
      in_flight<source, Width, false> loaded[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
#pragma unroll
        for (int c = 0; c < Width; ++c) {
          if (i * step < left && c < present)
            loaded[i].set(c,
                          stream_in<source>(stepped(from, i * step, stride) + c * sizeof(source)));
        }
      }
      uint32_t keys[each];
      reader.read(start + own, step, left, keys);
      int targets[each];
      amount amounts[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
        targets[i] = keys[i] == dropped ? nobody : static_cast<int>(keys[i]) * pitch + member;
        amounts[i] = fold.by_column([&](int c) { return rules.fold.take(loaded[i][c]); });
      }

      if (entries == 0) {
#pragma unroll
        for (int i = 0; i < each; ++i) {
          if (targets[i] != nobody) add_to_memory(targets[i], amounts[i]);
        }
        continue;
      }
      const bool crowded = is_crowded(targets);
      if (crowded) thin_out(targets, amounts, side_by_side, hot);
      side_by_side = singles && crowded;
#pragma unroll
      for (int i = 0; i < each; ++i) add_near(targets[i], amounts[i], first_target);
    }
    merge_neighbours(hot.target, hot.total);
    add_near(hot.target, hot.total, first_target);
  }

  // Whether many lanes repeat a target close by.
  __device__ __forceinline__ bool is_crowded(const int (&targets)[each]) const {
    const bool repeats =
        __shfl_up_sync(all_lanes, targets[0], team) == targets[0] && lane() >= team;
    return __popc(__ballot_sync(all_lanes,
                                targets[0] != nobody && (repeats || targets[0] == targets[1]))) >=
           warp_size / 8;
  }

  __device__ __forceinline__ void thin_out(int (&targets)[each], amount (&amounts)[each],
                                           bool side_by_side, hot_target<together>& hot) const {
    const together fold{rules.fold};
#pragma unroll
    for (int i = each - 1; i > 0; --i) {
      if (targets[i] != targets[i - 1]) continue;
      amounts[i - 1] = fold.join(amounts[i - 1], amounts[i]);
      targets[i] = nobody;
    }
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (team == 1 && (i == 0 || !side_by_side)) merge_neighbours(targets[i], amounts[i]);
      hot.offer(fold, targets[i], amounts[i]);
    }
  }

  // The first lane of each stretch of equal targets takes the stretch's total.
  __device__ __forceinline__ void merge_neighbours(int& to, amount& total) const {
    const bool follows = __shfl_up_sync(all_lanes, to, 1) == to && lane() > 0 && to != nobody;
    const unsigned followers = __ballot_sync(all_lanes, follows);
    if (__popc(followers) < warp_size / 4) return;
    const int after = __ffs(static_cast<int>(~(followers >> 1 >> lane()))) - 1;
#pragma unroll 1
    for (int distance = 1; __any_sync(all_lanes, distance <= after) != 0; distance *= 2) {
#pragma unroll
      for (auto& own : total.item) {
        const cell bits = __shfl_down_sync(all_lanes, rules.cell_of(own), distance);
        if (distance <= after) own = rules.fold.join(own, rules.state_in(bits));
      }
    }
    if (follows) to = nobody;
  }

  __device__ __forceinline__ void add_near(int to, const amount& more, int first_target) const {
    if (to == nobody) return;
    int entry = to - first_target;
    if (window_slots == 0) {
      entry = to & (entries - 1);
      int tag = observe(tags() + entry);
      if (tag == nobody) tag = atomicCAS(tags() + entry, nobody, to);
      if (tag != to && tag != nobody) return add_to_memory(to, more);
    }
    cell* own = near() + entry * Width * copies + (lane() & (copies - 1));
#pragma unroll
    for (int c = 0; c < Width; ++c) {
      if (c < span) rules.template add_to_cell<true>(own + c * copies, more.item[c]);
    }
  }

  // Hands what met in shared memory to the cells or the table.
  __device__ __forceinline__ void pass_on(int first_target) const {
    const int targets = static_cast<int>(slots.size * row.by.value) - first_target;
    for (int e = thread(); e < (window_slots > 0 ? lesser(entries, targets) : entries);
         e += threads) {
      const int to = window_slots > 0 ? first_target + e : tags()[e];
      if (to == nobody) continue;
      bool touched = false;
      const amount total = together::by_column([&](int c) {
        const cell* all = near() + (e * Width + c) * copies;
        cell bits = all[lane() & (copies - 1)];
#pragma unroll 1
        for (int k = 1; k < copies; ++k) {
          bits = rules.cell_of(rules.fold.join(rules.state_in(bits),
                                               rules.state_in(all[(lane() + k) & (copies - 1)])));
        }
        touched |= bits != rules.blank();
        if (cells != nullptr && owns_windows() && c < span) cells[int64_t{to} * span + c] = bits;
        return rules.state_in(bits);
      });
      if (touched && (cells == nullptr || !owns_windows())) add_to_memory(to, total);
    }
  }

  __device__ __forceinline__ void add_to_memory(uint32_t to, const amount& more) const {
    if constexpr (Width > 1) {
      auto* target = reinterpret_cast<float*>(cells) + size_t{to} * span;
      span == 2 ? send_add(target, more.item[0], more.item[1])
                : send_add(target, bit_cast<float4>(more));
    } else if (cells != nullptr) {
      rules.add_to_cell(cells + to, more.item[0]);
    } else {
      const uint32_t column = row.split(to);
      rules.add_to_element(table + locate(slots, to)[0] + locate(columns, column)[0], more.item[0]);
    }
  }
};

}  // namespace idx::detail::gpu
