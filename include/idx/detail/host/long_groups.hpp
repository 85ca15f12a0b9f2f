// The groups of more than one run, whose runs' results wait in scratch.
#pragma once

#include <memory>

#include "../rules.hpp"
#include "context.hpp"

namespace idx::detail::host {

struct group {
  int64_t slot;
  range entries;
};

struct long_group : group {
  int64_t first_run;  // among the runs of all long groups

  [[nodiscard]] int64_t runs() const { return divide_up(entries.size(), run_length); }
};

// Long groups begin more than a run apart, so each has a window of entries to itself.
class long_groups {
 public:
  long_groups() = default;

  // `room` is `bytes_for(entries)` long.
  long_groups(byte* room, int64_t entries)
      : by_window_{reinterpret_cast<long_group*>(room)}, windows_{entries / run_length} {
    std::uninitialized_value_construct_n(by_window_, windows_);
  }

  static int64_t bytes_for(int64_t entries) { return entries / run_length * size_of<long_group>; }

  // Threads may note different groups at once.
  void note_if_long(const group& g) const {
    if (g.entries.size() > run_length) by_window_[g.entries.begin / run_length] = {g, 0};
  }

  void number_runs() {
    for (long_group* g = by_window_; g < by_window_ + windows_; ++g) {
      g->first_run = runs_;
      runs_ += g->runs();
      longest_ = greater(longest_, g->entries.size());
    }
  }

  [[nodiscard]] int64_t runs() const { return runs_; }
  [[nodiscard]] int64_t longest() const { return longest_; }
  [[nodiscard]] int64_t windows() const { return windows_; }
  [[nodiscard]] const long_group& in_window(int64_t window) const { return by_window_[window]; }

 private:
  long_group* by_window_ = nullptr;
  int64_t windows_ = 0;
  int64_t runs_ = 0;
  int64_t longest_ = 0;
};

}  // namespace idx::detail::host
