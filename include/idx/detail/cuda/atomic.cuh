// Reduction in any order, by atomics.
#pragma once

#include "../tally.hpp"
#include "copy.cuh"
#include "runs.cuh"

namespace idx::detail::gpu {

// Atomics on one address queue up, so equal targets meet before they reach memory: neighbours in a
// warp, a thread's commonest in a register, and the first comers to a block's cache.
// A thread keeps to one column, and a block walks the positions in strides of the grid.
template <class Fold>
struct atomic_kernel {
  static constexpr int threads = 512;
  static constexpr int resident_threads = 1024;
  static constexpr int each = 4;
  static constexpr int nobody = left_out;
  using state = typename Fold::state;
  using cell = typename tally<Fold>::cell;

  tally<Fold> rules;
  slot_reader reader;
  byte* table;
  const byte* dense;
  layout<1> slots;
  int stride;  // of the positions
  layout<2> columns;
  cell* cells;   // null to add to the table itself
  splitter row;  // by the pitch
  splitter panels;
  int team;  // threads a position
  int64_t blocks_a_panel;
  int entries;  // of the cache, a power of two

  __device__ void operator()() const {
    if (cells == nullptr && reader.report.is_shut()) return;
    for (int e = thread(); e < entries; e += threads) {
      cached()[e] = rules.blank();
      tags()[e] = nobody;
    }
    __syncthreads();
    uint32_t turn = blockIdx.x;
    const int column = static_cast<int>(panels.split(turn)) * team + thread() % team;
    const auto pitch = static_cast<int>(row.by.value);
    const int step = threads / team;
    const int own = thread() / team;
    const bool idle = own >= step || column >= columns.size;
    const byte* source = dense + columns.at_narrow(idle ? 0 : column)[row_geometry::in_dense];
    hot_target<Fold> hot;
#pragma unroll 1
    for (int64_t start = int64_t{turn} * step * each; start < reader.size;
         start += blocks_a_panel * step * each) {
      const int left = idle ? 0 : left_of(reader.size, start + own);
      const byte* from = source + (start + own) * stride;
      typename Fold::source loaded[each] = {};
#pragma unroll
      for (int i = 0; i < each; ++i) {
        if (i * step < left)
          loaded[i] = load<typename Fold::source>(stepped(from, i * step, stride));
      }
      uint32_t keys[each];
      reader.read(start + own, step, left, keys);
      int targets[each];
      state amounts[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
        targets[i] = keys[i] == dropped ? nobody : static_cast<int>(keys[i]) * pitch + column;
        amounts[i] = rules.fold.take(loaded[i]);
      }

      const bool crowded = is_crowded(targets);
#pragma unroll
      for (int i = 0; i < each; ++i) {
        if (crowded) {
          if (team == 1) merge_neighbours(targets[i], amounts[i]);
          int64_t to = targets[i];
          hot.offer(rules.fold, to, amounts[i]);
          targets[i] = static_cast<int>(to);
        }
        add_cached(targets[i], amounts[i]);
      }
    }
    auto last = static_cast<int>(hot.target);
    merge_neighbours(last, hot.total);
    add_cached(last, hot.total);
    __syncthreads();
    for (int e = thread(); e < entries; e += threads) {
      if (tags()[e] != nobody) add_to_memory(tags()[e], rules.state_in(cached()[e]));
    }
  }

 private:
  [[nodiscard]] __device__ cell* cached() const { return dynamic_shared<cell>(); }
  [[nodiscard]] __device__ int* tags() const { return dynamic_shared<int>(entries * sizeof(cell)); }

  // Whether many lanes repeat the position before theirs.
  __device__ __forceinline__ bool is_crowded(const int (&targets)[each]) const {
    const bool repeats =
        __shfl_up_sync(all_lanes, targets[0], team) == targets[0] && lane() >= team;
    return __popc(__ballot_sync(all_lanes,
                                targets[0] != nobody && (repeats || targets[0] == targets[1]))) >=
           warp_size / 8;
  }

  // The first lane of each stretch of equal targets takes the stretch's total.
  __device__ void merge_neighbours(int& to, state& amount) const {
    const bool follows = __shfl_up_sync(all_lanes, to, 1) == to && lane() > 0;
    const unsigned followers = __ballot_sync(all_lanes, follows);
    if (__popc(followers) < warp_size / 4) return;
    const int after = __ffs(static_cast<int>(~(followers >> 1 >> lane()))) - 1;
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const cell bits = __shfl_down_sync(
          all_lanes, cell{bit_cast<typename tally<Fold>::state_bits>(amount)}, distance);
      if (distance <= after) amount = rules.fold.join(amount, rules.state_in(bits));
    }
    if (follows) to = nobody;
  }

  __device__ void add_cached(int to, state amount) const {
    if (to == nobody) return;
    const int entry = to & (entries - 1);
    int tag = observe(tags() + entry);
    if (tag == nobody) tag = atomicCAS(tags() + entry, nobody, to);
    if (tag == to || tag == nobody)
      return rules.template add_to_cell<true>(cached() + entry, amount);
    add_to_memory(to, amount);
  }

  __device__ void add_to_memory(int to, state amount) const {
    if (cells != nullptr) return rules.add_to_cell(cells + to, amount);
    add_to_table(to, amount);
  }

  __device__ __forceinline__ void add_to_table(uint32_t slot, state amount) const {
    const uint32_t column = row.split(slot);
    rules.add_to_element(table + slots.at_narrow(slot)[0] + columns.at_narrow(column)[0], amount);
  }
};

