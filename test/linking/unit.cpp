// Compiled several times over, each time with other flags and another name for UNIT.
#include "policies.hpp"
#include "units.hpp"

sums UNIT(const std::vector<int>& index, const std::vector<float>& values) {
  sums result;
  idx::index_add(idx::host{}, result.narrow, 0, index, values, {.alpha = 0.1F});
  idx::index_add(idx::host{}, result.wide, 0, index, values, {.alpha = 0.1});
  result.pool = &idx::detail::host::shared_pool();
  return result;
}
