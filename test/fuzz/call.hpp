// Turns any bytes into one host call, and compares what it does with the reference.
#pragma once

#include "fuzz/grouped.hpp"
#include "fuzz/indexed.hpp"
#include "fuzz/unindexed.hpp"

namespace test::fuzz {

using attempt = void (*)(trial&);

// An element that is no machine word.
struct triple {
  std::uint16_t parts[3];
};

template <class T>
void try_moving(trial& t) {
  t.one_of<attempt>({try_read<T>, try_assign<T>, try_masked<T>, try_flip_or_roll<T>, try_read<T>,
                     try_assign<T>, try_repeat<T>})(t);
}

struct report {
  std::string operation;
  bool was_refused;
};

// Throws `finding` if the call's error, its result or any operand's memory is not as it should be.
inline report try_call(std::span<const std::uint8_t> input) {
  trial t{input};
  t.one_of<attempt>({try_reduce, try_moving<float>, try_moving<std::uint8_t>, try_moving<triple>,
                     try_reduce, try_nonzero, try_segments, try_edges})(t);
  return {t.operation, !t.should_succeed()};
}

}  // namespace test::fuzz
