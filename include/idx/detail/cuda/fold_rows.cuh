// Ordered reduction of rows. Only their positions are grouped; each row is read once, where it
// lies.
#pragma once

#include "fold_elements.cuh"
#include "fold_owned_rows.cuh"

namespace idx::detail::gpu {

// Long runs fill the list from its front, and short ones from its back.
struct run_list {
  struct alignas(8) record {
    uint32_t start;
    uint16_t length;
    bool opens;
    bool closes;
  };
  record* records;  // null if each position is a run of its own
  uint32_t capacity;

  __device__ void set(uint32_t place, const run& r) const {
    records[place] = {r.start, static_cast<uint16_t>(r.length), r.opens, r.closes};
  }

  [[nodiscard]] __device__ run get(uint32_t number, const verdicts& found) const {
    const uint32_t long_runs = found.long_runs;
    if (number >= long_runs + found.short_runs) return {};
    const auto r = bit_cast<record>(reinterpret_cast<const uint2*>(
        records)[number < long_runs ? number : capacity - 1 - (number - long_runs)]);
    return {r.start, r.length, r.opens, r.closes};
  }
};

struct list_runs {
  static constexpr int threads = tile_runs::threads;
  grouped_list list;
  run_list out;
  upper_lists upper;
  gate earlier;

  __device__ void operator()() const {
    if (earlier.is_shut() || list.found->balanced || block() * tile_runs::tile >= list.found->size)
      return;
    const uint32_t* keys = list.keys;
    const tile_runs runs{keys, list.found->size};
    for (int first = warp() * warp_size; first < runs.candidates(); first += threads) {
      uint32_t slot_start = 0;
      const run r =
          first + lane() < runs.candidates() ? runs.get(first + lane(), slot_start) : run{};
      const bool is_long = r.length >= tuning::long_run;
      const uint32_t front = reserve(&upper.found->long_runs, is_long);
      const uint32_t back = reserve(&upper.found->short_runs, !is_long && r.length > 0);
      if (r.length == 0) continue;
      out.set(is_long ? front : out.capacity - 1 - back, r);
      if (!r.opens || !r.closes) upper.note(r, keys[r.start], slot_start);
    }
  }

  // One atomic for the warp, which keeps its runs together and in order.
  __device__ static uint32_t reserve(uint32_t* counter, bool wanted) {
    const unsigned lanes = __ballot_sync(all_lanes, wanted);
    const uint32_t first = lane() == 0 && lanes != 0 ? atomicAdd(counter, __popc(lanes)) : 0;
    return __shfl_sync(all_lanes, first, 0) + __popc(lanes & earlier_lanes());
  }
};

template <class Fold>
inline constexpr int pack_columns =
    built_in_number<typename Fold::value>
        ? static_cast<int>(lesser<size_t>(16 / sizeof(typename Fold::value), 8))
        : 1;

// A thread folds a few columns of one run in registers: an aligned pack of them, or else columns
// that lie a team apart, so that neighbouring threads still read neighbouring elements.
template <class Fold, bool Packed>
struct fold_runs {
  using value = typename Fold::value;
  using source = typename Fold::source;
  using state = typename Fold::state;
  static constexpr int threads = 128;
  static constexpr int columns = pack_columns<Fold>;
  static constexpr int resident_threads = sizeof(state) * columns > 32 ? 512
                                          : columns < 8                ? (Packed ? 1280 : 1152)
                                                                       : (Packed ? 1024 : 768);
  static constexpr int depth = sizeof(source) > 16 ? 1 : 4;  // rows in flight

  fold_target<Fold> target;
  const byte* dense;
  layout<1> positions;
  grouped_list list;
  run_list runs;
  int team;          // threads a run
  bool evenly;       // whether positions, and a thread's columns, lie a narrow stride apart
  bool runs_inmost;  // neighbouring threads take neighbouring runs, where columns lie far apart
  splitter inmost;
  uint32_t first_run;  // of this launch, whose tasks are narrow
  uint32_t tasks;

  __device__ void operator()() const {
    uint32_t outer = blockIdx.x * threads + threadIdx.x;
    if (outer >= tasks) return;
    const uint32_t inner = inmost.split(outer);
    const uint32_t number = first_run + (runs_inmost ? inner : outer);
    const uint32_t member = runs_inmost ? outer : inner;
    const bool listed = runs.records != nullptr;
    const run r = listed ? runs.get(number, *list.found)
                         : run{number, target.earlier.is_shut() ? 0 : 1, true, true};
    if (r.length == 0) return;
    const auto* order = listed && !list.found->sorted
                            ? reinterpret_cast<const uint32_t*>(list.grouped.data)
                            : nullptr;
    if (Packed || evenly) return fold_run(r, order, static_cast<int>(member));
    if constexpr (!Packed) {
      for (int64_t column = member; column < target.width; column += team)
        fold_column(r, order, column);
    }
  }

 private:
  template <class T>
  using items = in_flight<T, columns, Packed>;

