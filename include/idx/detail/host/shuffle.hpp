// Copies lines whose small items, or the parts of each, run backwards, by shuffling their bytes.
#pragma once

#include "primitives.hpp"
#include "walking.hpp"

namespace idx::detail::host {

// In each 16 bytes of a vector, byte i of `to` becomes byte `order[i]` of `from`. With `turned`,
// the 16-byte pieces also change places, first for last.
IDX_MELT inline void shuffle_vector(isa_tag<isa::baseline> /*isa*/, byte* to, const byte* from,
                                    const uint8_t* order, bool /*turned*/) {
  for (int b = 0; b < 16; ++b) to[b] = from[order[b]];
}

template <class Tag>
IDX_MELT inline void shuffle_16(Tag /*isa*/, byte* to, const byte* from, const uint8_t* order) {
  shuffle_vector(isa_tag<isa::baseline>{}, to, from, order, false);
}

#ifdef __x86_64__

template <isa Level>
  requires(Level >= isa::avx2)
[[IDX_AVX2]] inline void shuffle_16(isa_tag<Level> /*isa*/, byte* to, const byte* from,
                                    const uint8_t* order) {
  x86::put(to, x86::shuffled(x86::load_xmm(from), x86::load_xmm(order)));
}

[[IDX_AVX2]] inline void shuffle_vector(isa_tag<isa::avx2> /*isa*/, byte* to, const byte* from,
                                        const uint8_t* order, bool turned) {
  const x86::ymm bytes = x86::shuffled(x86::load_ymm(from), x86::load_xmm(order));
  x86::put(to, turned ? x86::turned(bytes) : bytes);
}

[[IDX_AVX512]] inline void shuffle_vector(isa_tag<isa::avx512> /*isa*/, byte* to, const byte* from,
                                          const uint8_t* order, bool turned) {
  const x86::zmm bytes = x86::shuffled(x86::load_zmm(from), x86::load_xmm(order));
  x86::put(to, turned ? x86::turned(bytes) : bytes);
}

#endif

// The line goes to contiguous memory, and its source is contiguous too.
class line_shuffle {
 public:
  line_shuffle(int64_t part, int64_t parts, bool parts_reversed, bool items_reversed)
      : item_{part * parts}, each_{16 / item_}, backwards_{items_reversed} {
    for (int64_t b = 0; b < item_; ++b) {
      within_[b] = static_cast<std::int8_t>(parts_reversed ? b % part - b / part * part : b);
      stay_scalar();
    }
    lowest_ = parts_reversed ? part - item_ : 0;
    for (int64_t i = 0; i < each_; ++i) {
      const int64_t start = backwards_ ? 16 - (i + 1) * item_ : i * item_;
      for (int64_t b = 0; b < item_; ++b) {
        order_[i * item_ + b] = static_cast<uint8_t>(start + within_[b] - lowest_);
      }
    }
  }

  // What lies `lead` bytes from the source is prefetched. With `streams`, the line's whole cache
  // lines may go past the caches.
  void operator()(isa level, byte* to, const byte* from, int64_t count, int64_t lead,
                  bool streams) const {
    dispatch(level, [=, own = *this](auto tag) IDX_MELT {
      const int64_t bytes = count * own.item_;
      // The lowest address of the `size` bytes that go to `to + done`.
      const auto source = [&](int64_t done, int64_t size) IDX_MELT {
        return from + own.lowest_ + (own.backwards_ ? own.item_ - size - done : done);
      };
      constexpr int64_t vector = decltype(tag)::vector_bytes;
      const int64_t step = own.each_ * own.item_;
      int64_t done = 0;
      const auto shuffle = [&](byte* target, int64_t at) IDX_MELT {
        prefetch_far(source(at, vector) + lead);
        shuffle_vector(tag, target, source(at, vector), own.order_, own.backwards_);
      };
      const range lines = whole_lines(to, bytes);
      if (streams && step == 16 && lines.size() > 0 && lines.begin % own.item_ == 0) {
        for (; done < lines.begin; done += 16)
          shuffle_16(tag, to + done, source(done, 16), own.order_);
        for (done = lines.begin; done < lines.end; done += vector) {
          byte staged[vector];
          shuffle(staged, done);
          stream_vector(tag, to + done, staged);
        }
      }
      for (; step == 16 && done + vector <= bytes; done += vector) shuffle(to + done, done);
      for (; done + 16 <= bytes; done += step) {
        prefetch_far(source(done, 16) + lead);
        shuffle_16(tag, to + done, source(done, 16), own.order_);
      }
      for (; done < bytes; done += own.item_) {
        const byte* const item = from + (own.backwards_ ? -done : done);
        for (int64_t b = 0; b < own.item_; ++b) {
          to[done + b] = item[own.within_[b]];
          stay_scalar();
        }
      }
    });
  }

 private:
  int64_t item_;
  int64_t each_;  // items in 16 bytes
  bool backwards_;
  int64_t lowest_;               // an item's lowest byte, from its first part
  std::int8_t within_[16] = {};  // where each byte of an item comes from, likewise
  uint8_t order_[16] = {};
};

}  // namespace idx::detail::host
