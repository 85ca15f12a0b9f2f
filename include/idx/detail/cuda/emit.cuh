// The compact engine's second pass, which reads only the bitmap.
#pragma once

#include "mark.cuh"

namespace idx::detail::gpu {

// A warp lists the ones of each step in shared memory, so that its lanes then take them in order.
// The sink gets the first element of the step, the list, and the number of ones before it.
template <class Sink>
struct emit_kernel {
  static constexpr int threads = compact_threads;
  Sink sink;
  bitmap ones;
  int64_t capacity;
  bool must_fit;
  gate report;

  __device__ void operator()() const {
    if (must_fit && *ones.total > capacity) {
      if (block() == 0 && thread() == 0) report({fault_kind::short_source, 0, *ones.total, 0, capacity});
      return;
    }
    __shared__ uint16_t lists[compact_warps][step_bits];
    uint16_t* list = lists[warp()];
    const int64_t unit = block() * compact_warps + warp();
    const int64_t end = lesser((unit + 1) * ones.chunk, ones.size);
    const bits_as_stored stored{reinterpret_cast<const uint32_t*>(ones.words), end};
    uint32_t next = stored(unit * ones.chunk);
    int64_t before = ones.starts[block()] + ones.starts[gridDim.x + unit];
    for (int64_t first = unit * ones.chunk; first < end && before < capacity; first += step_bits) {
      uint32_t bits = next;
      next = stored(first + step_bits);
      int count = 0;
      for (uint16_t* own = list + warp_prefix(__popc(bits), count); bits != 0; bits &= bits - 1) {
        *own++ = static_cast<uint16_t>(32 * lane() + __ffs(static_cast<int>(bits)) - 1);
      }
      __syncwarp();
      sink(first, list, static_cast<int>(lesser<int64_t>(count, capacity - before)), before);
      __syncwarp();
      before += count;
    }
  }
};

template <class Index>
struct coordinates_sink {
  coordinates_job job;

  __device__ void operator()(int64_t first, const uint16_t* list, int count, int64_t before) const {
    for (int k = lane(); k < count; k += warp_size) {
      int64_t position = first + list[k];
      byte* row = job.out + (before + k) * job.row_stride;
#pragma unroll 1
      for (int d = job.rank - 1; d > 0; --d) {
        store(row + d * job.column_stride, static_cast<Index>(splitter{job.extents[d]}.split(position)));
      }
      store(row, static_cast<Index>(position));
    }
  }
};

template <class Word>
struct transfer_sink {
  static constexpr int each = sizeof(Word) > 4 ? 4 : 8;
  transfer_job job;

  __device__ void operator()(int64_t first, const uint16_t* list, int count, int64_t before) const {
    if (job.sparse_walk.rank > 1 || job.packed_walk.rank > 1 || job.item > size_of<Word>) {
      return in_any_layout(first, list, count, before);
    }
    byte* sparse = job.sparse + first * job.sparse_walk.stride(0);
    byte* packed = job.packed + before * job.packed_walk.stride(0);
    const auto place = [&](int k, bool in_list) {
      return in_list ? packed + k * job.packed_walk.stride(0) : sparse + list[k] * job.sparse_walk.stride(0);
    };
    for (int start = lane(); start < count; start += warp_size * each) {
      Word words[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
        if (const int k = start + i * warp_size; k < count) words[i] = load<Word>(place(k, !job.packs));
      }
#pragma unroll
      for (int i = 0; i < each; ++i) {
        if (const int k = start + i * warp_size; k < count) store(place(k, job.packs), words[i]);
      }
    }
  }

 private:
  __device__ void in_any_layout(int64_t first, const uint16_t* list, int count, int64_t before) const {
    for (int k = lane(); k < count; k += warp_size) {
      byte* sparse = job.sparse + job.sparse_walk.at(first + list[k])[0];
      byte* packed = job.packed + job.packed_walk.at(before + k)[0];
#pragma unroll 1
      for (int64_t b = 0; b < job.item; b += size_of<Word>) {
        store((job.packs ? packed : sparse) + b, load<Word>((job.packs ? sparse : packed) + b));
      }
    }
  }
};

template <device_call C, class Sink>
void emit(C& c, const bitmap& ones, const Sink& sink, int64_t capacity, bool must_fit) {
  if (capacity == 0 && !must_fit) return;
  c.launch(emit_kernel<Sink>{sink, ones, capacity, must_fit, c.open_gate()}, blocks_of(ones));
}

template <device_call C>
void run_coordinates(C& c, const bitmap& ones, const coordinates_job& job) {
  if (job.item == 4) return emit(c, ones, coordinates_sink<int32_t>{job}, job.capacity, false);
  emit(c, ones, coordinates_sink<int64_t>{job}, job.capacity, false);
}

template <device_call C>
void run_transfer(C& c, const bitmap& ones, const transfer_job& job) {
  const uint64_t bits = address_of(job.sparse) | address_of(job.packed) | job.item |
                        job.sparse_walk.stride_bits(0) | job.packed_walk.stride_bits(0);
  with_word(word_size(bits), [&]<class Word>(Word) {
    emit(c, ones, transfer_sink<Word>{job}, job.packed_walk.size, !job.packs);
  });
}

}  // namespace idx::detail::gpu
