// Ordered reduction of rows. Only their positions are grouped; each row is read once, where it lies.
#pragma once

#include "fold_elements.cuh"

namespace idx::detail::gpu {

// Long runs fill the list from its front, and short ones from its back.
struct run_list {
  static constexpr unsigned opens_bit = 1U << 14;
  static constexpr unsigned closes_bit = 1U << 15;
  uint32_t* starts;  // null if each position is a run of its own
  uint16_t* shapes;
  int64_t capacity;

  __device__ void set(int64_t place, const run& r) const {
    starts[place] = r.start;
    shapes[place] = static_cast<uint16_t>(r.length | (r.opens ? opens_bit : 0) | (r.closes ? closes_bit : 0));
  }

  [[nodiscard]] __device__ run get(int64_t number, const verdicts& found) const {
    const int64_t past_long = number - found.long_runs;
    if (past_long >= found.short_runs) return {};
    const int64_t place = past_long < 0 ? number : capacity - 1 - past_long;
    const unsigned shape = shapes[place];
    return {starts[place], static_cast<int>(shape % opens_bit), (shape & opens_bit) != 0, (shape & closes_bit) != 0};
  }
};

struct list_runs {
  static constexpr int threads = tile_runs::threads;
  grouped_list list;
  run_list out;
  upper_lists upper;

