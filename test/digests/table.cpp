#include "digests/table.hpp"

#include <algorithm>
#include <cstring>
#include <iomanip>
#include <sstream>
#include <string_view>

#include "reference/softmax.hpp"

namespace test::digests {
namespace {

constexpr std::string_view committed =
#include "digests/table.inc"
    ;

constexpr int name_width = 20;
constexpr int entry_width = 9;

template <class To, class From>
std::vector<To> reinterpreted(const std::vector<From>& from) {
  std::vector<To> to(from.size() * sizeof(From) / sizeof(To));
  std::memcpy(static_cast<void*>(to.data()), from.data(), to.size() * sizeof(To));
  return to;
}

template <class To, class From>
std::vector<To> converted(const std::vector<From>& from) {
  std::vector<To> to(from.size());
  std::ranges::transform(from, to.begin(), [](From value) { return static_cast<To>(value); });
  return to;
}

template <class T, class Wide>
bytes softmax_result(const call& c, const shape& s, const operands& given) {
  const auto all = reference::softmax(converted<Wide>(reinterpreted<T>(given.values)), given.at,
                                      reference::size_of(s.destination()));
  const auto& logs = c.what == action::logsumexp ? all.logsumexp : all.log_softmax;
  return reinterpreted<std::byte>(converted<T>(c.what == action::softmax ? all.softmax : logs));
}

bytes gather_result(const shape& s, const operands& given) {
  auto rows = reference::picked(reinterpreted<float>(given.values),
                                reference::slices(s.source(), 1, given.sources));
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] *= given.weights[i / s.width];
  bytes x = given.old;
  reference::reduce(number::f32, x.data(), reference::slices(s.destination(), 1, given.targets),
                    rows.data(), {});
  return x;
}

bytes assignment_result(std::size_t item, const operands& given) {
  bytes x = given.old;
  for (std::size_t i = 0; i < given.at.positions.size(); ++i) {
    const auto position = given.at.positions[i];
    if (position == reference::left_out) continue;
    std::memcpy(&x[position * item], &given.values[i * item], item);
  }
  return x;
}

}  // namespace

std::string digest_of(std::span<const std::byte> result) {
  std::uint64_t state = result.size();
  for (std::size_t i = 0; i < result.size(); i += sizeof(state)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &result[i], std::min(sizeof(word), result.size() - i));
    state = dice{state ^ word}.bits();
  }
  std::ostringstream text;
  text << std::hex << std::setw(8) << std::setfill('0') << (state >> 32U);
  return text.str();
}

std::string committed_digest(const call& c, const shape& s) {
  const auto row = committed.find('\n' + c.name + ' ');
  if (row == std::string_view::npos) return "missing";
  const auto column = std::ranges::find(shapes, std::string_view{s.name}, &shape::name);
  const auto offset = 1 + name_width + ((column - shapes.begin()) * entry_width);
  return std::string{committed.substr(row + offset + 1, entry_width - 1)};
}

bytes reference_result(const call& c, const shape& s, const operands& given) {
  if (c.what == action::assign) return assignment_result(item_size(c.type), given);
  if (c.what == action::gather) return gather_result(s, given);
  if (c.is_on_groups()) {
    if (c.type == number::bf16) return softmax_result<reference::bfloat16, float>(c, s, given);
    if (c.type == number::f32) return softmax_result<float, float>(c, s, given);
    return softmax_result<double, double>(c, s, given);
  }
  bytes x = given.old;
  reference::reduce(c.type, x.data(), given.at, given.values.data(), c.how);
  return x;
}

std::string reference_table() {
  std::vector<std::ostringstream> rows(calls().size());
  std::ostringstream text;
  text << "// Written by ./dev digests. \"-self\" leaves the old value out.\nR\"(\n"
       << std::setw(name_width) << "";
  for (const auto& s : shapes) {
    text << std::setw(entry_width) << s.name;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const call& c = calls()[i];
      rows[i] << std::setw(entry_width)
              << (is_listed(c, s) ? digest_of(reference_result(c, s, operands_of(c, s))) : "-");
    }
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    text << '\n' << std::left << std::setw(name_width) << calls()[i].name << rows[i].str();
  }
  return text.str() + "\n)\"\n";
}

}  // namespace test::digests
