// Which element each indexing operation touches, worked out the slow and obvious way.
// Nothing here knows about strides: a position is an element's place in row-major order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace reference {

using integers = std::vector<std::int64_t>;
using flags = std::vector<std::uint8_t>;

inline constexpr std::int64_t left_out = -1;

// The position that each element of a result comes from, or that each contribution goes to.
struct selection {
  integers shape;
  integers positions;
};

// An index array holds valid indices and `left_out`; `resolve` brings raw ones to that form.
struct index_array {
  integers shape;
  integers values;
};
struct mask {
  integers shape;
  flags values;
};
struct slice {
  std::optional<std::int64_t> start = std::nullopt;
  std::optional<std::int64_t> stop = std::nullopt;
  std::int64_t step = 1;
};
struct newaxis {};
struct ellipsis {};
using key = std::variant<index_array, mask, slice, newaxis, ellipsis>;

enum class outside : std::uint8_t { leave_out, clamp, wrap };

std::int64_t size_of(const integers& shape);
integers resolve(integers raw, std::int64_t axis_size, outside rule);

selection keyed(const integers& shape, const std::vector<key>& keys);             // NumPy's x[keys]
selection slices(const integers& shape, std::size_t dim, const integers& index);  // index_select
selection along(const integers& shape, std::size_t dim, const index_array& index);  // gather
selection flipped(const integers& shape, const integers& dims);
selection rolled(const integers& shape, const integers& shifts, const integers& dims);
selection repeated(const integers& shape, std::size_t dim, const integers& counts);
selection broadcast(const integers& from, const integers& to);
selection corner(const integers& shape, const integers& leading);
selection where(const flags& truth);

// One row of coordinates for each true element.
integers coordinates(const integers& shape, const flags& truth);

template <class T>
std::vector<T> picked(const std::vector<T>& x, const selection& from, T fill = T{}) {
  std::vector<T> result;
  result.reserve(from.positions.size());
  for (const auto position : from.positions) {
    result.push_back(position == left_out ? fill : x[position]);
  }
  return result;
}

template <class T>
std::vector<T> assigned(std::vector<T> x, const selection& to, const std::vector<T>& values) {
  for (std::size_t i = 0; i < to.positions.size(); ++i) {
    if (to.positions[i] != left_out) x[to.positions[i]] = values.at(i);
  }
  return x;
}

template <class T>
std::vector<T> filled(const std::vector<T>& x, const selection& to, T value) {
  return assigned(x, to, std::vector<T>(to.positions.size(), value));
}

}  // namespace reference
