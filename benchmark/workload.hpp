// One benchmark case, as cases.py describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace bench {

struct operand {
  std::string dtype;
  std::int64_t element_bytes = 0;
  std::string law;
  double parameter = 0;
  std::int64_t storage_size = 0;  // in elements, as are the offset and the strides
  std::int64_t offset = 0;
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> strides;
  std::byte* storage = nullptr;
};

struct workload {
  std::string name;
  std::string operation;
  std::string reduction;
  bool relaxed = false;
  std::int64_t dim = 0;
  double moved_bytes = 0;
  std::map<std::string, operand> operands;  // by role
};

std::vector<workload> read_workloads(const std::string& path);

}  // namespace bench
