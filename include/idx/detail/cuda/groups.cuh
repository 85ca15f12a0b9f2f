// The engines that make a list of groups, and reduce through one.
#pragma once

#include "fold_rows.cuh"

namespace idx::detail::gpu {

// A thread searches for the start of a group, and fills the places that no pass has written.
struct write_groups {
  static constexpr int threads = 256;
  grouped_list list;
  group_list out;
  gate earlier;

  __device__ void operator()() const {
    const int64_t first = block() * threads + thread();
    const int64_t step = int64_t{gridDim.x} * threads;
    const bool failed = earlier.is_shut();
    const uint32_t members = failed ? 0 : list.found->size;
    for (int64_t place = first + (list.found->sorted ? 0 : members); place < out.size;
         place += step) {
      out.positions[place] = static_cast<int32_t>(place < members ? place : left_out);
      if (failed && out.slots != nullptr) out.slots[place] = left_out;
    }
    if (first > out.groups) return;
    uint32_t low = 0;
    for (uint32_t high = members; low < high;) {
      const uint32_t middle = (low + high) / 2;
      if (list.keys[middle] < first) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    out.offsets[first] = static_cast<int32_t>(low);
  }
};

template <device_call C>
void list_groups(C& c, grouping<uint32_t>& g, const slot_reader& reader, const group_list& out) {
  constexpr int threads = write_groups::threads;
  g.begin(reader);
  g.complete();
  g.straighten(reinterpret_cast<uint32_t*>(out.positions));
  c.launch(write_groups{g.list(), out, c.earlier_gate()},
           greater(divide_up(out.groups + 1, threads),
                   lesser(divide_up(out.size, threads), c.full_grid(threads))));
}

// For a small call. Each block reads and checks every index, and a warp counts the positions that
// come before one position, or before one group.
struct group_by_search {
  static constexpr int threads = 512;
  static constexpr int warps = threads / warp_size;
  slot_reader reader;
  group_list out;

  __device__ void operator()() const {
    const uint32_t* keys = reader.read_all<threads>();
    const bool failed = reader.report.has_just_shut();
    const auto size = static_cast<int>(out.size);
    const int own = static_cast<int>(block()) * warps + warp();
    if (own > size + out.groups) return;
    const bool is_group = own >= size;
    const uint32_t key = is_group ? own - size : keys[own];
    int before = 0;
#pragma unroll 4
    for (int other = lane(); other < size; other += warp_size)
      before += keys[other] < key || (keys[other] == key && other < own && !is_group) ? 1 : 0;
    warp_prefix(before, before);
    if (lane() > 0) return;
    if (is_group) {
      out.offsets[key] = failed ? 0 : before;
      return;
    }
    constexpr auto none = static_cast<int32_t>(left_out);
    out.positions[before] = failed || key == dropped ? none : own;
    if (out.slots != nullptr) out.slots[own] = failed ? none : static_cast<int32_t>(key);
  }
};

template <device_call C>
void run_group(C& c, const addressing& a, const group_list& out) {
  slot_reader reader = key_source::of(c, a).reader;
  if (c.settings.forced == route::automatic && out.size <= tuning::small_positions &&
      out.groups <= tuning::most_groups_to_search) {
    return c.launch(group_by_search{reader, out},
                    divide_up(out.size + out.groups + 1, group_by_search::warps));
  }
  grouping<uint32_t> g{c, out.size, out.groups, payloads{}};
  if (out.slots != nullptr) {
    list_keys{reader, reinterpret_cast<uint32_t*>(out.slots)}.launch(c);
    reader = slot_reader::of_list(out.slots, out.size, out.groups, reader.report);
  }
  list_groups(c, g, reader, out);
}

// Source rows that are each read many times repay a copy in which they are aligned packs.
template <class Fold>
bool suits_padding(const context& c, const group_job& job, int64_t pitch) {
  const row_geometry& rows = job.rows;
  return rows.outer.size == 1 && rows.inner.rank == 1 && rows.positions.rank == 1 &&
         rows.inner.size >= 2 * pack_columns<Fold> &&
         rows.inner.stride(0, row_geometry::in_table) == rows.item &&
         !is_packed<Fold>(rows, rows.inner) && is_narrow(pitch) &&
         job.list.size >= tuning::least_reads_to_align * rows.positions.size &&
         pitch * rows.positions.size <= c.scratch_left() - 2 * job.list.size - tuning::mib;
}

// Copies a pack of a row at a time, with zeros past the row's end.
template <class T, int Columns>
struct pad_sources {
  const byte* from;
  int64_t row_stride;
  int64_t column_stride;
  int64_t width;
  splitter packs_a_row;
  byte* to;

  __device__ void operator()(int64_t number, const gate& /*report*/) const {
    int64_t row = number;
    const int64_t first = packs_a_row.split_any(row) * Columns;
    pack<T, Columns> some{};
#pragma unroll
    for (int k = 0; k < Columns; ++k) {
      if (first + k < width)
        some.item[k] = load<T>(from + row * row_stride + (first + k) * column_stride);
    }
    store_pack(to + number * size_of<decltype(some)>, some);
  }
};

// Returns whether it has given `rows` a padded copy of their sources.
template <class Fold, device_call C>
bool try_padding(C& c, const group_job& job, row_geometry& rows) {
  if constexpr (pack_columns<Fold> > 1) {
    using source = typename Fold::source;
    const int64_t width = rows.inner.size;
    const int64_t count = rows.positions.size;
    const int64_t pitch = round_up(width * size_of<source>, sector_bytes);
    if (!suits_padding<Fold>(c, job, pitch)) return false;
    const int64_t packs = pitch / size_of<pack<source, pack_columns<Fold>>>;
    byte* copy = c.scratch(pitch * count);
    run_each(c, packs * count,
             pad_sources<source, pack_columns<Fold>>{rows.dense, rows.positions.stride(0),
                                                     rows.inner.stride(0, row_geometry::in_dense),
                                                     width, splitter::of(packs), copy});
    rows.dense = copy;
    rows.positions.axes[0].stride = {{pitch}};
    rows.inner.axes[0].stride = {{rows.item, size_of<source>}};
  }
  return pack_columns<Fold> > 1;
}

// `Reuses` says whether places may share a source row.
template <bool Reuses, device_call C, class Fold>
void fold_groups(C& c, const group_job& job, const Fold& fold) {
  c.allow_scratch(tuning::scratch_limit(job.list.size));
  row_geometry rows = job.rows;
  bool padded = false;
  if constexpr (Reuses) padded = try_padding<Fold>(c, job, rows);
  run_operands<Fold> operands{target_of(rows, fold, c.earlier_gate()),
                              rows.dense,
                              rows.positions,
                              run_finder::in_groups(job.list, job.sources),
                              job.if_empty != nullptr,
                              {},
                              padded};
  if (operands.fills) operands.filling = load<typename Fold::value>(job.if_empty);
  operands.target.width = panel_width<Fold>(c, job.list.size, rows.columns());
  const upper_folds<Fold> upper{c, operands.target, job.list};
  for_panels(operands.target, [&] {
    launch_runs(c, rows, operands);
    upper.launch(operands.target);
  });
}

template <device_call C, class Fold>
void run_reduce_groups(C& c, const group_job& job, const Fold& fold) {
  fold_groups<true>(c, job, fold);
}

}  // namespace idx::detail::gpu
