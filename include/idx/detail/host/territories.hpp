// Divides a scatter's slots among tasks, and finds the positions that each task has to read.
#pragma once

#include "slot_reader.hpp"

namespace idx::detail::host {

struct territory {
  range slots;
  range positions;
};

// The slots of some evenly spread stretches of positions, from which to guess how the whole index
// lies.
class index_sample {
 public:
  // A smaller call would not repay the reads.
  static bool suits(const addressing& a) { return probes_for(a) >= 8; }

  [[IDX_OUT_OF_LINE]] index_sample(const context& c, const addressing& a)  // NOLINT(*-member-init)
      : size_{probes_for(a) * stretch}, slot_bits_{bits_to_number(a.slots.size)} {
    slot_reader reader{c, a};
    for (int64_t done = 0; done < size_; done += stretch) {
      const int64_t first = share(a.positions.size, size_ / stretch, done / stretch).begin;
      std::copy_n(reader.read({first, first + stretch}).slots, stretch, slots_ + done);
    }
  }

  // The slot below which `part` in `parts` of the index lies: `expected`, unless chance cannot
  // explain the sample's disagreement.
  [[nodiscard]] int64_t quantile(int64_t part, int64_t parts, int64_t expected) const {
    const int64_t wanted = size_ * part / parts;
    const int64_t excess = count_below(expected) - wanted;
    if (excess * excess <= 2 * size_) return expected;
    int64_t slot = 0;
    for (int64_t step = int64_t{1} << slot_bits_ >> 1; step > 0; step /= 2) {
      if (count_below(slot + step) <= wanted) slot += step;
    }
    return slot;
  }

  // Whether none of 2^`bits` equal ranges of slots seems to hold more than one in `parts`.
  [[nodiscard]] bool is_spread(int bits, int64_t parts) const {
    int counts[1 << most_bits] = {};
    const int shift = greater(slot_bits_ - lesser(bits, most_bits), 0);
    int64_t kept = 0;
    int most = 0;
    for (int64_t i = 0; i < size_; ++i) {
      if (slots_[i] == left_out) continue;
      ++kept;
      most = greater(most, ++counts[slots_[i] >> shift]);
    }
    return most * parts <= kept;
  }

 private:
  static constexpr int most_bits = 10;
  static constexpr int64_t stretch = 16;
  static constexpr int64_t most_probes = 128;

  static int64_t probes_for(const addressing& a) {
    return lesser(lesser(a.positions.size * a.columns() / 8192, a.positions.size / stretch),
                  most_probes);
  }

  [[nodiscard, IDX_OUT_OF_LINE]] int64_t count_below(int64_t limit) const {
    uint64_t count = 0;
    in_vectors<stretch>(0, size_, [&](int64_t i) IDX_MELT {
      count += static_cast<uint64_t>(slots_[i] - limit) >> 63;
    });
    return static_cast<int64_t>(count);
  }

  int64_t size_;
  int slot_bits_;
  int64_t slots_[most_probes * stretch];
};

// For slots that ascend: nearly equal stretches of positions, cut where the slot changes.
inline void divide_ascending(const context& c, const addressing& a, territory* all, int64_t parts) {
  c.split(parts, work_per_lane / 16, [&](range own) IDX_MELT {
    slot_reader reader{c, a};
    for (int64_t i = own.begin; i < own.end; ++i) {
      range search{0, share(a.positions.size, parts, i).begin};
      const int64_t slot = i == 0 ? 0 : reader.slot_at(search.end);
      while (search.size() > 0) {
        const int64_t middle = search.begin + search.size() / 2;
        reader.slot_at(middle) < slot ? search.begin = middle + 1 : search.end = middle;
      }
      all[i] = {{slot, a.slots.size}, {search.begin, a.positions.size}};
    }
  });
  for (int64_t i = 0; i + 1 < parts; ++i) {
    all[i].slots.end = all[i + 1].slots.begin;
    all[i].positions.end = all[i + 1].positions.begin;
  }
}

inline void divide_batches(const addressing& a, territory* all, int64_t parts) {
  for (int64_t i = 0; i < parts; ++i) {
    const range own = share(a.positions.size / a.batch_positions, parts, i);
    all[i] = {{own.begin * a.batch_slots, own.end * a.batch_slots},
              {own.begin * a.batch_positions, own.end * a.batch_positions}};
  }
}

// Each task reads every position. A sample, if there is one, evens out their loads.
inline void divide_slots(const addressing& a, const index_sample* sample, territory* all,
                         int64_t parts) {
  for (int64_t i = 0, begin = 0; i < parts; begin = all[i++].slots.end) {
    int64_t end = share(a.slots.size, parts, i).end;
    if (sample != nullptr && i + 1 < parts) end = sample->quantile(i + 1, parts, end);
    all[i] = {{begin, greater(begin, end)}, {0, a.positions.size}};
  }
}

// Each task may reach every slot.
inline void divide_positions(const addressing& a, territory* all, int64_t parts) {
  for (int64_t i = 0; i < parts; ++i)
    all[i] = {{0, a.slots.size}, share(a.positions.size, parts, i)};
}

}  // namespace idx::detail::host
