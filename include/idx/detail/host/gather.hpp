// The gather engine: each task reads blocks of slots, and moves their rows strip by strip.
#pragma once

#include "../packed_table.hpp"
#include "copy.hpp"
#include "slot_reader.hpp"
#include "streamed_rows.hpp"
#include "strips.hpp"

namespace idx::detail::host {

// A block of positions, ready to be moved in any strip.
class gathered_block {
 public:
  gathered_block(const context& c, const addressing& a)  // NOLINT(*-member-init)
      : a_{a}, reader_{c, a} {}
  gathered_block(const gathered_block&) = delete;
  gathered_block& operator=(const gathered_block&) = delete;
  ~gathered_block() {
    if (has_streamed_) finish_streaming();
  }

  void load(range part) {
    slot_block block = reader_.read_relative(part);
    dense_ = places_of(a_.dense, a_.positions, part, dense_list_);
    present_ = block.size;
    absent_ = 0;
    if (block.has_gaps) block = set_gaps_aside(block);
    table_ = rows_of(a_, block, table_list_);
  }

  void move(const strip& columns, const byte* fill) const {
    if (present_ > 0) {  // an empty table may be null
      move_rows(in_dense(columns, dense_), in_table(columns, table_), present_, columns.width,
                a_.item, a_.batch_slots);
    }
    if (absent_ == 0) return;
    move_rows(in_dense(columns, {a_.dense, 1, gap_list_}), {stepped{fill, 0}, 0}, absent_,
              columns.width, a_.item);
  }

  // The same past the caches. Returns false, with nothing done, unless the rows follow each other.
  [[nodiscard]] bool stream(isa level, const strip& columns) {
    const int64_t row = columns.width * a_.item;
    if (dense_.list != nullptr || dense_.stride != row || present_ * row < least_streamed ||
        !columns.is_contiguous(a_.item, a_.item)) {
      return false;
    }
    const int64_t reach = a_.batch_slots * row;
    stream_gathered<listed>(level, dense_.base + columns.in_dense, table_ + columns.in_table,
                            present_, row, prefetch_distance(reach, row));
    has_streamed_ = true;
    return true;
  }

 private:
  [[IDX_TIGHT_LOOP]] slot_block set_gaps_aside(const slot_block block) {
    const places dense = dense_;  // local copies, which no store can change
    const byte* const origin = a_.dense;
    int64_t present = 0;
    for (int64_t i = 0; i < block.size; ++i) {
      const int64_t slot = block.slots[i];
      const int64_t offset = dense[i] - origin;
      table_list_[present] = slot;
      dense_list_[present] = gap_list_[i - present] = offset;
      present += slot != left_out ? 1 : 0;
    }
    present_ = present;
    absent_ = block.size - present;
    dense_ = {a_.dense, 1, dense_list_};
    return {table_list_, present_, false};
  }