template <class Fold>
struct settle_cells {
  static constexpr int threads = 256;
  static constexpr int each = 4;
  tally<Fold> rules;
  gate earlier;
  byte* table;
  layout<1> slots;
  layout<2> columns;
  splitter pitch;
  const typename tally<Fold>::cell* cells;
  const int64_t* counts;  // null if the rule needs none

  __device__ void operator()() const {
    const bool shut = earlier.is_shut();
    const uint32_t first = blockIdx.x * threads * each + threadIdx.x;
    const auto size = static_cast<uint32_t>(slots.size * pitch.by.value);
    typename tally<Fold>::cell bits[each];
    byte* elements[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      uint32_t slot = lesser(first + i * threads, size - 1);
      bits[i] = cells[slot];
      const uint32_t column = pitch.split(slot);
      elements[i] = table + slots.at_narrow(slot)[0] + columns.at_narrow(column)[0];
      if (first + i * threads >= size || column >= columns.size) elements[i] = nullptr;
      if (elements[i] != nullptr) prefetch(elements[i]);
    }
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (shut || elements[i] == nullptr) continue;
      uint32_t slot = first + i * threads;
      pitch.split(slot);
      rules.settle(elements[i], bits[i], counts != nullptr ? counts[slot] : 1);
    }
  }
};

// Cells a slot. A short row of them does not straddle sectors.
inline int64_t pitch_of(const row_geometry& rows) {
  return rows.columns() == 3 ? 4 : rows.columns();
}

inline layout<2> all_columns(const row_geometry& rows) {
  layout<2> columns = rows.inner;
  columns.wrap(rows.outer);
  return columns;
}

template <device_call C, class Fold>
void launch_atomics(C& c, const row_geometry& rows, const slot_reader& reader,
                    const tally<Fold>& rules, typename tally<Fold>::cell* cells) {
  using body = atomic_kernel<Fold>;
  const int64_t panels = divide_up(rows.columns(), body::threads);
  const auto team = static_cast<int>(divide_up(rows.columns(), panels));
  const int64_t resident = c.template resident_blocks<body>();
  const int64_t blocks = lesser(divide_up(reader.size, body::threads / team * body::each),
                                divide_up(resident, panels));
  const int64_t useful =
      lesser(rows.slots.size * pitch_of(rows), reader.size * team / blocks / body::each + 1);
  const auto entries =
      static_cast<int>(lesser<int64_t>(std::bit_ceil<uint64_t>(useful), tuning::cache_entries));
  c.launch(body{rules, reader, rows.table, rows.dense, rows.slots,
                static_cast<int>(rows.positions.stride(0)), all_columns(rows), cells,
                splitter::of(pitch_of(rows)), splitter::of(panels), team, blocks, entries},
           blocks * panels, entries * (size_of<typename tally<Fold>::cell> + size_of<int>));
}

template <device_call C>
const int64_t* count_contributions(C& c, const addressing& a, const slot_reader& reader) {
  static constexpr int64_t one = 1;
  auto* counts = c.template scratch<int64_t>(a.slots.size);
  c.clear(counts, a.slots.size * size_of<int64_t>);
  const addressing ones = counting(a, counts, c.resident(immediate(&one, sizeof(one))));
  launch_atomics(c, ones, reader, tally<counting_fold>{{{}, true}, false},
                 reinterpret_cast<atomic_word<8>*>(counts));
  return counts;
}

// Returns false, with nothing done, where the ordered routes are the better ones.
template <device_call C, class Fold>
bool try_atomics(C& c, const addressing& a, const key_source& keys, const Fold& fold) {
  const slot_reader& reader = keys.reader;
  using cell = typename tally<Fold>::cell;
  const tally<Fold> rules{fold, c.settings.forced == route::atomic};
  const int64_t targets = a.slots.size * pitch_of(a);
  const int64_t updates = reader.size * a.columns();
  const int64_t cell_bytes =
      targets * size_of<cell> + (rules.needs_counts() ? a.slots.size * size_of<int64_t> : 0);
  const bool direct = rules.is_direct_for(a);
  const bool misaligned = is_complex<typename Fold::value> &&
                          a.address_bits(row_geometry::in_table) % sizeof(cell) != 0;
  if (!is_narrow(targets) || !is_even(a.positions) || misaligned ||
      (!direct && cell_bytes > tuning::scratch_limit(reader.size) / 2))
    return false;

  const bool in_cache = cell_bytes <= c.device().l2_bytes / 2;
  const bool fastest = Fold::native != native_atomic::none &&
                       (updates <= tuning::most_atomics_for_any_row ||
                        (!rules.needs_counts() &&
                         (in_cache || a.batch_positions < tuning::least_batch_to_beat_atomics) &&
                         a.columns() * size_of<cell> <= tuning::most_atomic_row_bytes));
  if (!c.settings.choose(route::atomic, fastest)) return false;

  // Cells spare the pass that checks the indices, and cost two over the table.
  if (direct && (updates < tuning::least_atomics_for_cells || cell_bytes > 4 * reader.size)) {
    keys.check_first(c);
    launch_atomics(c, a, reader, rules, nullptr);
    return true;
  }
  cell* cells = c.template scratch<cell>(targets);
  const int64_t* counts = rules.needs_counts() ? count_contributions(c, a, reader) : nullptr;
  const cell blank = rules.blank();
  run_copy(c, copy_job{dense(cells, sizeof(cell), {targets}),
                       repeated(immediate(&blank, sizeof(cell)), {targets})});
  launch_atomics(c, a, reader, rules, cells);
  using settle = settle_cells<Fold>;
  c.launch(settle{rules, reader.report, a.table, a.slots, all_columns(a), splitter::of(pitch_of(a)),
                  cells, counts},
           divide_up(targets, settle::threads * settle::each));
  return true;
}

}  // namespace idx::detail::gpu
