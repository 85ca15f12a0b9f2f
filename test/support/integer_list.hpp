// Integers in the space under test, of a type that is chosen at run time.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "support/tensor.hpp"

namespace test {

struct integer_type {
  int size = 8;
  bool is_signed = true;

  // For uint64, the largest that `integers` can list.
  [[nodiscard]] int64_t highest() const {
    return size == 8 ? INT64_MAX : (int64_t{1} << (8 * size - (is_signed ? 1 : 0))) - 1;
  }
  [[nodiscard]] int64_t lowest() const { return is_signed ? -highest() - 1 : 0; }
  [[nodiscard]] std::string name() const {
    return (is_signed ? "int" : "uint") + std::to_string(8 * size);
  }
  [[nodiscard]] std::string spell(int64_t bits) const {
    return is_signed ? std::to_string(bits) : std::to_string(static_cast<uint64_t>(bits));
  }

  [[nodiscard]] bytes encode(const integers& values) const {
    static_assert(std::endian::native == std::endian::little);
    bytes encoded(values.size() * size);
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&encoded[i * size], &values[i], size);
    }
    return encoded;
  }
};

inline constexpr std::array<integer_type, 8> every_integer_type{
    {{1, true}, {1, false}, {2, true}, {2, false}, {4, true}, {4, false}, {8, true}, {8, false}}};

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
