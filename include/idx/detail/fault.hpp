// Errors that only the data reveals, in a form that a kernel can write, and all error messages.
#pragma once

#include <string>

#include "../errors.hpp"
#include "config.hpp"

namespace idx::detail {

template <class Part>
std::string describe(const Part& part) {
  if constexpr (std::is_integral_v<Part>) {
    return std::to_string(part);
  } else if constexpr (std::is_convertible_v<Part, std::string>) {
    return part;
  } else {
    std::string list;
    for (const int64_t item : part) list += (list.empty() ? "" : ", ") + std::to_string(item);
    return "(" + list + ")";
  }
}

template <class Error, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const char* operation, const Parts&... parts) {
  throw Error(((std::string(operation) + ": ") + ... + describe(parts)));
}

enum class fault_kind : uint8_t {
  signed_index,
  unsigned_index,
  negative_repeat,
  short_source,
  mask_length,
  signed_source,
  unsigned_source,
  falling_offset,
  stray_offset,
  total_length
};

struct fault {
  fault_kind kind;
  int axis;
  int64_t value;
  int64_t position;
  int64_t size;
};

[[noreturn, gnu::cold]] inline void raise(const char* operation, const fault& f) {
  const bool is_unsigned =
      f.kind == fault_kind::unsigned_index || f.kind == fault_kind::unsigned_source;
  const std::string index =
      is_unsigned ? describe(static_cast<uint64_t>(f.value)) : describe(f.value);
  switch (f.kind) {
    case fault_kind::negative_repeat:
      fail<value_error>(operation, "the count ", f.value, " at position ", f.position,
                        " is negative");
    case fault_kind::short_source:
      fail<shape_error>(operation, "the mask selects ", f.value, " elements but the source has ",
                        f.size);
    case fault_kind::mask_length:
      fail<shape_error>(operation, "a mask gives shape (", f.value,
                        "), which does not broadcast to (", f.size, ")");
    case fault_kind::falling_offset:
      fail<value_error>(operation, "offset ", f.value, " at position ", f.position,
                        " is less than the offset ", f.size, " before it");
    case fault_kind::stray_offset:
      fail<value_error>(operation, "offset ", f.value, " at position ", f.position,
                        " is out of range for size ", f.size);
    case fault_kind::total_length:
      fail<shape_error>(operation, "the lengths add up to ", f.value, ", not to the size ", f.size);
    case fault_kind::signed_source:
    case fault_kind::unsigned_source:
      fail<index_error>(operation, "index ", index, " at position ", f.position,
                        " is out of range for a table of ", f.size, " rows");
    default:
      fail<index_error>(operation, "index ", index, " at position ", f.position,
                        " is out of range for axis ", f.axis, " of size ", f.size);
  }
}

}  // namespace idx::detail
