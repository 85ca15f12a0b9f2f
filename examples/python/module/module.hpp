// What the files of the Python-facing half share.
#pragma once

#include <nanobind/nanobind.h>

#include "calls.hpp"

namespace binding {

namespace nb = nanobind;

inline constexpr bool has_host = BINDING_HAS_HOST;
inline constexpr bool has_cuda = BINDING_HAS_CUDA;

void define_executors(nb::module_& m);
void define_tensors(nb::module_& m);
void define_operations(nb::module_& m);
void define_groups(nb::module_& m);

/// A keyword that is None by default.
inline auto absent(const char* name) { return nb::arg(name) = nb::none(); }

/// DLPack calls the default stream 1, which CUDA accepts too, and forbids 0.
inline std::uintptr_t dlpack_stream(std::uintptr_t stream) { return stream == 0 ? 1 : stream; }

/// Takes any DLPack tensor. With a CUDA executor, that stream waits for the producer's work.
tensor borrow(const char* operation, nb::handle producer, const executor* user);

/// Takes a call's result.
tensor adopt(new_array made, const executor& maker);

/// Calls `f(cpu{})` or `f(gpu{})`. Only a space that was built has executors.
template <class F>
auto in_space_of([[maybe_unused]] const executor& e, const F& f) {
  if constexpr (has_host && has_cuda) {
    return e.on_gpu ? f(gpu{}) : f(cpu{});
  } else {
    return f(std::conditional_t<has_cuda, gpu, cpu>{});
  }
}

/// Calls `f(std::type_identity<T>{})` for the element type, or returns false if idx has none.
template <class F>
bool visit_dtype(DLDataType dtype, F&& f) {
  return visit_among<float, std::int64_t, bool, idx::bfloat16, idx::half, double, std::int32_t,
                     std::int16_t, std::int8_t, std::uint64_t, std::uint32_t, std::uint16_t,
                     std::uint8_t, std::complex<float>, std::complex<double>>(dtype, f);
}

}  // namespace binding
