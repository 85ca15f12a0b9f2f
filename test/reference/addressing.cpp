#include "reference/addressing.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace reference {
namespace {

integers strides_of(const integers& shape) {
  integers strides(shape.size(), 1);
  for (std::size_t d = shape.size(); d > 1; --d) strides[d - 2] = strides[d - 1] * shape[d - 1];
  return strides;
}

std::int64_t modulo(std::int64_t value, std::int64_t size) {
  return ((value % size) + size) % size;
}

std::int64_t plus(std::int64_t a, std::int64_t b) {
  return a == left_out || b == left_out ? left_out : a + b;
}

integers scaled(integers indices, std::int64_t stride) {
  for (auto& index : indices) {
    if (index != left_out) index *= stride;
  }
  return indices;
}

integers count_to(std::int64_t size) {
  integers indices(size);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

selection axis(const integers& indices, std::int64_t stride) {
  return {{std::ssize(indices)}, scaled(indices, stride)};
}

// Every way to take one offset from each part, with the last part changing fastest.
selection outer_sum(const std::vector<selection>& parts) {
  selection result{{}, {0}};
  for (const auto& part : parts) {
    result.shape.insert(result.shape.end(), part.shape.begin(), part.shape.end());
    integers sums;
    sums.reserve(result.positions.size() * part.positions.size());
    for (const auto a : result.positions) {
      for (const auto b : part.positions) sums.push_back(plus(a, b));
    }
    result.positions = std::move(sums);
  }
  return result;
}

// The whole tensor, with `indices[d]` as the order along axis d.
selection product(const integers& shape, const std::vector<integers>& indices) {
  const auto strides = strides_of(shape);
  std::vector<selection> parts(shape.size());
  for (std::size_t d = 0; d < shape.size(); ++d) parts[d] = axis(indices[d], strides[d]);
  return outer_sum(parts);
}

std::vector<integers> in_order(const integers& shape) {
  std::vector<integers> indices(shape.size());
  std::ranges::transform(shape, indices.begin(), count_to);
  return indices;
}

integers indices_of(const slice& range, std::int64_t size) {
  const bool forward = range.step > 0;
  const std::int64_t low = forward ? 0 : -1;
  const std::int64_t high = forward ? size : size - 1;
  const auto place = [&](std::optional<std::int64_t> end, std::int64_t otherwise) {
    return end ? std::clamp(*end < 0 ? *end + size : *end, low, high) : otherwise;
  };
  const auto stop = place(range.stop, forward ? high : low);
  integers indices;
  for (auto i = place(range.start, forward ? low : high); forward ? i < stop : i > stop;
       i += range.step) {
    indices.push_back(i);
  }
  return indices;
}

std::size_t axes_used(const key& k) {
  if (const auto* m = std::get_if<mask>(&k)) return m->shape.size();
  return std::holds_alternative<index_array>(k) || std::holds_alternative<slice>(k) ? 1 : 0;
}

selection broadcast_sum(const selection& a, const selection& b) {
  auto shape = a.shape.size() > b.shape.size() ? a.shape : b.shape;
  for (const auto* part : {&a.shape, &b.shape}) {
    for (std::size_t d = 0; d < part->size(); ++d) {
      if ((*part)[d] != 1) shape[shape.size() - part->size() + d] = (*part)[d];
    }
  }
  auto sums = picked(a.positions, broadcast(a.shape, shape));
  const auto others = picked(b.positions, broadcast(b.shape, shape));
  std::ranges::transform(sums, others, sums.begin(), plus);
  return {shape, sums};
}

}  // namespace

std::int64_t size_of(const integers& shape) {
  std::int64_t size = 1;
  for (const auto extent : shape) size *= extent;
  return size;
}

integers resolve(integers raw, std::int64_t axis_size, outside rule) {
  for (auto& index : raw) {
    if (index >= 0 && index < axis_size) continue;
    switch (rule) {
      case outside::leave_out:
        index = left_out;
        break;
      case outside::clamp:
        index = index < 0 ? 0 : axis_size - 1;
        break;
      case outside::wrap:
        index = modulo(index, axis_size);
        break;
    }
  }
  return raw;
}

selection keyed(const integers& shape, const std::vector<key>& keys) {
  const auto strides = strides_of(shape);
  std::size_t unnamed = shape.size();
  for (const auto& k : keys) unnamed -= axes_used(k);

  std::vector<selection> parts;
  selection arrays{{}, {0}};
  std::vector<std::size_t> array_keys;
  std::size_t arrays_at = 0;
  std::size_t d = 0;
  const auto keep_axes = [&](std::size_t count) {
    for (; count > 0; --count, ++d) parts.push_back(axis(count_to(shape[d]), strides[d]));
  };
  const auto join = [&](std::size_t key_number, const selection& offsets) {
    arrays = broadcast_sum(arrays, offsets);
    array_keys.push_back(key_number);
    arrays_at = parts.size();
  };

  for (std::size_t k = 0; k < keys.size(); ++k) {
    if (const auto* index = std::get_if<index_array>(&keys[k])) {
      join(k, {index->shape, scaled(index->values, strides[d])});
    } else if (const auto* m = std::get_if<mask>(&keys[k])) {
      const auto stride = m->shape.empty() ? 0 : strides[d + m->shape.size() - 1];
      join(k, axis(where(m->values).positions, stride));
    } else if (const auto* range = std::get_if<slice>(&keys[k])) {
      parts.push_back(axis(indices_of(*range, shape[d]), strides[d]));
    } else if (std::holds_alternative<newaxis>(keys[k])) {
      parts.push_back(axis({0}, 0));
    } else {
      keep_axes(unnamed);
    }
    d += axes_used(keys[k]);
  }
  keep_axes(shape.size() - d);

  const bool apart =
      !array_keys.empty() && array_keys.back() - array_keys.front() >= array_keys.size();
  parts.insert(parts.begin() + static_cast<std::ptrdiff_t>(apart ? 0 : arrays_at), arrays);
  return outer_sum(parts);
}

selection slices(const integers& shape, std::size_t dim, const integers& index) {
  auto indices = in_order(shape);
  indices[dim] = index;
  return product(shape, indices);
}

selection along(const integers& shape, std::size_t dim, const index_array& index) {
  auto indices = in_order(index.shape);
  std::ranges::fill(indices[dim], 0);
  auto result = product(shape, indices);
  std::ranges::transform(result.positions, scaled(index.values, strides_of(shape)[dim]),
                         result.positions.begin(), plus);
  return result;
}

selection flipped(const integers& shape, const integers& dims) {
  auto indices = in_order(shape);
  for (const auto dim : dims) std::ranges::reverse(indices[modulo(dim, std::ssize(shape))]);
  return product(shape, indices);
}

selection rolled(const integers& shape, const integers& shifts, const integers& dims) {
  auto indices = in_order(shape);
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const auto d = modulo(dims[i], std::ssize(shape));
    for (auto& index : indices[d]) index = modulo(index - shifts[i], shape[d]);
  }
  return product(shape, indices);
}

