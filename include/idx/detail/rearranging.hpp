// Lowering onto the copy engine: flip and roll.
#pragma once

#include "selections.hpp"

namespace idx::detail {

template <class Call>
void flip(Call& c, tensor x, const dims& list) {
  const unsigned flipped = checked_dim_set(c.operation, list, x);
  for (int d = 0; d < x.rank() && x.size() > 0; ++d) {
    if ((flipped >> d & 1U) == 0) continue;
    x.data += (x.shape[d] - 1) * x.strides[d];
    x.strides[d] = -x.strides[d];
  }
  run_copy(c, copy_job{c.result(x.shape), x});
}

// Finds each word's source by itself, which on a GPU is one launch however many dims are shifted.
struct roll_words {
  struct axis {
    divisor extent;
    uint32_t shift;
    int64_t to;
    int64_t from;
  };
  static constexpr int64_t most = 1 << 19;

  byte* out;
  const byte* x;
  bool whole_words;  // of four bytes, or else single bytes
  int rank = 0;
  axis axes[max_rank + 1];  // innermost first

  void add(int64_t extent, int64_t shift, int64_t to, int64_t from) {
    if (extent > 1) axes[rank++] = {divisor::of(extent), static_cast<uint32_t>(shift), to, from};
  }

  template <class Report>
  IDX_INLINE void operator()(int64_t word, const Report& /*report*/) const {
    byte* to = out;
    const byte* from = x;
    auto rest = static_cast<uint32_t>(word);
    for (const axis* a = axes; a < axes + rank; ++a) {
      const uint32_t outer = a->extent.divide_narrow(rest);
      const int64_t coordinate = rest - outer * a->extent.value;
      to += coordinate * a->to;
      from += (coordinate - a->shift + (coordinate < a->shift ? a->extent.value : 0)) * a->from;
      rest = outer;
    }
    whole_words ? store(to, load<uint32_t>(from)) : store(to, *from);
  }
};

template <class Call>
bool try_rolling_words(Call& c, const tensor& out, const tensor& x, const dims& shifts) {
  const bool whole_words =
      word_size(address_of(out.data) | address_of(x.data) | static_cast<uint64_t>(x.item) |
                row_major_walk(out).stride_bits(0) | row_major_walk(x).stride_bits(0)) >= 4;
  const int64_t word = whole_words ? 4 : 1;
  const int64_t words = x.size() * (x.item / word);
  if (words == 0 || words > roll_words::most) return false;
  roll_words job{out.data, x.data, whole_words, 0, {}};
  job.add(x.item / word, 0, word, word);
  for (const int64_t dim : memory_order(out)) {
    const int d = static_cast<int>(dim);
    job.add(x.shape[d], shifts[d], out.strides[d], x.strides[d]);
  }
  run_each(c, words, job);
  return true;
}

// Each shifted dim cuts the tensor in two, and each piece is one copy.
template <class Call>
void copy_rolled(Call& c, const tensor& out, const tensor& x, const dims& shifts) {
  if constexpr (!Call::is_host) {
    if (try_rolling_words(c, out, x, shifts)) return;
  }
  unsigned cut = 0;
  for (int d = 0; d < x.rank(); ++d) cut |= (shifts[d] != 0 ? 1U : 0U) << d;
  for (unsigned wrapped = cut;; wrapped = (wrapped - 1) & cut) {
    tensor to = out;
    tensor from = x;
    for (int d = 0; d < x.rank(); ++d) {
      const int64_t kept = x.shape[d] - shifts[d];
      const bool wraps = (wrapped >> d & 1U) != 0;
      to = wraps ? narrowed(to, d, 0, shifts[d]) : narrowed(to, d, shifts[d], kept);
      from = wraps ? narrowed(from, d, kept, shifts[d]) : narrowed(from, d, 0, kept);
    }
    run_copy(c, copy_job{to, from});
    if (wrapped == 0) return;
  }
}

inline int64_t modulo(int64_t shift, int64_t size) {
  return size == 0 ? 0 : axis_rule{size, bounds::wrap, true, false, 0}.place(shift);
}

template <class Call>
void roll(Call& c, const tensor& x, const dims& shifts, const dims& list) {
  if (shifts.size() != greater(list.size(), 1)) {
    c.refuse("shifts ", shifts, " and dims ", list, " differ in length");
  }
  if (list.empty()) {
    const tensor out = c.result(x.shape);
    const bool direct = is_row_major(out);
    byte* flat = direct ? out.data : c.scratch(x.size() * x.item);
    copy_rolled(c, dense(flat, x.item, {x.size()}), reshaped(c, x, {x.size()}),
                {modulo(shifts[0], x.size())});
    if (!direct) run_copy(c, copy_job{out, dense(flat, x.item, x.shape)});
    return;
  }
  if (x.rank() == 0) c.refuse("a 0-d tensor has no dim ", list[0]);
  dims total = repeated(x, x.shape).strides;
  for (int i = 0; i < list.size(); ++i) {
    const int d = checked_dim(c.operation, list[i], x);
    total[d] = modulo(total[d] + modulo(shifts[i], x.shape[d]), x.shape[d]);
  }
  copy_rolled(c, c.result(x.shape), x, total);
}

}  // namespace idx::detail