  // The first `count` of a thread's columns.
  template <class T>
  __device__ __forceinline__ void read(const byte* first, int operand, int count,
                                       items<T>& result) const {
    if constexpr (Packed) {
      result.load_all(first);
    } else {
#pragma unroll
      for (int k = 0; k < columns; ++k) {
        if (k < count) result.load_one(k, stepped(first, k, spacing(operand)));
      }
    }
  }

  [[nodiscard]] __device__ int spacing(int operand) const {
    return team * static_cast<int>(target.columns.stride(0, operand));
  }

  __device__ __forceinline__ void fold_run(const run& r, const uint32_t* order, int member) const {
    const Fold& fold = target.fold;
    const auto column = [&](int k) { return Packed ? member * columns + k : member + k * team; };
    int count = 0;
#pragma unroll
    for (int k = 0; k < columns; ++k)
      count += Packed || column(k) < static_cast<int>(target.width) ? 1 : 0;
    int next[depth];
    const auto find_rows = [&](int done) {
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        next[d] = static_cast<int>(r.start) + done + d;
        if (order != nullptr && done + d < r.length)
          next[d] = static_cast<int>((order + r.start + done)[d]);
      }
    };
    const uint32_t key = list.keys[r.start];
    find_rows(0);
    if (key == dropped) return;
    const offsets<2> at = locate(target.columns, target.first_column + column(0));
    const byte* from = afresh(dense + at[row_geometry::in_dense]);
    byte* to = target.row(key) + at[row_geometry::in_table];
    items<source> loaded[depth] = {};
    const auto load_rows = [&](int done) {
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        if (done + d >= r.length) break;
        read(stepped(from, next[d], static_cast<int>(positions.stride(0))), row_geometry::in_dense,
             count, loaded[d]);
      }
      find_rows(done + depth);
    };
    items<value> old{};
    bool started = r.opens && fold.include_self;
    if (started) read(to, row_geometry::in_table, count, old);
    load_rows(0);
    state totals[columns];
#pragma unroll
    for (int k = 0; k < columns; ++k) {
      if (started) totals[k] = fold.seed(old[k]);
    }
#pragma unroll 1
    for (int done = 0;; started = true) {
      with_take(fold, [&](auto take) {
#pragma unroll
        for (int d = 0; d < depth; ++d) {
          if (done + d >= r.length) break;
          // Columns past the count hold nothing, and are not stored.
#pragma unroll
          for (int k = 0; k < columns; ++k) {
            const state more = take(loaded[d][k]);
            totals[k] = d > 0 || started ? fold.join(totals[k], more) : more;
          }
        }
      });
      done += depth;
      if (done >= r.length) break;
      load_rows(done);
    }
    if (!r.opens || !r.closes) {
      state* partials = &target.partial(0, r.start, r.opens, 0);
#pragma unroll
      for (int k = 0; k < columns; ++k) {
        if (k < count) partials[column(k)] = totals[k];
      }
    } else if constexpr (Packed) {
      pack<value, columns> results;
#pragma unroll
      for (int k = 0; k < columns; ++k) results.item[k] = fold.finish(totals[k], r.length);
      store_pack(to, results);
    } else {
#pragma unroll
      for (int k = 0; k < columns; ++k) {
        if (k < count)
          store(stepped(to, k, spacing(row_geometry::in_table)), fold.finish(totals[k], r.length));
      }
    }
  }

  // Any layout.
  __device__ void fold_column(const run& r, const uint32_t* order, int64_t column) const {
    const Fold& fold = target.fold;
    const uint32_t key = list.keys[r.start];
    if (key == dropped) return;
    const offsets<2> at = target.columns.at(target.first_column + column);
    byte* to = target.row(key) + at[row_geometry::in_table];
    const auto take = [&](uint32_t place) {
      return fold.take(load<source>(dense + at[row_geometry::in_dense] +
                                    positions.at(order != nullptr ? order[place] : place)[0]));
    };
    state total = take(r.start);
    if (r.opens && fold.include_self) total = fold.join(fold.seed(load<value>(to)), total);
#pragma unroll 1
    for (int i = 1; i < r.length; ++i) total = fold.join(total, take(r.start + i));
    if (r.opens && r.closes) return store(to, fold.finish(total, r.length));
    target.partial(0, r.start, r.opens, column) = total;
  }
};

template <class Fold>
bool is_packed(const row_geometry& rows, const layout<2>& columns) {
  constexpr int64_t count = pack_columns<Fold>;
  const auto fits = [&](const byte* base, const layout<1>& walk, int operand, int64_t item) {
    const uint64_t bits = address_of(base) | walk.stride_bits(0) | columns.stride_bits(operand, 1);
    return columns.stride(0, operand) == item && bits % (count * item) == 0;
  };
  return columns.extent(0) % count == 0 &&
         fits(rows.table, rows.slots, row_geometry::in_table, size_of<typename Fold::value>) &&
         fits(rows.dense, rows.positions, row_geometry::in_dense, size_of<typename Fold::source>);
}

