// Sorts the positions by slot, so that each slot's contributions form one group, in their order.
#pragma once

#include <span>

#include "long_groups.hpp"
#include "partition.hpp"
#include "radix_sort.hpp"

namespace idx::detail::host {

class grouping : public partition {
 public:
  grouping(context& c, const addressing& a)
      : grouping{c, a, c.lanes_for(a.positions.size, 2 * work_per_index)} {}

  [[nodiscard]] static int64_t first_place() { return 0; }
  [[nodiscard]] const long_groups& long_ones() const { return long_; }

  [[nodiscard]] int64_t position(int64_t entry) const { return payload_of(entries()[entry]); }

  // The same for `count` entries, whose positions fit 32 bits.
  void list_positions(int64_t first, int64_t count, int32_t* positions) const {
    const partition own = *this;  // which no store can change
    vector_for<8>(count, [&](int64_t i) IDX_MELT {
      positions[i] = static_cast<int32_t>(own.payload_of(own.entries()[first + i]));
    });
  }

  // Scratch that the sort has finished with: nearly 8 bytes an entry.
  [[nodiscard]] std::span<byte> leftover() const {
    return {reinterpret_cast<byte*>(spare_) + long_groups::bytes_for(size()),
            reinterpret_cast<byte*>(spare_ + size())};
  }
  [[nodiscard]] int64_t allowance() const { return std::ssize(leftover()); }

  // Calls `body(group)` in order for each group that has an entry in `part`.
  template <class Body>
  IDX_MELT void for_each_group(range part, const Body& body) const {
    if (part.size() == 0) return;
    for (int64_t bucket = bucket_holding(part.begin); bucket < buckets(); ++bucket) {
      const range all = entries_of(bucket);
      if (all.begin >= part.end) return;
      if (all.size() == 0) continue;
      const int64_t begin = all.begin >= part.begin ? all.begin : around(part.begin, all).begin;
      const int64_t end = all.end <= part.end ? all.end : around(part.end - 1, all).end;
      scan(bucket, {begin, end}, {greater(part.begin, begin), lesser(part.end, end)}, body);
    }
  }

 private:
  [[IDX_OUT_OF_LINE]] grouping(context& c, const addressing& a, int64_t lanes)
      : partition{c, a, lanes, bucket_bits(a, lanes)}, spare_{c.scratch_for<uint64_t>(size())} {
    const int64_t tasks = lanes == 1 ? 1 : lanes * tasks_per_lane;
    if (slot_bits() > 0) sort_buckets(c, lanes, tasks);
    long_ = {reinterpret_cast<byte*>(spare_), size()};
    for_each_bucket(c, tasks, [&](range all, int64_t bucket, int64_t /*first_of_task*/) {
      note_long_groups(bucket, all);
    });
    long_.number_runs();
  }

  // All lanes sort a bucket that would take much of one lane's share.
  void sort_buckets(context& c, int64_t lanes, int64_t tasks) const {
    const radix_sort sort{c, payload_bits(), slot_bits()};
    const int64_t crowded = lanes == 1 ? INT64_MAX : greater(size() / (2 * lanes), 1 << 15);
    for_each_bucket(c, tasks, [&](range all, int64_t /*bucket*/, int64_t first_of_task) {
      if (all.size() < crowded) sort(entries() + all.begin, spare_ + first_of_task, all.size(), 1);
    });
    for (int64_t bucket = 0; size() >= crowded && bucket < buckets(); ++bucket) {
      const range all = entries_of(bucket);
      if (all.size() >= crowded) sort(entries() + all.begin, spare_, all.size(), lanes);
    }
  }

  // Calls `body(entries, bucket, the task's first entry)`. A task takes the buckets that begin in
  // its share of the entries.
  [[IDX_OUT_OF_LINE]] void for_each_bucket(const context& c, int64_t tasks,
                                           function_ref<range, int64_t, int64_t> body) const {
    c.parallel(tasks, [&](int64_t task) IDX_MELT {
      const range part = share(size(), tasks, task);
      if (part.size() == 0) return;
      int64_t bucket = bucket_holding(part.begin);
      if (entries_of(bucket).begin < part.begin) ++bucket;
      for (const int64_t first = bucket; bucket < buckets(); ++bucket) {
        if (entries_of(bucket).begin >= part.end) break;
        body(entries_of(bucket), bucket, entries_of(first).begin);
      }
    });
  }

  // Buckets should fit the first-level cache, and be many enough to share. Few slots get one each.
  static int bucket_bits(const addressing& a, int64_t lanes) {
    constexpr int most = 10;
    if (a.slots.size <= lesser(2 * a.positions.size, 1 << most)) return most;
    const int for_cache = bits_to_number(divide_up(a.positions.size, 2048));
    return lesser(greater(for_cache, lanes == 1 ? 0 : bits_to_number(lanes) + 4), most);
  }

  [[nodiscard]] uint64_t key(int64_t entry) const { return entries()[entry] >> payload_bits(); }

  // The group that holds an entry of a sorted bucket.
  [[nodiscard, IDX_OUT_OF_LINE]] range around(int64_t entry, range bucket) const {
    const uint64_t* all = entries();
    const uint64_t lowest = key(entry) << payload_bits();
    const uint64_t highest = lowest | static_cast<uint64_t>(payload_of(~uint64_t{0}));
    return {std::lower_bound(all + bucket.begin, all + entry, lowest) - all,
            std::upper_bound(all + entry, all + bucket.end, highest) - all};
  }

  void note_long_groups(int64_t bucket, range all) {
    // A long group holds two of any entries that lie half a run apart.
    constexpr int64_t half = run_length / 2;
    for (int64_t i = all.begin; i + half < all.end; i += half) {
      if (key(i) != key(i + half)) continue;
      const range found = around(i, all);
      long_.note_if_long({slot_of(bucket, entries()[i]), found});
      i = found.end - half;
    }
  }

  // `whole` is whole groups, and none begins outside `searched` but the first.
  template <class Body>
  IDX_MELT void scan(int64_t bucket, range whole, range searched, const Body& body) const {
    const partition own = *this;  // which no store can change
    const uint64_t* const all = own.entries();
    const auto positions = static_cast<uint64_t>(own.payload_of(~uint64_t{0}));
    int64_t begin = whole.begin;
    for (int64_t next = searched.begin + 1; begin < whole.end;) {
      int64_t ends[block_size + 1];
      int64_t found = 0;
      for (const int64_t stop = lesser(next + block_size, searched.end); next < stop; ++next) {
        prefetch_stream<1>(all + next);
        ends[found] = next;
        found += (all[next] ^ all[next - 1]) > positions ? 1 : 0;
      }
      if (next >= searched.end) ends[found++] = whole.end;
      for (int64_t i = 0; i < found; begin = ends[i++]) {
        body(group{own.slot_of(bucket, all[begin]), {begin, ends[i]}});
      }
    }
  }

  uint64_t* spare_;
  long_groups long_;  // in the spare entries
};

}  // namespace idx::detail::host
