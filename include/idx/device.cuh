// The CUDA space. Compile with nvcc, for sm_75 or later.
#pragma once

#ifndef __CUDACC__
#error "idx: <idx/device.cuh> needs a CUDA compiler; for the host alone, include <idx/idx.hpp>"
#endif

#include "detail/cuda/assign.cuh"
#include "detail/cuda/copy.cuh"
#include "detail/cuda/count_rows.cuh"
#include "detail/cuda/emit.cuh"
#include "detail/cuda/gather.cuh"
#include "detail/cuda/groups.cuh"
#include "detail/cuda/mark.cuh"
#include "detail/cuda/pad.cuh"
#include "detail/cuda/plain_copy.cuh"
#include "detail/cuda/reduce.cuh"
#include "detail/cuda/repeats.cuh"
#include "detail/cuda/roll.cuh"
#include "detail/cuda/softmax.cuh"
#include "detail/cuda/totals.cuh"
#include "idx.hpp"

namespace idx {

/// Memory that is handed out and taken back in the order of a stream.
template <class R>
concept stream_ordered_resource = requires(R& r, void* block, std::size_t n, cudaStream_t stream) {
  { r.allocate_async(n, n, stream) } -> std::convertible_to<void*>;
  r.deallocate_async(block, n, n, stream);
};

/// Runs calls on a CUDA stream. With `Waits`, a call returns when its work is done.
template <class Mode, bool Waits>
class basic_device
    : public detail::executor_base<basic_device<Mode, Waits>, detail::gpu::device_settings> {
  using options = detail::gpu::device_settings;
  using base = detail::executor_base<basic_device, options>;

 public:
  using space = basic_device<idx::mode::deterministic, true>;
  using mode = Mode;
  using context = detail::gpu::context;
  static constexpr bool is_host = false;
  static constexpr bool waits = Waits;

  /// The default stream of whichever device is current at each call.
  basic_device()
    requires(Waits)
      : base{options{}} {}

  /// A stream of the current device.
  explicit basic_device(cudaStream_t stream)
    requires(Waits)
      : basic_device{-1, stream} {}

  basic_device(int ordinal, cudaStream_t stream)
    requires(Waits)
      : base{options{{}, ordinal, stream}} {}

  explicit basic_device(const options& given) : base{given} {}

  [[nodiscard]] cudaStream_t stream() const { return this->settings().stream; }

  /// Allows any order of contributions.
  [[nodiscard]] auto relaxed() const {
    return basic_device<idx::mode::relaxed, Waits>{this->settings()};
  }

  /// Like Thrust's `par_nosync`: a call waits only until it knows its errors and its result's size,
  /// and leaves the rest in the stream. Arguments must stay valid until the stream gets there.
  [[nodiscard]] basic_device nosync() const {
    return this->with([](options& s) { s.drains = false; });
  }

  /// As `report`, and calls never wait, so a graph can capture them. Arguments must stay valid
  /// until the stream has reached the call's end.
  [[nodiscard]] auto async(idx::status& status) const {
    options changed = this->report(status).settings();
    changed.waits = false;
    return basic_device<Mode, false>{changed};
  }

  /// Results and scratch come from `resource`, which must outlive them.
  template <stream_ordered_resource Resource>
  [[nodiscard]] basic_device memory(Resource& resource) const {
    const detail::gpu::resource_ref erased{
        std::addressof(resource),
        [](void* self, std::size_t bytes, std::size_t alignment, cudaStream_t order) -> void* {
          return static_cast<Resource*>(self)->allocate_async(bytes, alignment, order);
        },
        [](void* self, void* block, std::size_t bytes, std::size_t alignment, cudaStream_t order) {
          static_cast<Resource*>(self)->deallocate_async(block, bytes, alignment, order);
        }};
    return this->with([&](options& s) { s.resource = erased; });
  }

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes, std::size_t alignment) const {
    return context{"array", this->settings()}.allocate(static_cast<std::int64_t>(bytes),
                                                       static_cast<std::int64_t>(alignment));
  }
};

using device = basic_device<mode::deterministic, true>;

/// A row-major copy of a host tensor on the device. Under `async` it must be row-major already.
template <class Mode, bool Waits, tensor_like X>
array<element_t<const X>, device> to_device(const basic_device<Mode, Waits>& e, const X& x) {
  using T = element_t<const X>;
  static_assert(!detail::is_device_array<X>,
                "idx: the array is on the device already; use idx::copy");
  return detail::produce<T>(e, "to_device", [&](auto& c) {
    const detail::tensor given = detail::erase(x);
    const detail::tensor out = c.result(given.shape);
    const std::int64_t bytes = given.size() * given.item;
    if (detail::is_row_major(given)) return c.transfer(out.data, given.data, bytes);
    if (!Waits) detail::fail<value_error>(c.operation, "under async the tensor must be row-major");
    const auto packed = copy(host{}, x);
    c.transfer(out.data, packed.data(), bytes);
    c.finish();
  });
}

/// A row-major copy of a device tensor on the host.
template <class Mode, bool Waits, tensor_like X>
array<element_t<const X>, host> to_host(const basic_device<Mode, Waits>& e, const X& x) {
  static_assert(Waits, "idx: to_host has to wait, so it does not take an async executor");
  return detail::run(e, "to_host", [&](auto& c) {
    const detail::tensor given = c.input(x);
    array<element_t<const X>, host> result{given.shape};
    c.transfer(result.data(), detail::is_row_major(given) ? given.data : c.packed(given).data,
               given.size() * given.item);
    c.finish();
    return result;
  });
}

/// Waits for all work on the executor's device, and gives its unused cached memory back to CUDA.
template <class Mode, bool Waits>
void release_cache(const basic_device<Mode, Waits>& e) {
  const detail::gpu::context c{"release_cache", e.settings()};
  c.device().memory.release();
}

/// The most scratch, in bytes, that an indexed read or write takes on the device, whatever the
/// width of its rows. `indices` counts the places that it reads or writes, a row as one. Copies of
/// inputs, mask keys and sizes past 2^31 come on top (see docs/gpu-speed.md).
constexpr std::int64_t scratch_bound(std::int64_t indices, std::int64_t element_size) {
  return detail::gpu::tuning::scratch_limit(indices) + (element_size > 4 ? 12 * indices : 0);
}

}  // namespace idx
