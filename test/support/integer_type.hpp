// An integer type that is chosen at run time.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <string>

#include "reference/addressing.hpp"

namespace test {

struct integer_type {
  int size = 8;
  bool is_signed = true;

  // For uint64, the largest that an int64 can hold.
  [[nodiscard]] std::int64_t highest() const {
    return size == 8 ? INT64_MAX : (std::int64_t{1} << (8 * size - (is_signed ? 1 : 0))) - 1;
  }
  [[nodiscard]] std::int64_t lowest() const { return is_signed ? -highest() - 1 : 0; }
  [[nodiscard]] std::string name() const {
    return (is_signed ? "int" : "uint") + std::to_string(8 * size);
  }
  [[nodiscard]] std::string spell(std::int64_t bits) const {
    return is_signed ? std::to_string(bits) : std::to_string(static_cast<std::uint64_t>(bits));
  }

  [[nodiscard]] std::vector<std::byte> encode(const reference::integers& values) const {
    static_assert(std::endian::native == std::endian::little);
    std::vector<std::byte> encoded(values.size() * size);
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&encoded[i * size], &values[i], size);
    }
    return encoded;
  }

  [[nodiscard]] reference::integers decode(const std::vector<std::byte>& encoded) const {
    reference::integers values(encoded.size() / size);
    const int unused_bits = is_signed ? 64 - 8 * size : 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&values[i], &encoded[i * size], size);
      values[i] = values[i] << unused_bits >> unused_bits;
    }
    return values;
  }
};

inline constexpr std::array<integer_type, 8> every_integer_type{
    {{1, true}, {1, false}, {2, true}, {2, false}, {4, true}, {4, false}, {8, true}, {8, false}}};

}  // namespace test
