// What the harness needs from the host or the GPU. host.cpp and cuda.cu each implement it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "workload.hpp"

namespace bench {

using call = std::function<void()>;

class space {
 public:
  virtual ~space() = default;

  virtual std::string description() const = 0;
  virtual std::size_t total_memory() const = 0;
  // The memory lives as long as the space, and is aligned to 64 bytes or more.
  virtual std::byte* reserve(std::size_t bytes) = 0;
  virtual void fill(const operand& tensor, std::uint64_t seed) = 0;
  // The space's own plain copy, against which bandwidth is judged.
  virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes) = 0;

  // A call may return before its work is done; `wait` finishes it and throws its error.
  virtual call bind(const workload& work) = 0;
  // The loop that a user would write instead, or an empty call.
  virtual call bind_plain_loop(const workload& /*work*/) { return {}; }
  virtual void wait() = 0;
  virtual std::size_t peak_scratch(const workload& work) = 0;
};

std::unique_ptr<space> make_space();

// The bookkeeping of a counting memory resource.
class usage {
 public:
  void add(std::size_t bytes) { peak_ = std::max(peak_, held_ += bytes); }
  void remove(std::size_t bytes) { held_ -= bytes; }
  std::size_t peak() const { return peak_; }

 private:
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace bench
