// Ordered reduction of more positions than a grouped list can number. It groups a chunk of them at
// a time, and each destination element's unfinished fold waits in scratch for the next chunk.
#pragma once

#include "groups.cuh"

namespace idx::detail::gpu {

// First threads fold the chunk's whole runs. Then a thread takes one destination element through
// its group, where it folds only the ends itself.
template <class Fold>
struct fold_chunk {
  using state = typename Fold::state;
  struct unfinished {
    int64_t count;
    state total;  // of the latest run
    finished_runs<Fold, 5> finished;
  };

  fold_target<Fold> target;
  const byte* dense;
  layout<1> positions;
  splitter columns;
  unfinished* elements;
  state* whole_runs;  // each holds one multiple of the run length, by which it is numbered
  group_list list;
  int64_t first_position = 0;
  bool runs_only = false;
  bool is_last = false;

  __device__ void operator()(int64_t task, const gate& report) const {
    if (report.is_shut()) return;
    int64_t number = task;
    const int64_t column = columns.split(number);
    const offsets<2> at = target.columns.at(column);
    const auto probe = static_cast<int32_t>(number * run_length);
    if (runs_only && !list.covers(probe)) return;
    const int32_t group = runs_only ? list.group_at(probe) : static_cast<int32_t>(number);
    byte* element = target.row(group) + at[row_geometry::in_table];
    int32_t place = list.offsets[group];
    int32_t end = list.offsets[group + 1];
    unfinished& kept = elements[group * columns.by.value + column];
    if (place == end && (!is_last || kept.count == 0)) return;
    unfinished own = kept;
    if (runs_only) {
      const int32_t start = probe - static_cast<int32_t>((own.count + probe - place) % run_length);
      own.count += start - place;
      if (start < place || !starts_whole_run(own.count, end - start)) return;
      place = start;
      end = start + run_length;
    }

    const Fold& fold = target.fold;
    if (own.count == 0 && fold.include_self)
      own.total = fold.seed(load<typename Fold::value>(element));
#pragma unroll 1
    while (place < end) {
      const bool opens_run = own.count % run_length == 0 && (own.count > 0 || !fold.include_self);
      if (opens_run && own.count > 0 && !runs_only)
        own.finished.add(fold, own.count, own.total, false);
      const bool is_folded = !runs_only && starts_whole_run(own.count, end - place);
      const state more =
          is_folded ? whole_runs[divide_up(place, run_length) * columns.by.value + column]
                    : fold.take(fold.read(dense + at[row_geometry::in_dense] +
                                          positions.at(first_position + list.positions[place])[0]));
      own.total = opens_run ? more : fold.join(own.total, more);
      place += is_folded ? run_length : 1;
      own.count += is_folded ? run_length : 1;
    }
    if (runs_only) {
      whole_runs[task] = own.total;
    } else if (is_last) {
      store(element, fold.finish(own.finished.add(fold, own.count, own.total, true), own.count));
    } else {
      kept = own;
    }
  }

  // An element's first run is not one, since it may start from the old value.
  __device__ static bool starts_whole_run(int64_t count, int32_t left) {
    return count > 0 && count % run_length == 0 && left >= run_length;
  }
};

// Groups some positions by their slot in a window. All chunks share the scratch.
class chunk_grouping {
 public:
  chunk_grouping(context& c, int64_t positions, int64_t slots)
      : sorter_{c, positions, slots, payloads{}}, list_{slots, positions} {
    c.carve(std::pair{&slots_, positions}, std::pair{&keys_, positions},
            std::pair{&list_.positions, positions}, std::pair{&list_.offsets, slots + 1});
  }

  [[nodiscard]] const group_list& list() const { return list_; }

  // Checks the chunk's indices.
  template <device_call C>
  void fill(C& c, const addressing& a, int64_t first_position, int64_t first_slot) {
    const int64_t size = lesser(list_.size, a.positions.size - first_position);
    list_slots_of(c, a, first_position, size, slots_);
    if (size < list_.size) c.clear(keys_, list_.size * size_of<uint32_t>, 0xff);
    run_each(c, size, list_window{slots_, first_slot, keys_});
    list_groups(c, sorter_, slot_reader::of_list(keys_, list_.size, list_.groups, c.open_gate()),
                list_);
  }

 private:
  grouping<uint32_t> sorter_;
  group_list list_;
  int64_t* slots_ = nullptr;
  uint32_t* keys_ = nullptr;
};

// The first window checks every index before its last chunk writes anything.
template <device_call C, class Fold>
void fold_chunks(C& c, const addressing& a, const Fold& fold) {
  using unfinished = typename fold_chunk<Fold>::unfinished;
  const int64_t columns = a.columns();
  const auto most_that_fit = [&](int64_t bytes_each) {
    return std::clamp<int64_t>(tuning::most_chunk_bytes / bytes_each, 1, c.settings.most_sorted);
  };
  const int64_t window = lesser(a.slots.size, most_that_fit(columns * size_of<unfinished>));
  const int64_t chunk = most_that_fit(32 + columns * size_of<typename Fold::state> / run_length);
  const int64_t runs = divide_up(chunk, run_length);
  chunk_grouping groups{c, chunk, window};
  fold_chunk<Fold> job{target_of(a, fold, c.open_gate()),
                       a.dense,
                       a.positions,
                       splitter::of(columns),
                       c.template scratch<unfinished>(window * columns),
                       c.template scratch<typename Fold::state>(runs * columns),
                       groups.list()};
  for (int64_t& slot = job.target.first_slot; slot < a.slots.size; slot += window) {
    c.clear(job.elements, window * columns * size_of<unfinished>);
    for (int64_t first = 0; first < a.positions.size; first += chunk) {
      groups.fill(c, a, first, slot);
      job.first_position = first;
      job.is_last = first + chunk >= a.positions.size;
      job.runs_only = true;
      run_each(c, runs * columns, job);
      job.runs_only = false;
      run_each(c, window * columns, job);
    }
  }
}

}  // namespace idx::detail::gpu
