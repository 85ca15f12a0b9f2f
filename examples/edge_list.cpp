#include "edge_list.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace example {
namespace {

std::string_view trimmed(std::string_view field) {
  constexpr std::string_view padding = " \t\"'";
  field.remove_prefix(std::min(field.find_first_not_of(padding), field.size()));
  return field.substr(0, field.find_last_not_of(padding) + 1);
}

// Spreadsheets add empty fields at either end, which are dropped.
std::vector<std::string_view> split(std::string_view line) {
  line = line.substr(0, line.find_first_of("#%"));
  char separator = ' ';
  for (const char stronger : {',', '|', ';', '\t'}) {
    if (trimmed(line).find(stronger) != std::string_view::npos) separator = stronger;
  }
  std::vector<std::string_view> fields;
  bool quoted = false;
  for (std::size_t begin = 0, end = 0; end <= line.size(); ++end) {
    if (end < line.size() && line[end] == '"') quoted = !quoted;
    if (end < line.size() && (line[end] != separator || quoted)) continue;
    const std::string_view field = trimmed(line.substr(begin, end - begin));
    if (!field.empty() || (!fields.empty() && separator != ' ')) fields.push_back(field);
    begin = end + 1;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

// 12.0 is how a column of floats is saved, but 12.000 may be twelve thousand.
std::optional<std::int64_t> node_number(std::string_view field) {
  if (field.starts_with('+')) field.remove_prefix(1);
  std::int64_t number = 0;
  const char* const last = field.data() + field.size();
  const auto [end, error] = std::from_chars(field.data(), last, number);
  const std::string_view rest{end, last};
  const bool whole = rest.empty() || rest == ".0" || rest == ".00";
  return error == std::errc{} && whole && number >= 0 ? std::optional{number} : std::nullopt;
}

// A heading starts with a word, and is not an edge with one name for a number.
bool is_heading(const std::vector<std::string_view>& fields) {
  const bool starts_with_word = fields[0].find_first_of("+-.0123456789") != 0;
  return starts_with_word && !(fields.size() == 2 && node_number(fields[1]));
}

std::string read_text(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  std::string text = (std::ostringstream{} << file.rdbuf()).str();
  if (text.find('\0') != std::string::npos) {
    throw std::runtime_error(path + " is not plain text; unpack it, or save it as UTF-8 CSV");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  std::erase(text, '\r');
  return text;
}

void renumber(edge_list& graph) {
  std::vector<std::int64_t> names = graph.sources;
  names.insert(names.end(), graph.targets.begin(), graph.targets.end());
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  for (auto* ends : {&graph.sources, &graph.targets}) {
    for (auto& node : *ends)
      node = std::lower_bound(names.begin(), names.end(), node) - names.begin();
  }
  graph.nodes = std::ssize(names);
}

}  // namespace

edge_list read_edge_list(const std::string& path) {
  edge_list graph;
  std::istringstream lines{read_text(path)};
  std::int64_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const auto fields = split(line);
    if (fields.empty() || (graph.sources.empty() && is_heading(fields))) continue;
    const auto refusal = [&](const std::string& cause) {
      return std::runtime_error(path + ", line " + std::to_string(number) + ": " + cause);
    };
    if (fields.size() != 2) {
      throw refusal("expected a source and a target, not " + std::to_string(fields.size()) +
                    " columns: " + line.substr(0, 60));
    }
    const auto source = node_number(fields[0]);
    const auto target = node_number(fields[1]);
    if (!source || !target) {
      throw refusal("'" + std::string{fields[source ? 1 : 0].substr(0, 60)} +
                    "' is not a node number, which is a whole number from 0 in plain digits");
    }
    graph.sources.push_back(*source);
    graph.targets.push_back(*target);
  }
  if (graph.sources.empty()) throw std::runtime_error(path + " has no line of two node numbers");
  renumber(graph);
  return graph;
}

}  // namespace example