selection repeated(const integers& shape, std::size_t dim, const integers& counts) {
  integers index;
  for (std::int64_t i = 0; i < shape[dim]; ++i) index.insert(index.end(), counts.at(i), i);
  return slices(shape, dim, index);
}

selection broadcast(const integers& from, const integers& to) {
  integers padded(to.size() - from.size(), 1);
  padded.insert(padded.end(), from.begin(), from.end());
  auto indices = in_order(to);
  for (std::size_t d = 0; d < to.size(); ++d) {
    if (padded[d] == 1) std::ranges::fill(indices[d], 0);
  }
  return product(padded, indices);
}

selection corner(const integers& shape, const integers& leading) {
  return product(shape, in_order(leading));
}

selection where(const flags& truth) {
  integers positions;
  for (std::int64_t i = 0; i < std::ssize(truth); ++i) {
    if (truth[i] != 0) positions.push_back(i);
  }
  return {{std::ssize(positions)}, positions};
}

integers coordinates(const integers& shape, const flags& truth) {
  const auto strides = strides_of(shape);
  integers rows;
  for (const auto position : where(truth).positions) {
    for (std::size_t d = 0; d < shape.size(); ++d) rows.push_back(position / strides[d] % shape[d]);
  }
  return rows;
}

}  // namespace reference
