// Integers in the space under test, of a type that is chosen at run time.
#pragma once

#include <algorithm>

#include "support/integer_type.hpp"
#include "support/tensor.hpp"

namespace test {

class integer_list {
 public:
  // Values that `wanted` cannot hold are stored as int64.
  integer_list(const integers& values, integer_type wanted)
      : type_{std::ranges::max(values) <= wanted.highest() ? wanted : integer_type{}},
        values_{values},
        storage_{{std::ssize(values)},
                 static_cast<std::size_t>(type_.size),
                 type_.encode(values),
                 layout::dense} {}

  [[nodiscard]] integer_type type() const { return type_; }
  [[nodiscard]] int64_t size() const { return std::ssize(values_); }
  [[nodiscard]] const void* data() const { return storage_.origin(); }

  [[nodiscard]] idx::index_view shaped(const idx::dims& shape) const {
    return {idx::detail::dense(storage_.origin(), type_.size, shape), type_.is_signed};
  }
  [[nodiscard]] idx::index_view view() const { return shaped(idx::dims{size()}); }

  void set(int64_t position, int64_t value) const {
    memory::write(static_cast<std::byte*>(storage_.origin()) + position * type_.size, &value,
                  type_.size);
  }
  void restore(int64_t position) const { set(position, values_[position]); }
  [[nodiscard]] bool is_unchanged() const { return storage_.load() == type_.encode(values_); }

 private:
  integer_type type_;
  integers values_;
  storage storage_;
};

}  // namespace test
