// What the host and CUDA executors share: the modifiers that do not depend on the space.
#pragma once

#include <optional>

#include "policy.hpp"
#include "status.hpp"

namespace idx {

/// How an index is treated that lies outside its axis of `n` elements.
enum class bounds : std::uint8_t {
  strict,    ///< [0, n) is valid, anything else an error
  from_end,  ///< [-n, n) is valid, anything else an error
  pad,       ///< as `strict`, but -1 is left out
  skip,      ///< anything outside [0, n) is left out
  clamp,     ///< moved to the nearer end
  wrap,      ///< taken modulo n
  unchecked  ///< the caller promises [0, n)
};

namespace detail {

// The scatter strategies, which tests force one by one.
enum class route : uint8_t { automatic, grouped, owned, atomic };

struct settings {
  std::optional<idx::bounds> bounds;
  bool unique = false;
  idx::status* status = nullptr;
  route forced = route::automatic;
  route* taken = nullptr;

  // Whether to take a route that is valid here.
  [[nodiscard]] bool choose(route candidate, bool fastest) const {
    const bool chosen = forced == route::automatic ? fastest : forced == candidate;
    if (taken != nullptr) *taken = chosen ? candidate : route::grouped;
    return chosen;
  }
};

template <class Executor, class Settings>
class executor_base {
 public:
  /// Sets how an index outside its axis is treated.
  [[nodiscard]] Executor bounds(idx::bounds rule) const {
    return with([&](Settings& s) { s.bounds = rule; });
  }

  /// Promises that no destination repeats. If one does, only its value is unspecified.
  [[nodiscard]] Executor unique() const {
    return with([](Settings& s) { s.unique = true; });
  }

  /// Errors land in `status` and nothing is thrown; a failed call returns an empty array or 0.
  [[nodiscard]] Executor report(idx::status& status) const {
    return with([&](Settings& s) { s.status = &status; });
  }

  [[nodiscard]] const Settings& settings() const { return settings_; }

  template <class Change>
  [[nodiscard]] Executor with(Change change) const {
    Settings changed = settings_;
    change(changed);
    return Executor{changed};
  }

 private:
  friend Executor;
  explicit executor_base(const Settings& settings) : settings_{settings} {}
  Settings settings_;
};

template <class Executor>
Executor forced(const Executor& executor, route strategy, route* taken = nullptr) {
  return executor.with([&](settings& s) {
    s.forced = strategy;
    s.taken = taken;
  });
}

}  // namespace detail

template <class E>
concept executor = requires(const E& e) {
  typename E::space;
  typename E::mode;
  { e.settings() } -> std::convertible_to<const detail::settings&>;
};

template <class E, class Space>
concept executor_of = executor<E> && std::same_as<typename E::space, Space>;

}  // namespace idx
