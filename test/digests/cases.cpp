#include "digests/cases.hpp"

#include <concepts>
#include <limits>
#include <optional>
#include <tuple>

namespace test::digests {
namespace {

using reference::operation;

constexpr std::array type_names{"bool",     "int8",   "uint8",  "int16",     "uint16",
                                "int32",    "uint32", "int64",  "uint64",    "half",
                                "bfloat16", "float",  "double", "complex64", "complex128"};
constexpr std::array operation_names{"sum", "prod", "mean", "amax", "amin"};

void list_calls(number type, std::vector<call>& list) {
  const auto add = [&](const std::string& name, action what, reference::reduction how = {}) {
    list.push_back({type_names.at(static_cast<std::size_t>(type)) + ('/' + name), type, what, how});
  };
  add("assign", action::assign);
  for (std::size_t i = 0; i < operation_names.size(); ++i) {
    const auto op = static_cast<operation>(i);
    if (type == number::boolean && op == operation::mean) continue;
    add(operation_names.at(i), action::reduce, {op, true});
    add(operation_names.at(i) + std::string{"-self"}, action::reduce, {op, false});
  }
  if (type != number::boolean) {
    add("alpha", action::add_scaled, {.alpha = type < number::f16 ? 3 : 0.8125});
  }
  if (type == number::f32) {
    add("gather", action::gather);
    add("log_softmax", action::log_softmax);
  }
  if (type == number::bf16 || type == number::f32 || type == number::f64) {
    add("softmax", action::softmax);
  }
  if (type == number::f32 || type == number::f64) add("logsumexp", action::logsumexp);
}

// A denormal or one of the smallest normal numbers.
template <class T>
T shrunk(T value) {
  if constexpr (reference::is_complex<T>) {
    return {shrunk(value.real()), shrunk(value.imag())};
  } else if constexpr (reference::is_short_float<T>) {
    value.bits &= T::sign + (2 * T::one) - 1;
  } else if constexpr (std::floating_point<T>) {
    value *= std::numeric_limits<T>::min() / 4;
  }
  return value;
}

template <class T>
T signed_zero(bool negative) {
  const float zero = negative ? -0.0F : 0.0F;
  if constexpr (reference::is_complex<T>) {
    return {zero, zero};
  } else if constexpr (reference::is_short_float<T> || std::floating_point<T>) {
    return static_cast<T>(zero);
  } else {
    return {};
  }
}

// One NaN would hide the order of all else that its element receives. So half of the destination's
// elements receive only ordinary values, and each other one a single kind of unusual value.
template <class T>
void add_unusual(number type, T* values, const integers& positions, std::int64_t elements,
                 flavour kind) {
  integers counts(elements);
  for (const auto position : positions) {
    if (position != reference::left_out) ++counts[position];
  }
  std::vector<bool> seen(elements);
  dice random{positions.size()};
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const auto position = positions[i];
    if (position == reference::left_out) continue;
    const auto lot = position % 8;
    if (lot == 3 || (lot == 4 && random.below(counts[position]) == 0)) {
      fill_numbers(type, &values[i], 1, flavour::special, random.bits());
    }
    if (lot == 5) values[i] = signed_zero<T>(random.below(2 * counts[position]) != 0);
    // A second tiny factor would make a product zero.
    if (lot == 6 && (kind == flavour::rough || !seen[position])) values[i] = shrunk(values[i]);
    seen[position] = true;
  }
}

bytes values_for(number type, const integers& positions, std::int64_t elements, flavour kind,
                 std::uint64_t seed) {
  bytes values(positions.size() * item_size(type));
  fill_numbers(type, values.data(), std::ssize(positions), kind, seed);
  reference::with_type(type, [&]<class T>(T /*zero*/) {
    add_unusual(type, reinterpret_cast<T*>(values.data()), positions, elements, kind);
  });
  return values;
}

operands make_operands(number type, const shape& s, flavour kind) {
  operands made;
  made.index = random_indices(s.count, s.slots, s.kind);
  made.at = reference::slices(s.destination(), 1, made.index);
  const auto elements = reference::size_of(s.destination());
  made.values = values_for(type, made.at.positions, elements, kind, 1);
  // A product that has a tiny factor needs an ordinary old value.
  auto own = reference::flipped({elements}, {}).positions;
  for (auto i = 6; kind != flavour::rough && i < elements; i += 8) own[i] = reference::left_out;
  made.old = values_for(type, own, elements, kind, 2);
  if (type == number::f32) {
    made.sources = permutation(s.count);
    made.targets = reference::picked(made.index, {{}, made.sources});
    made.weights.resize(s.count);
    fill_numbers(type, made.weights.data(), s.count, flavour::near_one, 3);
  }
  return made;
}

}  // namespace

const std::vector<call>& calls() {
  static const auto all = [] {
    std::vector<call> list;
    for (std::size_t t = 0; t < type_names.size(); ++t) list_calls(static_cast<number>(t), list);
    return list;
  }();
  return all;
}

bool is_listed(const call& c, const shape& s) {
  if (c.what == action::gather && s.batches > 1) return false;
  return !s.is_large() || c.name == "float/sum" || c.name == "float/assign" ||
         c.name == "float/gather" || c.name == "bfloat16/mean-self";
}

const operands& operands_of(const call& c, const shape& s) {
  struct kept {
    std::tuple<number, std::string> key;
    operands made;
  };
  static std::array<std::optional<kept>, 2> latest;
  const flavour kind = order_sensitive(c.how.op);
  auto& place = latest.at(kind == flavour::rough ? 0 : 1);
  const std::tuple<number, std::string> key{c.type, s.name};
  if (!place || place->key != key) place = {key, make_operands(c.type, s, kind)};
  return place->made;
}

std::size_t item_size(number type) {
  std::size_t size = 0;
  reference::with_type(type, [&](auto zero) { size = sizeof(zero); });
  return size;
}

}  // namespace test::digests
