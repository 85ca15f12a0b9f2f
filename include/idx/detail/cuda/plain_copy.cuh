// The copy for rare paths, which need not be fast for every layout. It compiles few kernels.
#pragma once

#include "copy_words.cuh"

namespace idx::detail::gpu {

// A part of the outermost axis.
inline copy_operands part_of(const copy_operands& job, int64_t start, int64_t length) {
  const int last = job.walk.rank - 1;
  const offsets<3>& stride = job.walk.axes[last].stride;
  copy_operands part = job;
  part.target += start * stride[copy_job::to];
  part.source += start * stride[copy_job::from];
  part.selected += start * stride[copy_job::mask];
  part.walk = {};
  for (int d = 0; d <= last; ++d)
    part.walk.wrap(d < last ? job.walk.extent(d) : length, job.walk.axes[d].stride);
  return part;
}

template <class Word, class Copy>
void in_narrow_parts(const copy_operands& job, Copy& copy) {
  if (job.walk.size * size_of<Word> <= narrow_limit / 2) return copy(Word{}, job);
  const int64_t extent = job.walk.extent(job.walk.rank - 1);
  in_narrow_parts<Word>(part_of(job, 0, extent / 2), copy);
  in_narrow_parts<Word>(part_of(job, extent / 2, extent - extent / 2), copy);
}

// Calls `copy` with the widest word that fits, and each part of the job in those words.
template <device_call C, class Copy>
void for_parts(C& c, const copy_job& job, Copy copy) {
  if (job.walk.size == 0) return;
  copy_operands operands{job.target, job.source, job.selected, job.walk, {}, c.earlier_gate()};
  if (job.source_is_immediate) {
    operands.constant = c.constant(immediate(job.source, job.item));
    operands.source = operands.constant.far;
  }
  int64_t item = job.item;
  if (job.walk.stride(0, copy_job::mask) == 0) operands.walk = absorb_contiguous(job.walk, item);
  const int64_t word = word_size(address_of(operands.target) | address_of(operands.source) | item |
                                 operands.walk.stride_bits(copy_job::to) |
                                 operands.walk.stride_bits(copy_job::from));
  operands.walk = in_words(operands.walk, item, word);
  with_word(word, [&]<class Word>(Word) { in_narrow_parts<Word>(operands, copy); });
}

template <class Word, device_call C>
void copy_by_words(C& c, const copy_operands& job) {
  using body = copy_words<Word>;
  c.launch(body{job}, divide_up(job.walk.size, body::threads * body::each));
}

template <device_call C>
void run_plain_copy(C& c, const copy_job& job) {
  for_parts(c, job,
            [&]<class Word>(Word, const copy_operands& part) { copy_by_words<Word>(c, part); });
}

}  // namespace idx::detail::gpu