  __device__ void operator()() const {
    if (block() * tile_runs::tile >= list.found->size) return;
    const uint32_t* keys = list.keys();
    const tile_runs runs{keys, list.found->size};
    for (int first = warp() * warp_size; first < runs.candidates(); first += threads) {
      uint32_t slot_start = 0;
      const run r = first + lane() < runs.candidates() ? runs.get(first + lane(), slot_start) : run{};
      const bool is_long = r.length >= tuning::long_run;
      const int64_t front = reserve(&upper.found->long_runs, is_long);
      const int64_t back = reserve(&upper.found->short_runs, !is_long && r.length > 0);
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
    built_in_number<typename Fold::value> ? static_cast<int>(lesser<size_t>(16 / sizeof(typename Fold::value), 8)) : 1;

// A thread folds a few columns of one run in registers: an aligned pack of them, or else columns that
// lie a team apart, so that neighbouring threads still read neighbouring elements.
template <class Fold, bool Packed>
struct fold_runs {
  using value = typename Fold::value;
  using source = typename Fold::source;
  using state = typename Fold::state;
  static constexpr int threads = 128;
  static constexpr int columns = Packed ? pack_columns<Fold> : sizeof(state) <= 4 ? 4 : sizeof(state) <= 8 ? 2 : 1;
  static constexpr int depth = sizeof(source) > 16 ? 1 : Packed || sizeof(source) < 4 ? 8 : 4;  // rows in flight

  fold_target<Fold> target;
  const byte* dense;
  layout<1> positions;
  grouped_list list;
  run_list runs;
  int64_t team;      // threads a run
  bool runs_inmost;  // neighbouring threads take neighbouring runs, where columns lie far apart
  splitter inmost;

  __device__ void operator()() const {
    int64_t outer = block() * threads + thread();
    const int64_t inner = inmost.split(outer);
    const int64_t number = runs_inmost ? inner : outer;
    const int64_t member = runs_inmost ? outer : inner;
    if (number >= runs.capacity || member >= team || target.earlier.is_shut()) return;
    const bool listed = runs.starts != nullptr;
    const run r = listed ? runs.get(number, *list.found) : run{static_cast<uint32_t>(number), 1, true, true};
    if (r.length == 0) return;
    const uint32_t key = (listed ? list.keys() : list.keys_as_given)[r.start];
    const auto* order = reinterpret_cast<const uint32_t*>(listed ? list.carried().data : nullptr);
    if (key != dropped) fold_run(r, target.row(key), order, member);
  }

 private:
  template <class T>
  struct items {
    T item[columns];
  };
  static constexpr int addresses = Packed ? 1 : columns;

  template <class T>
  __device__ static items<T> read(const byte* row, const offsets<2> (&at)[addresses], int operand) {
    if constexpr (Packed) {
      return bit_cast<items<T>>(load_pack<T, columns>(row + at[0][operand]));
    } else {
      items<T> result;
#pragma unroll
      for (int k = 0; k < columns; ++k) result.item[k] = load<T>(row + at[k][operand]);
      return result;
    }
  }

  __device__ __forceinline__ void fold_run(const run& r, byte* row, const uint32_t* order, int64_t member) const {
    const Fold& fold = target.fold;
    const auto column = [&](int k) { return Packed ? member * columns + k : member + k * team; };
    const auto position = [&](int i) {
      const uint32_t place = r.start + lesser(i, r.length - 1);
      return order != nullptr ? order[place] : place;
    };
    uint32_t next[depth];
#pragma unroll
    for (int d = 0; d < depth; ++d) next[d] = position(d);
    offsets<2> at[addresses];
#pragma unroll
    for (int k = 0; k < addresses; ++k) {
      at[k] = locate(target.columns, target.first_column + (column(k) < target.width ? column(k) : member));
    }
    state totals[columns];
    bool started = r.opens && fold.include_self;
    if (started) {
      const items<value> old = read<value>(row, at, row_geometry::in_table);
#pragma unroll
      for (int k = 0; k < columns; ++k) totals[k] = fold.seed(old.item[k]);
    }
#pragma unroll 1
    for (int done = 0; done < r.length; done += depth, started = true) {
      items<source> loaded[depth];
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        const int64_t offset = Packed ? next[d] * positions.stride(0) : locate(positions, next[d])[0];
        if (done + d < r.length) loaded[d] = read<source>(dense + offset, at, row_geometry::in_dense);
      }
      if (done + depth < r.length) {
#pragma unroll
        for (int d = 0; d < depth; ++d) next[d] = position(done + depth + d);
      }
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        if (done + d >= r.length) break;
#pragma unroll
        for (int k = 0; k < columns; ++k) {
          const state more = fold.take(loaded[d].item[k]);
          totals[k] = d > 0 || started ? fold.join(totals[k], more) : more;
        }
      }
    }
    if (!r.opens || !r.closes) {
#pragma unroll
      for (int k = 0; k < columns; ++k) {
        if (column(k) < target.width) target.partial(0, r.start, r.opens, column(k)) = totals[k];
      }
    } else if constexpr (Packed) {
      pack<value, columns> results;
#pragma unroll
      for (int k = 0; k < columns; ++k) results.item[k] = fold.finish(totals[k], r.length);
      store_pack(row + at[0][row_geometry::in_table], results);
    } else {
#pragma unroll
      for (int k = 0; k < columns; ++k) {
        if (column(k) < target.width) store(row + at[k][row_geometry::in_table], fold.finish(totals[k], r.length));
      }
    }
  }
};

template <class Fold>
bool is_packed(const row_geometry& rows, const layout<2>& columns) {
  constexpr int64_t count = pack_columns<Fold>;
  const auto fits = [&](const byte* base, const layout<1>& walk, int operand, int64_t item) {
    const uint64_t bits = address_of(base) | walk.stride_bits(0) | columns.stride_bits(operand, 1);
    return columns.stride(0, operand) == item && bits % (count * item) == 0;
  };
  return columns.extent(0) % count == 0 && rows.positions.rank == 1 &&
         fits(rows.table, rows.slots, row_geometry::in_table, size_of<typename Fold::value>) &&
         fits(rows.dense, rows.positions, row_geometry::in_dense, size_of<typename Fold::source>);
}

template <device_call C, class Fold>
void fold_listed(C& c, const row_geometry& rows, const fold_target<Fold>& target, const grouped_list& list,
                 const run_list& runs) {
  const auto launch = [&]<bool Packed>(std::bool_constant<Packed>) {
    using body = fold_runs<Fold, Packed>;
    const int64_t team = divide_up(target.width, body::columns);
    const bool runs_inmost = rows.inner.size == 1;
    c.launch(body{target, rows.dense, rows.positions, list, runs, team, runs_inmost,
                  splitter::of(runs_inmost ? runs.capacity : team)},
             divide_up(team * runs.capacity, body::threads));
  };
  if constexpr (pack_columns<Fold> > 1) {
    if (is_packed<Fold>(rows, target.columns)) return launch(std::true_type{});
  }
  launch(std::false_type{});
}

// With no duplicates there is nothing to group.
template <device_call C, class Fold>
void fold_unique(C& c, const addressing& a, const slot_reader& reader, fold_target<Fold> target) {
  auto* keys = c.template scratch<uint32_t>(reader.size);
  for (; target.first_slot < a.slots.size; target.first_slot += key_window::most_slots) {
    list_keys{reader, {target.first_slot, key_window::most_slots}, keys}.launch(c);
    fold_listed(c, a, target, {nullptr, keys, keys, {}, {}}, {nullptr, nullptr, reader.size});
  }
}

// Partial results grow with the width, so very wide rows are folded a panel of columns at a time.
template <class Fold>
int64_t panel_width(int64_t positions, int64_t columns) {
  constexpr int64_t grouping_bytes = 19;  // a position
  const int64_t room = tuning::scratch_limit(positions) - grouping_bytes * positions - 4 * tuning::mib;
  const int64_t column_bytes = (positions / (run_length / 2 - 1) + 8) * size_of<typename Fold::state>;
  const int64_t most = greater(room / column_bytes / warp_size, 1) * warp_size;
  return lesser(round_up(divide_up(columns, divide_up(columns, most)), warp_size), columns);
}

template <device_call C, class Fold>
void fold_rows(C& c, const addressing& a, const slot_reader& reader, fold_target<Fold> target) {
  grouping<uint32_t> g{c, reader, a.slots.size, {}, false};
  const int64_t most_runs = lesser(reader.size, a.slots.size + reader.size / run_length);
  const run_list runs{g.spare(), c.template scratch<uint16_t>(most_runs), most_runs};
  const int64_t panel = target.width = panel_width<Fold>(reader.size, a.columns());
  const upper_folds<Fold> upper{c, target, g.found(), reader.size};
  for (; target.first_slot < a.slots.size; target.first_slot += key_window::most_slots) {
    g.make_keys_for(key_window{target.first_slot, key_window::most_slots});
    g.group();
    c.launch(list_runs{g.list(), runs, upper.lists()}, divide_up(reader.size, tile_runs::tile));
    for (target.first_column = 0; target.first_column < a.columns(); target.first_column += panel) {
      target.width = lesser(panel, a.columns() - target.first_column);
      fold_listed(c, a, target, g.list(), runs);
      upper.launch(target);
    }
  }
}

}  // namespace idx::detail::gpu
