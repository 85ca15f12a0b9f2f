// Sorts a bucket's entries, alone or with several lanes.
#pragma once

#include "slot_reader.hpp"

namespace idx::detail::host {

// A stable sort on `bits` bits from `lowest` up, for entries whose lower bits ascend.
class radix_sort {
 public:
  radix_sort(context& c, int lowest, int bits) : c_{c}, lowest_{lowest}, bits_{bits} {}

  // A task may call this with one lane. More take scratch, of up to a byte an entry.
  [[IDX_OUT_OF_LINE]] void operator()(uint64_t* entries, uint64_t* spare, int64_t count,
                                      int64_t lanes) const {
    if (std::is_sorted(entries, entries + count)) return;
    if (count <= 12) return insert_each(entries, count);
    const int64_t passes = divide_up(bits_, lesser(bits_to_number(count) + 1, widest_digit));
    const int64_t digit = divide_up(bits_, passes);
    const int64_t values = int64_t{1} << digit;
    const int64_t pitch = greater(values, 64);  // parts share no cache line
    const int64_t parts = lanes == 1 ? 1 : std::clamp(count / (8 * pitch), int64_t{1}, lanes);
    int64_t near[1 << widest_digit];
    int64_t* const cursors = parts == 1 ? near : c_.scratch_for<int64_t>(parts, pitch);
    uint64_t* from = entries;
    uint64_t* to = spare;
    for (int64_t shift = lowest_; shift < lowest_ + bits_; shift += digit, std::swap(from, to)) {
      const pass by_digit{from, to, shift, values};
      c_.parallel(parts, [&](int64_t part) {
        by_digit.count(share(count, parts, part), cursors + part * pitch);
      });
      counts_to_cursors(cursors, values, parts, pitch);
      c_.parallel(parts, [&](int64_t part) {
        by_digit.place(share(count, parts, part), cursors + part * pitch);
      });
    }
    if (from == entries) return;
    c_.parallel(parts, [&](int64_t part) {
      const range own = share(count, parts, part);
      std::memcpy(entries + own.begin, from + own.begin, static_cast<size_t>(own.size()) * 8);
    });
  }

 private:
  static constexpr int widest_digit = 11;

  struct pass {
    const uint64_t* from;
    uint64_t* to;
    int64_t shift;
    int64_t values;

    [[nodiscard]] uint64_t digit(int64_t i) const {
      return from[i] >> shift & static_cast<uint64_t>(values - 1);
    }

    void count(range part, int64_t* counts) const {
      const pass own = *this;  // which no store can change
      std::fill_n(counts, values, 0);
      for (int64_t i = part.begin; i < part.end; ++i) ++counts[own.digit(i)];
    }

    void place(range part, int64_t* cursors) const {
      const pass own = *this;
      for (int64_t i = part.begin; i < part.end; ++i) own.to[cursors[own.digit(i)]++] = own.from[i];
    }
  };

  static void insert_each(uint64_t* entries, int64_t count) {
    for (uint64_t* next = entries + 1; next < entries + count; ++next) {
      for (uint64_t* p = next; p > entries && *p < p[-1]; --p) std::swap(*p, p[-1]);
    }
  }

  context& c_;
  int lowest_;
  int bits_;
};

}  // namespace idx::detail::host
