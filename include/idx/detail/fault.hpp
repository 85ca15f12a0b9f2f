// Errors that only the data reveals, in a form that a kernel can write, and all error messages.
#pragma once

#include <cstdio>

#include "../errors.hpp"
#include "config.hpp"

namespace idx::detail {

// An error's text. Joining std::strings would be slow to compile.
class message {
 public:
  [[gnu::cold, IDX_OUT_OF_LINE]] explicit message(const char* operation) {
    std::snprintf(text_, sizeof text_, "%s: ", operation);
  }

  // Literals of all lengths share this one.
  [[gnu::cold, IDX_OUT_OF_LINE]] void add(const char* part) {
    const size_t size = std::strlen(text_);
    std::snprintf(text_ + size, sizeof text_ - size, "%s", part);
  }

  // Text, an integer, or a range of int64.
  template <class Part>
  void add(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      add_integer(static_cast<int64_t>(+part), std::is_signed_v<Part>);
    } else if constexpr (std::is_convertible_v<Part, const char*>) {
      add(static_cast<const char*>(part));
    } else if constexpr (requires { part.c_str(); }) {
      add(part.c_str());
    } else {
      add_list(part.begin(), part.end());
    }
  }

  template <class... Parts>
  [[gnu::always_inline]] void add_all(const Parts&... parts) {
    (add(parts), ...);
  }

  [[gnu::cold, IDX_OUT_OF_LINE]] void add_integer(long long bits, bool is_signed) {
    char digits[24];
    std::snprintf(digits, sizeof digits, is_signed ? "%lld" : "%llu", bits);
    add(+digits);
  }

  template <class Error>
  [[noreturn, gnu::cold, IDX_OUT_OF_LINE]] void throw_as() const {
    throw Error(text_);
  }

 private:
  [[gnu::cold, IDX_OUT_OF_LINE]] void add_list(const int64_t* first, const int64_t* last) {
    add("(");
    for (const int64_t* item = first; item != last; ++item) {
      if (item != first) add(", ");
      add_integer(*item, true);
    }
    add(")");
  }

  char text_[2048];  // several shapes of the largest rank
};

template <class Error, class... Parts>
[[noreturn, gnu::cold, IDX_OUT_OF_LINE]] void fail(const char* operation, const Parts&... parts) {
  message whole{operation};
  (whole.add(parts), ...);
  whole.throw_as<Error>();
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

// One function for all kinds, where `fail` would compile one for each.
[[noreturn, gnu::cold, IDX_OUT_OF_LINE]] inline void raise(const char* operation, const fault& f) {
  message text{operation};
  switch (f.kind) {
    case fault_kind::negative_repeat:
      text.add_all("the count ", f.value, " at position ", f.position, " is negative");
      text.throw_as<value_error>();
    case fault_kind::short_source:
      text.add_all("the mask selects ", f.value, " elements but the source has ", f.size);
      text.throw_as<shape_error>();
    case fault_kind::mask_length:
      text.add_all("a mask gives shape (", f.value, "), which does not broadcast to (", f.size,
                   ")");
      text.throw_as<shape_error>();
    case fault_kind::total_length:
      text.add_all("the lengths add up to ", f.value, ", not to the size ", f.size);
      text.throw_as<shape_error>();
    case fault_kind::falling_offset:
      text.add_all("offset ", f.value, " at position ", f.position, " is less than the offset ",
                   f.size, " before it");
      text.throw_as<value_error>();
    case fault_kind::stray_offset:
      text.add_all("offset ", f.value, " at position ", f.position, " is out of range for size ",
                   f.size);
      text.throw_as<value_error>();
    default:
      break;
  }
  text.add("index ");
  text.add_integer(f.value,
                   f.kind == fault_kind::signed_index || f.kind == fault_kind::signed_source);
  text.add_all(" at position ", f.position, " is out of range for ");
  if (f.kind == fault_kind::signed_source || f.kind == fault_kind::unsigned_source) {
    text.add_all("a table of ", f.size, " rows");
  } else {
    text.add_all("axis ", f.axis, " of size ", f.size);
  }
  text.throw_as<index_error>();
}

}  // namespace idx::detail
