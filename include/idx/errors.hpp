// What a call throws. Running out of memory, in either space, is std::bad_alloc.
#pragma once

#include <stdexcept>

namespace idx {

/// An index lies outside its axis.
struct index_error : std::out_of_range {
  using std::out_of_range::out_of_range;
};

/// Shapes do not fit, a dim or a step is invalid, or a destination overlaps itself.
struct shape_error : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// A scalar or a count cannot be represented, or an argument lies in the wrong memory.
struct value_error : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// The CUDA runtime reported a failure.
struct device_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace idx
