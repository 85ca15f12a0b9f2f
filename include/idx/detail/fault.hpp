// Errors that only the data reveals, in a form that a kernel can write, and all error messages.
#pragma once

#include <cstdio>

#include "../errors.hpp"
#include "config.hpp"

namespace idx::detail {

// An error's text. Joining std::strings would be slow to compile.
class message {
 public:
  message() { text_[0] = '\0'; }  // NOLINT(*-member-init)

  [[nodiscard]] const char* text() const { return text_; }

  // Literals of all lengths share this one.
  void add(const char* part) { add_text(part); }

  // Text, an integer, or a range of int64.
  template <class Part>
  void add(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      add_integer(static_cast<int64_t>(+part), std::is_signed_v<Part>);
    } else if constexpr (std::is_convertible_v<Part, const char*>) {
      add_text(part);
    } else if constexpr (requires { part.c_str(); }) {
      add_text(part.c_str());
    } else {
      add_list(part.begin(), part.end());
    }
  }

 private:
  [[gnu::cold, gnu::noinline]] void add_text(const char* part) {
    const size_t size = std::strlen(text_);
    std::snprintf(text_ + size, sizeof text_ - size, "%s", part);
  }

  [[gnu::cold, gnu::noinline]] void add_integer(long long bits, bool is_signed) {
    char digits[24];
    std::snprintf(digits, sizeof digits, is_signed ? "%lld" : "%llu", bits);
    add_text(digits);
  }

  [[gnu::cold, gnu::noinline]] void add_list(const int64_t* first, const int64_t* last) {
    add_text("(");
    for (const int64_t* item = first; item != last; ++item) {
      if (item != first) add_text(", ");
      add_integer(*item, true);
    }
    add_text(")");
  }

  char text_[2048];  // several shapes of the largest rank
};

template <class Error, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const char* operation, const Parts&... parts) {
  message whole;
  whole.add(operation);
  whole.add(": ");
  (whole.add(parts), ...);
  throw Error(whole.text());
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

[[noreturn, gnu::cold, gnu::noinline]] inline void raise(const char* operation, const fault& f) {
  const bool is_unsigned =
      f.kind == fault_kind::unsigned_index || f.kind == fault_kind::unsigned_source;
  message index;
  is_unsigned ? index.add(static_cast<uint64_t>(f.value)) : index.add(f.value);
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
      fail<index_error>(operation, "index ", index.text(), " at position ", f.position,
                        " is out of range for a table of ", f.size, " rows");
    default:
      fail<index_error>(operation, "index ", index.text(), " at position ", f.position,
                        " is out of range for axis ", f.axis, " of size ", f.size);
  }
}

}  // namespace idx::detail
