// The kernel that folds runs of rows, each of which it reads once, where it lies.
#pragma once

#include "run_list.cuh"

namespace idx::detail::gpu {

template <class Fold>
inline constexpr int pack_columns =
    built_in_number<typename Fold::value> && !Fold::is_computed
        ? static_cast<int>(lesser<size_t>(16 / sizeof(typename Fold::value), 8))
        : 1;

// Which columns a thread takes. In each case neighbouring threads read neighbouring bytes.
enum class column_share : uint8_t {
  pack,  // an aligned pack
  team_apart
};

template <class Fold>
struct run_operands {
  fold_target<Fold> target;
  const byte* dense;
  layout<1> positions;
  run_finder runs;
  bool fills = false;  // empty groups
  typename Fold::value filling{};
  bool padded = false;  // the source rows are whole aligned packs, and the table's are contiguous
};

// A thread folds a few columns of one run in registers.
template <class Fold, column_share Share>
struct fold_runs : run_operands<Fold> {
  using value = typename Fold::value;
  using source = typename Fold::source;
  using state = typename Fold::state;
  using run_operands<Fold>::target;
  static constexpr bool packed = Share == column_share::pack;
  static constexpr int threads = 128;
  static constexpr int columns = pack_columns<Fold>;

  static constexpr int resident_threads = sizeof(state) * columns > 32 ? 512
                                          : Fold::has_weights          ? (columns < 8 ? 1152 : 768)
                                          : columns < 8                ? (packed ? 1280 : 1152)
                                                                       : (packed ? 1024 : 896);
  static constexpr int depth = sizeof(source) > 16 ? 1 : 4;  // rows in flight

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
    const uint32_t member = runs_inmost ? outer : inner;
    const slot_run r = this->runs.get(first_run + (runs_inmost ? inner : outer), target.earlier);
    if (r.length > 0 && (packed || evenly)) {
      return fold_run(r, static_cast<int>(member));
    }
    if (r.key == dropped || (r.length == 0 && !this->fills)) return;
#pragma unroll 1
    for (int64_t column = member; column < target.width; column += team) {
      const offsets<2> at = target.columns.at(target.first_column + column);
      byte* to = target.row(r.key) + at[row_geometry::in_table];
      if (r.length == 0) {
        store(to, this->filling);
      } else if constexpr (!packed) {
        fold_column(r, column, this->dense + at[row_geometry::in_dense], to);
      }
    }
  }

 private:
  template <class T>
  using items = in_flight<T, columns, packed>;

  struct own_columns {
    int first;
    int count;
  };

  [[nodiscard]] __device__ int step() const { return packed ? 1 : team; }

  [[nodiscard]] __device__ own_columns columns_of(int member) const {
    const auto width = static_cast<int>(target.width);
    if constexpr (packed) {
      return {member * columns, lesser<int>(width - member * columns, columns)};
    } else {
      own_columns own{member, 0};
#pragma unroll
      for (int k = 0; k < columns; ++k) own.count += member + k * team < width ? 1 : 0;
      return own;
    }
  }

  template <class T, class Byte>
  [[nodiscard]] __device__ Byte* column_at(Byte* first, int k, int operand) const {
    if constexpr (packed) return first + k * size_of<T>;
    return stepped(first, k, team * static_cast<int>(target.columns.stride(0, operand)));
  }

  template <class T>
  __device__ __forceinline__ void read(const byte* first, int operand, const own_columns& own,
                                       items<T>& result) const {
    if constexpr (packed) {
      result.load_all(first);
    } else {
#pragma unroll
      for (int k = 0; k < columns; ++k) {
        if (k < own.count) result.load_one(k, column_at<T>(first, k, operand));
      }
    }
  }

  __device__ __forceinline__ void read_table(const byte* first, const own_columns& own,
                                             items<value>& result) const {
    if constexpr (packed) {
      if (this->padded) {
        pack<value, columns> some{};
#pragma unroll
        for (int k = 0; k < columns; ++k) {
          if (k < own.count)
            some.item[k] = load<value>(column_at<value>(first, k, row_geometry::in_table));
        }
        return result.set_all(some);
      }
    }
    read(first, row_geometry::in_table, own, result);
  }

  // The rows in flight, and the positions of the next ones.
  struct pipeline {
    int next[depth];
    items<source> rows[depth] = {};
    decltype(Fold::widened(source{})) weights[Fold::has_weights ? depth : 1] = {};
  };