  const addressing& a_;
  slot_reader reader_;
  places table_{nullptr, 0, nullptr};
  places dense_{nullptr, 0, nullptr};
  int64_t present_ = 0;
  int64_t absent_ = 0;
  bool has_streamed_ = false;
  int64_t table_list_[block_size];
  int64_t dense_list_[block_size];
  int64_t gap_list_[block_size];
};

// Where each stretch of positions reads all over a short stretch of the table, it would wait for
// every line of it. So each block fetches its share of the stretch that comes next. g++ would drop
// a call that only prefetches.
IDX_MELT inline void prefetch_next_stretch(const addressing& a, const strip& next, range block) {
  const int64_t bytes = a.batch_slots * a.slots.stride(0);
  const int64_t batch = block.begin / a.batch_positions;
  const bool has_stretches = a.batch_positions < a.positions.size;
  const int64_t slot = has_stretches ? lesser((batch + 1) * a.batch_slots, a.slots.size - 1) : 0;
  const byte* stretch = a.table + next.in_table + a.slots.at(slot)[0];
  const int64_t begin = (block.begin - batch * a.batch_positions) * bytes / a.batch_positions;
  const int64_t end = lesser(begin + block.size() * bytes / a.batch_positions, bytes);
  for (int64_t b = begin; b < end; b += cache_line) prefetch_far(stretch + b);
}

// Short rows from among very many need every line buffer for their own misses.
inline bool suits_streamed_result(const addressing& a) {
  const int64_t row = a.inner.size * a.item;
  return a.positions.size * a.outer.size * row >= least_streamed_result &&
         (row >= 8 * cache_line || a.batch_slots <= cached_bytes / cache_line);
}

inline void gather_rows(const context& c, const addressing& a, const constant_item& fill) {
  const strips all{a, widest_to_move(a.item)};
  const int64_t row_work = all.widest() * a.item + work_per_index;
  const int64_t block = std::clamp(work_per_lane / row_work, int64_t{1}, block_size);
  const int64_t blocks = divide_up(a.positions.size, block);
  // One strip at a time keeps its part of the table in cache, unless strips share cache lines.
  const bool block_by_block = a.inner.rank > 1 && all.widest() * a.item < cache_line;

  const int64_t stretch = a.batch_slots * a.slots.stride(0);
  const bool has_stretches = a.batch_positions < a.positions.size;
  const bool sweeps = (has_stretches || a.outer.size > 1) && !block_by_block && stretch > 0 &&
                      a.batch_positions >= block_size / 2 &&
                      stretch <= lesser(near_bytes / 4, 16 * a.batch_positions);

  const bool streams = suits_streamed_result(a);
  c.split(all.size() * blocks, lesser(block, a.positions.size) * row_work,
          [&](range part) IDX_MELT {
            gathered_block current{c, a};
            int64_t loaded = -1;
            const int64_t period = block_by_block ? all.size() : blocks;
            int64_t slow = part.begin / period;
            int64_t fast = part.begin % period;
            for (int64_t left = part.size(); left > 0; --left) {
              const int64_t wanted = block_by_block ? slow : fast;
              const range positions{wanted * block, lesser((wanted + 1) * block, a.positions.size)};
              if (std::exchange(loaded, wanted) != wanted) current.load(positions);
              if (sweeps) {
                prefetch_next_stretch(
                    a, all[has_stretches ? slow : lesser(slow + 1, all.size() - 1)], positions);
              }
              const strip columns = all[block_by_block ? fast : slow];
              if (!streams || !current.stream(c.level, columns)) current.move(columns, fill.get());
              if (++fast == period) fast = 0, ++slow;
            }
          });
}

// Rows that are scattered over the table are worth putting together first if each is read several
// times, or if most are read and each element would cost a cache line.
inline bool repays_packing(const addressing& a) {
  const int64_t step = a.inner.stride(0, addressing::in_table);
  const bool scattered = a.inner.rank > 1 || step != a.item;
  const int64_t enough = absolute(step) > cache_line ? a.slots.size / 2 : 2 * a.slots.size;
  return scattered && a.inner.size >= 8 && a.outer.size == 1 && a.slots.size > 0 &&
         a.positions.size >= enough && a.slots.rank + a.inner.rank <= max_rank &&
         a.positions.size * a.inner.size * a.item >= near_bytes;
}

// One task's context, with the scratch that it was given.
class lone_context : public context {
 public:
  lone_context(const char* name, const host_settings& alone, byte* room)
      : context{name, alone}, room_{room} {}
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): only `pack_table` calls it
  [[nodiscard]] byte* scratch(int64_t /*bytes*/) const { return room_; }

 private:
  byte* room_;
};

// Each lane packs some columns and gathers them itself. Lines that another core has just written
// can take several times as long to read.
inline void pack_and_gather_apart(context& c, const addressing& a, const constant_item& fill,
                                  int64_t lanes) {
  const int last = a.inner.rank - 1;
  const int64_t slice_bytes = a.slots.size * (a.inner.size / a.inner.extent(last)) * a.item;
  byte* const room = c.scratch_for<byte>(a.inner.extent(last), slice_bytes);
  thread_pool none{1};
  host_settings alone = c.settings;
  alone.pool = pool_ref{none};
  c.parallel(lanes, [&](int64_t lane) IDX_MELT {
    const range own = share(a.inner.extent(last), lanes, lane);
    addressing part = a;
    part.table += own.begin * a.inner.stride(last, addressing::in_table);
    part.dense += own.begin * a.inner.stride(last, addressing::in_dense);
    part.inner = {};
    for (int d = 0; d <= last; ++d) {
      part.inner.wrap(d < last ? a.inner.extent(d) : own.size(), a.inner.axes[d].stride);
    }
    lone_context task{c.operation, alone, room + own.begin * slice_bytes};
    pack_table(task, part);
    gather_rows(task, part, fill);
  });
}

inline void run_gather(context& c, const addressing& a, const constant_item& fill) {
  if (!repays_packing(a)) return gather_rows(c, a, fill);
  const int64_t row = a.inner.size * a.item;
  const int64_t lanes = c.lanes_for(a.positions.size, row);
  if (lanes > 1 && row >= 2 * cache_line * lanes &&
      fills_lanes(a.inner.extent(a.inner.rank - 1), lanes)) {
    return pack_and_gather_apart(c, a, fill, lanes);
  }
  addressing packed = a;
  pack_table(c, packed);
  gather_rows(c, packed, fill);
}

}  // namespace idx::detail::host
