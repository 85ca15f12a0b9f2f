#include "edge_list.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <fstream>
#include <memory>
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

// A spreadsheet's #N/A or #REF! is a value, not a comment.
std::string_view without_comment(std::string_view line) {
  const std::size_t mark = std::min(line.find_first_of("#%"), line.size());
  const std::string_view field = line.substr(mark, line.find_first_of(",;|\t \"", mark) - mark);
  const bool is_error = field == "#N/A" || field.ends_with('!') || field.ends_with('?');
  return is_error ? line : line.substr(0, mark);
}

// Spreadsheets add empty fields at the end, which are dropped.
std::vector<std::string_view> split(std::string_view line) {
  line = without_comment(line);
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
    if (!field.empty() || separator != ' ') fields.push_back(field);
    begin = end + 1;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

// 12.0 and 1.2e+01 are how floats are saved, but 12.000 may be twelve thousand.
std::optional<std::int64_t> node_number(std::string_view field) {
  if (field.starts_with('+')) field.remove_prefix(1);
  const char* const first = std::to_address(field.begin());
  const char* const last = first + field.size();
  if (double real = -1; field.find_first_of("eE") != std::string_view::npos) {
    const bool read = std::from_chars(first, last, real).ptr == last;
    if (!read || !(real >= 0 && real < 0x1p53) || real != std::floor(real)) return std::nullopt;
    return static_cast<std::int64_t>(real);
  }
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(first, last, number);
  const std::string_view rest{end, last};
  const bool whole = rest.empty() || rest == ".0" || rest == ".00";
  return error == std::errc{} && whole && number >= 0 ? std::optional{number} : std::nullopt;
}

// A heading starts with a word, and is not an edge with one name for a number.
bool is_heading(const std::vector<std::string_view>& fields) {
  const bool starts_with_word = fields[0].find_first_of("+-.0123456789") != 0;
  return starts_with_word && !(fields.size() == 2 && node_number(fields[1]));
}

// The places of the source and the target, if a heading names both.
std::optional<std::array<std::size_t, 2>> named_columns(
    const std::vector<std::string_view>& heading) {
  std::optional<std::size_t> source;
  std::optional<std::size_t> target;
  for (std::size_t i = 0; i < heading.size(); ++i) {
    std::string name{heading[i]};
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (name == "src" || name == "source" || name == "from") source = i;
    if (name == "dst" || name == "target" || name == "to") target = i;
  }
  if (!source || !target) return std::nullopt;
  return std::array{*source, *target};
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
  std::optional<std::array<std::size_t, 2>> columns;
  std::int64_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const auto all = split(line);
    std::vector fields(std::find_if(all.begin(), all.end(), [](auto f) { return !f.empty(); }),
                       all.end());
    if (fields.empty()) continue;
    if (graph.sources.empty() && is_heading(fields)) {
      if (!columns) columns = named_columns(all);
      continue;
    }
    if (columns && all.size() > std::max((*columns)[0], (*columns)[1])) {
      fields = {all[(*columns)[0]], all[(*columns)[1]]};
    }
    const auto refusal = [&](const std::string& cause) {
      return std::runtime_error(
          (std::ostringstream{} << path << ", line " << number << ": " << cause).str());
    };
    if (fields.size() != 2) {
      throw refusal("expected two columns, or a heading that names source and target, but found " +
                    std::to_string(fields.size()) + ": " + line.substr(0, 60));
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
