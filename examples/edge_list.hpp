// Reads a graph from text with two node numbers a line.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace example {

struct edge_list {
  std::int64_t nodes = 0;
  std::vector<std::int64_t> sources;
  std::vector<std::int64_t> targets;
};

// Commas, semicolons, bars, tabs or spaces part the numbers, which may be quoted. Empty lines,
// comments after # or %, and headings before the first edge are passed over; any other line is an
// error that names it. There may be more columns if a heading names two of them source, src or
// from, and target, dst or to. Nodes are renumbered from 0, in order.
edge_list read_edge_list(const std::string& path);

}  // namespace example
