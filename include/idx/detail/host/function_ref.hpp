// A borrowed callable, which lets a driver be compiled once for all that it calls.
#pragma once

#include <cstddef>
#include <type_traits>

#include "../config.hpp"

namespace idx::detail::host {

template <class... Arguments>
class function_ref {
 public:
  function_ref() = default;

  template <class F>
    requires(!std::is_same_v<std::remove_cvref_t<F>, function_ref>)
  function_ref(F&& f)  // NOLINT(bugprone-forwarding-reference-overload)
      : callable_{const_cast<void*>(static_cast<const void*>(&f))},
        invoke_{invoke<std::remove_reference_t<F>>} {}

  void operator()(Arguments... arguments) const { invoke_(callable_, arguments...); }

 private:
  template <class F>
  [[IDX_OUT_OF_LINE]] static void invoke(void* callable, Arguments... arguments) {
    (*static_cast<F*>(callable))(arguments...);
  }

  void* callable_ = nullptr;
  void (*invoke_)(void*, Arguments...) = nullptr;
};

using task_ref = function_ref<std::size_t>;

}  // namespace idx::detail::host