template <device_call C, class Fold>
void fold_listed(C& c, const row_geometry& rows, const fold_target<Fold>& target,
                 const grouped_list& list, const run_list& runs) {
  const int64_t team = divide_up(target.width, pack_columns<Fold>);
  const bool even_rows = is_even(rows.positions) && is_narrow(rows.positions.size + run_length);
  const bool even_columns = target.columns.rank == 1 &&
                            is_narrow(team * target.columns.stride(0, 0)) &&
                            is_narrow(team * target.columns.stride(0, 1));
  const bool runs_inmost = rows.inner.size == 1;
  const auto launch = [&]<bool Packed>(std::bool_constant<Packed>) {
    using body = fold_runs<Fold, Packed>;
    const int64_t most = narrow_limit / team;
    for (int64_t first = 0; first < runs.capacity; first += most) {
      const int64_t count = lesser<int64_t>(most, runs.capacity - first);
      c.launch(
          body{target, rows.dense, rows.positions, list, runs, static_cast<int>(team),
               even_rows && even_columns, runs_inmost, splitter::of(runs_inmost ? count : team),
               static_cast<uint32_t>(first), static_cast<uint32_t>(team * count)},
          divide_up(team * count, body::threads));
    }
  };
  if constexpr (pack_columns<Fold> > 1) {
    if (even_rows && is_packed<Fold>(rows, target.columns)) return launch(std::true_type{});
  }
  launch(std::false_type{});
}

// Partial results grow with the width, so very wide rows are folded a panel of columns at a time.
template <class Fold>
int64_t panel_width(const context& c, int64_t positions, int64_t columns) {
  constexpr int64_t step = 8;                                           // keeps the packs whole
  const int64_t room = c.scratch_left() - positions / 7 - tuning::mib;  // less the upper lists
  const int64_t column_bytes =
      (positions / (run_length / 2 - 1) + 8) * size_of<typename Fold::state>;
  const int64_t most = greater(room / column_bytes / step, 1) * step;
  return lesser(round_up(divide_up(columns, divide_up(columns, most)), step), columns);
}

template <class Fold, class Visit>
void for_panels(fold_target<Fold> target, Visit visit) {
  const int64_t panel = target.width;
  for (; target.first_column < target.columns.size; target.first_column += panel) {
    target.width = lesser(panel, target.columns.size - target.first_column);
    visit(target);
  }
}

// With no duplicates there is nothing to group.
template <device_call C, class Fold>
void fold_unique(C& c, const addressing& a, const key_source& source, fold_target<Fold> target) {
  auto* keys = c.template scratch<uint32_t>(a.positions.size);
  target.width = lesser(a.columns(), narrow_limit / 2 + 1);
  source.for_windows(c, a.slots.size, [&](int64_t start, const slot_reader& reader) {
    target.first_slot = start;
    list_keys{reader, keys}.launch(c);
    for_panels(target, [&](const fold_target<Fold>& panel) {
      fold_listed(c, a, panel, grouped_list{nullptr, keys, {}, {}},
                  run_list{nullptr, static_cast<uint32_t>(reader.size)});
    });
  });
}

template <device_call C, class Fold>
void fold_rows(C& c, const addressing& a, const key_source& keys, fold_target<Fold> target) {
  const slot_reader& reader = keys.reader;
  const bool owned =
      can_own_rows(c, a, target) &&
      c.settings.choose(route::owned, reader.size >= tuning::least_positions_to_own_rows);
  grouping<uint32_t> g{c, reader.size, a.slots.size, payloads{}, owned};
  const int64_t most_runs = lesser(reader.size, a.slots.size + reader.size / run_length);
  const run_list runs{reinterpret_cast<run_list::record*>(g.spare()),
                      static_cast<uint32_t>(most_runs)};
  target.width = panel_width<Fold>(c, reader.size, a.columns());
  const upper_folds<Fold> upper{c, target, g.found(), reader.size};
  keys.for_windows(c, a.slots.size, [&](int64_t start, const slot_reader& window) {
    target.first_slot = start;
    g.begin(window);
    if constexpr (has_word_elements<Fold>) {
      using body = fold_owned_rows<Fold>;
      const body owners{{g.after_pass(0), {}, g.slots_a_bin(), body::tile_bytes},
                        target,
                        a.dense,
                        static_cast<int>(a.positions.stride(0))};
      if (owned) c.launch(owners, g.bins_in_use(), owners.shared_bytes());
    }
    g.complete();
    c.launch(list_runs{g.list(), runs, upper.lists(), target.earlier},
             divide_up(reader.size, tile_runs::tile));
    for_panels(target, [&](const fold_target<Fold>& panel) {
      fold_listed(c, a, panel, g.list(), runs);
      upper.launch(panel);
    });
  });
}

}  // namespace idx::detail::gpu
