#include "workload.hpp"

#include <fstream>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

operand read_operand(std::istream& in) {
  operand t;
  std::size_t rank = 0;
  in >> t.dtype >> t.element_bytes >> t.law >> t.parameter >> t.storage_size >> t.offset >> rank;
  t.extents.resize(rank);
  t.strides.resize(rank);
  for (std::int64_t& extent : t.extents) in >> extent;
  for (std::int64_t& stride : t.strides) in >> stride;
  return t;
}

workload read_workload(const std::string& line) {
  std::istringstream in(line);
  workload w;
  in >> w.name >> w.operation >> w.reduction >> w.relaxed >> w.dim >> w.moved_bytes;
  for (std::string role; !in.eof() && in >> role;) w.operands[role] = read_operand(in);
  if (!in) throw std::runtime_error("not a line from cases.py: " + line);
  return w;
}

}  // namespace

std::vector<workload> read_workloads(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  std::vector<workload> workloads;
  for (std::string line; std::getline(file, line);) workloads.push_back(read_workload(line));
  return workloads;
}

}  // namespace bench
