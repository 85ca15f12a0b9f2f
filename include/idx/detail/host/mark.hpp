// The compact engine's first pass: a bit for each element that passes a test, and their counts.
#pragma once

#include "../row_counts.hpp"
#include "copy.hpp"
#include "mark_permuted.hpp"

namespace idx::detail::host {

// A test with its type erased. `mark` fills words with the bits of contiguous elements.
struct marker {
  const void* test;
  int64_t item;
  int64_t (*mark)(const void* test, isa level, const byte* elements, int64_t count,
                  uint64_t* words);
};

template <class Test>
inline constexpr bool tests_bits = false;
template <class Word, int Words>
inline constexpr bool tests_bits<nonzero_test<Word, Words>> = true;

// Returns the number of ones. A user's predicate sees each element once, and nothing else.
template <class Test>
int64_t mark_elements(const void* erased, isa level, const byte* elements, int64_t count,
                      uint64_t* words) {
  using element = typename Test::element;
  return dispatch(level, [=](auto tag) IDX_MELT {
    using held = std::conditional_t<tests_bits<Test>, const Test, const Test&>;
    held test = *static_cast<const Test*>(erased);
    alignas(64) uint8_t passed[64];
    const byte* next = elements;
    const auto judge = [&](int64_t i) IDX_MELT {
      passed[i] = test(load<element>(next + i * size_of<element>)) ? 1 : 0;
    };
    int64_t ones = 0;
    for (int64_t w = 0; w < count / 64; ++w, next += 64 * sizeof(element)) {
      if constexpr (sizeof(element) <= 16)
        prefetch_stream<64>(reinterpret_cast<const element*>(next));
      constexpr bool is_mask = tests_bits<Test> && sizeof(element) == 1;
      if constexpr (!is_mask) {
        for (int64_t i = 0; i < 64; ++i) judge(i);
      }
      words[w] = nonzero_bits(tag, is_mask ? next : reinterpret_cast<byte*>(passed));
      ones += count_ones(words[w]);
    }
    if (count % 64 == 0) return ones;
    std::memset(passed, 0, sizeof passed);
    for (int64_t i = 0; i < count % 64; ++i) judge(i);
    words[count / 64] = nonzero_bits(tag, reinterpret_cast<byte*>(passed));
    return ones + count_ones(words[count / 64]);
  });
}

template <class Test>
marker marker_of(const Test& test) {
  return {&test, size_of<typename Test::element>, mark_elements<Test>};
}

class marking {
 public:
  // Elements go in groups, each of whole words.
  static constexpr int64_t group = 4096;

  marking(context& c, const tensor& x, const marker& test)
      : c_{c}, data_{x.data}, walk_{row_major_walk(x)}, test_{test} {
    const int64_t groups = divide_up(size(), group);
    const int64_t work = is_dense() ? test.item + 1 : greater(test.item, work_per_index);
    chunk_ = group * greater(divide_up(groups, c.tasks_for(groups, group * work)), 1);
    if (!is_dense() && 64 * test.item > buffer_bytes) {
      large_buffers_ = c.scratch_for<byte>(chunks(), 64 * test.item);
    }
  }

  [[nodiscard]] int64_t size() const { return walk_.size; }
  [[nodiscard]] int64_t chunk() const { return chunk_; }
  [[nodiscard]] int64_t chunks() const { return divide_up(size(), chunk_); }

  // The ones before each chunk, and then in all. `words` may be null.
  const int64_t* run(uint64_t* words) {
    return total([&](int64_t chunk) { return mark_chunk(chunk, words); });
  }

  // The same, for bits that are there already.
  const int64_t* recount(const uint64_t* words) {
    return total([&](int64_t chunk) {
      const range own{chunk * chunk_ / 64, divide_up(lesser((chunk + 1) * chunk_, size()), 64)};
      return dispatch<isa::avx2>(c_.level, [=](any_isa) IDX_MELT {
        int64_t ones = 0;
        for (int64_t w = own.begin; w < own.end; ++w) ones += count_ones(words[w]);
        return ones;
      });
    });
  }

 private:
  static constexpr int64_t buffer_bytes = 8192;

  [[nodiscard]] bool is_dense() const { return walk_.rank == 1 && walk_.stride(0) == test_.item; }

  template <class Count>
  const int64_t* total(const Count& ones_in) {
    auto* starts = c_.scratch_for<int64_t>(chunks() + 1);
    starts[0] = 0;
    c_.parallel(chunks(), [&](int64_t i) { starts[i + 1] = ones_in(i); });
    std::partial_sum(starts, starts + chunks() + 1, starts);
    return starts;
  }

  int64_t mark_chunk(int64_t chunk, uint64_t* words) const {
    alignas(cache_line) byte near[buffer_bytes];
    uint64_t discarded[group / 64];
    byte* buffer = large_buffers_ != nullptr ? large_buffers_ + chunk * 64 * test_.item : near;
    const int64_t step =
        is_dense() ? group : std::clamp(buffer_bytes / test_.item & -64, int64_t{64}, group);
    int64_t ones = 0;
    for_each_block(
        {chunk * chunk_, lesser((chunk + 1) * chunk_, size())},
        [&](range part) {
          ones += test_.mark(test_.test, c_.level, lined_up(data_, walk_, test_.item, part, buffer),
                             part.size(), words != nullptr ? words + part.begin / 64 : discarded);
        },
        step);
    return ones;
  }

  context& c_;
  const byte* data_;
  layout<1> walk_;
  marker test_;
  int64_t chunk_;
  byte* large_buffers_ = nullptr;
};

inline bitmap mark(context& c, const tensor& x, const marker& test, int64_t* count) {
  marking pass{c, x, test};
  const int64_t size = divide_up(pass.size(), 64);
  auto* words = c.scratch_for<uint64_t>(size);
  const int64_t* starts = nullptr;
  if (bit_permutation::suits(x)) {
    const bit_permutation permutation{x};
    auto* marked = c.scratch_for<uint64_t>(size + 1);
    marked[size] = 0;
    marking{c, permutation.reordered(), test}.run(marked);
    c.split(size, 8, [&](range part) { std::fill(words + part.begin, words + part.end, 0); });
    permutation.apply(c, marked, words);
    starts = pass.recount(words);
  } else {
    starts = pass.run(words);
  }
  c.post_count(starts[pass.chunks()], count);
  return {words, starts, starts + pass.chunks(), pass.size(), pass.chunk()};
}

template <class Test>
bitmap run_mark(context& c, const tensor& x, const Test& test, int64_t* count) {
  return mark(c, x, marker_of(test), count);
}

// Stores the number of ones in each `length` bits.
inline void run_count_rows(context& c, const bitmap& ones, int64_t length, const tensor& out) {
  if (length > count_rows::piece) return count_in_pieces(c, ones, length, out);
  const layout<1> walk = row_major_walk(out);
  c.split(walk.size, 16 + length / 8, [&](range part) {
    for_each_line(walk, part, [&](offsets<1> start, int64_t done, int64_t rows) {
      const stepped counts{out.data + start[0], walk.stride(0)};
      const int64_t first = (part.begin + done) * length;
      dispatch<isa::avx2>(c.level, [=, words = ones.words](any_isa) IDX_MELT {
        for (int64_t i = 0; i < rows; ++i) {
          store(counts[i], ones_between(words, first + i * length, first + (i + 1) * length));
        }
      });
    });
  });
}

template <class Test>
void run_count(context& c, const tensor& x, const Test& test, int64_t* count) {
  marking pass{c, x, marker_of(test)};
  c.post_count(pass.run(nullptr)[pass.chunks()], count);
}

}  // namespace idx::detail::host
