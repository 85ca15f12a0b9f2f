#pragma once

#include <array>
#include <vector>

struct sums {
  std::array<float, 4> narrow{};  // by the extern policy
  std::array<double, 4> wide{};   // by engines that every unit compiles for itself
  const void* pool = nullptr;     // of which a program has one

  bool operator==(const sums&) const = default;
};

sums baseline_unit(const std::vector<int>& index, const std::vector<float>& values);
sums native_unit(const std::vector<int>& index, const std::vector<float>& values);
sums nvcc_unit(const std::vector<int>& index, const std::vector<float>& values);

// The narrow sums by the extern device policy, or none where there is no GPU.
std::vector<float> gpu_unit(const std::vector<int>& index, const std::vector<float>& values);