  __device__ __forceinline__ static void find_rows(const slot_run& r, int done, pipeline& p) {
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      p.next[d] = static_cast<int>(r.start) + done + d;
      if (r.sources != nullptr && done + d < r.length)
        p.next[d] = static_cast<int>(__ldg(r.sources + r.start + done + d));
    }
  }

  __device__ __forceinline__ void load_rows(const slot_run& r, int done, const byte* from,
                                            const own_columns& own, pipeline& p) const {
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      if (done + d >= r.length) break;
      const byte* row = stepped(from, p.next[d], static_cast<int>(this->positions.stride(0)));
      if constexpr (Fold::is_computed) {
        p.rows[d].set(0, target.fold.read(row));
      } else {
        read(row, row_geometry::in_dense, own, p.rows[d]);
      }
      if constexpr (Fold::has_weights) p.weights[d] = (target.fold.weights + r.start + done)[d];
    }
    find_rows(r, done + depth, p);
  }

  // Columns that were not read hold nothing, and are not stored.
  __device__ __forceinline__ void join_rows(const pipeline& p, int left, int own, bool started,
                                            state (&totals)[columns]) const {
    const Fold& fold = target.fold;
    const auto join = [&](auto take) {
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        if (d >= left) break;
#pragma unroll
        for (int k = 0; k < columns; ++k) {
          if (Fold::opaque && k >= own) continue;
          const state more = take(p.rows[d][k], d);
          totals[k] = d > 0 || started ? fold.join(totals[k], more) : more;
        }
      }
    };
    if constexpr (Fold::has_weights) {
      join([&](const source& x, int d) { return fold.take_weighted(x, p.weights[d]); });
    } else {
      with_take(fold,
                [&](auto take) { join([&](const source& x, int /*d*/) { return take(x); }); });
    }
  }

  __device__ __forceinline__ void fold_run(const slot_run& r, int member) const {
    const Fold& fold = target.fold;
    const own_columns own = columns_of(member);
    pipeline p;
    find_rows(r, 0, p);
    if (r.key == dropped) return;
    const offsets<2> at = locate(target.columns, target.first_column + own.first);
    const byte* from = this->dense + at[row_geometry::in_dense];
    if constexpr (!Fold::is_computed) from = afresh(from);
    byte* to = target.row(r.key) + at[row_geometry::in_table];
    items<value> old{};
    bool started = r.opens && fold.include_self;
    if (started) read_table(to, own, old);
    load_rows(r, 0, from, own, p);
    state totals[columns];
#pragma unroll
    for (int k = 0; k < columns; ++k) {
      if (started) totals[k] = fold.seed(old[k]);
    }
#pragma unroll 1
    for (int done = 0;; started = true) {
      join_rows(p, r.length - done, own.count, started, totals);
      done += depth;
      if (done >= r.length) break;
      load_rows(r, done, from, own, p);
    }
    if (!r.opens || !r.closes) {
      state* partials = &target.partial(0, r.start, r.opens, own.first);
#pragma unroll
      for (int k = 0; k < columns; ++k) {
        if (k < own.count) partials[k * step()] = totals[k];
      }
      return;
    }
    // Each branch compiles to its own half of `finish`.
    const auto finish = [&] {
      struct {
        value item[columns];
      } results;
#pragma unroll
      for (int k = 0; k < columns; ++k) results.item[k] = fold.finish(totals[k], r.length);
      if constexpr (packed) {
        if (!this->padded) return store_pack(to, bit_cast<pack<value, columns>>(results));
      }
#pragma unroll
      for (int k = 0; k < columns; ++k) {
        if (k < own.count) store(column_at<value>(to, k, row_geometry::in_table), results.item[k]);
      }
    };
    if (fold.rule.needs_count()) return finish();
    finish();
  }

  // Any layout.
  __device__ void fold_column(const slot_run& r, int64_t column, const byte* from, byte* to) const {
    const Fold& fold = target.fold;
    state total;
    bool started = r.opens && fold.include_self;
    if (started) total = fold.seed(load<value>(to));
#pragma unroll 1
    for (uint32_t place = r.start; place - r.start < r.length; ++place, started = true) {
      const source x =
          fold.read(from + this->positions.at(r.sources != nullptr ? r.sources[place] : place)[0]);
      state more;
      if constexpr (Fold::has_weights) {
        more = fold.take_weighted(x, fold.weights[place]);
      } else {
        more = fold.take(x);
      }
      total = started ? fold.join(total, more) : more;
    }
    if (r.opens && r.closes) return store(to, fold.finish(total, r.length));
    target.partial(0, r.start, r.opens, column) = total;
  }
};

}  // namespace idx::detail::gpu
