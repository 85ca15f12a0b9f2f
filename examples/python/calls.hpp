// A call as the module hands it to a space: no Python in it, and no C++ element type yet.
//
// module/ holds all that needs nanobind, and spaces/ all that instantiates idx's engines, so that a
// change to either side does not rebuild the other.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <idx/dlpack.hpp>
#include <memory>
#include <optional>
#include <stdexcept>
#include <variant>

namespace binding {

struct cpu {};
struct gpu {};

enum class instructions : std::uint8_t { best, avx2, baseline };

/// An executor, with what C++ keeps in its type as values.
struct executor {
  bool on_gpu = false;
  bool relaxed = false;
  bool waits = true;
  bool drains = true;
  bool unique = false;
  std::optional<idx::bounds> bounds = {};
  std::shared_ptr<idx::status> status = {};
  idx::detail::route route = idx::detail::route::automatic;

  std::shared_ptr<void> pool = {};  // an idx::thread_pool, or null for the shared one
  instructions limit = instructions::best;

  int ordinal = 0;
  std::uintptr_t stream = 0;
};

/// A DLPack tensor, or a scalar that has taken its destination's type.
struct tensor {
  idx::detail::tensor elements;
  DLDataType dtype{};
  DLDevice device{kDLCPU, 0};
  bool read_only = false;
  std::shared_ptr<void> owner;
  std::optional<std::uintptr_t> pending_on;  // the stream that may still be writing a result
};

using number = std::variant<std::int64_t, std::uint64_t, std::complex<double>>;

enum class reduction : std::uint8_t { sum, prod, mean, amax, amin };
inline constexpr std::array reduction_names{"sum", "prod", "mean", "amax", "amin"};

/// The module lacks a reduction for these element types.
struct not_built : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Each operation's own arguments, named as in idx's headers.
namespace op {

struct at_keys {
  idx::keys keys;
};
struct along_dim {
  std::int64_t dim;
  idx::index_view index;
};
struct along_optional_dim {
  idx::index_view index;
  std::optional<std::int64_t> dim;
};
struct at_positions {
  idx::index_view index;
};
struct under_mask {
  const tensor* mask;
};

struct index : at_keys {};
struct index_select : along_dim {};
struct gather : along_dim {};
struct take : at_positions {};
struct take_along_dim : along_optional_dim {};
struct masked_select : under_mask {};
struct copy {};
struct flip {
  idx::dims reversed;
};
struct roll {
  idx::dims shifts;
  idx::dims along;
};
struct repeat_interleave {
  std::variant<std::int64_t, idx::index_view> repeats;
  std::optional<std::int64_t> dim;
};

struct index_put : at_keys {};
struct index_copy : along_dim {};  // or index_reduce
struct index_fill : along_dim {};
struct scatter : along_dim {};  // or scatter_reduce
struct put : at_positions {};
struct put_along_dim : along_optional_dim {};
struct masked_fill : under_mask {};
struct masked_scatter : under_mask {};

struct index_add : along_dim {
  std::optional<number> alpha;
};
struct scatter_add : along_dim {};

struct nonzero {
  bool int32;
  std::optional<std::int64_t> size;  // makes it nonzero_static
};
struct count_nonzero {
  std::optional<idx::dims> over;
};

}  // namespace op

/// Where a result goes and how it is padded. Each may be null; with `out`, it is the `_into` twin.
struct output {
  const tensor* out = nullptr;
  const tensor* fill = nullptr;
  const tensor* count = nullptr;
};

struct read_call {
  using operation =
      std::variant<op::index, op::index_select, op::gather, op::take, op::take_along_dim,
                   op::masked_select, op::copy, op::flip, op::roll, op::repeat_interleave>;
  const tensor& x;
  operation what;
  output to;
};

struct positions_call {
  idx::index_view repeats;
  output to;
};

struct find_call {
  const tensor& x;
  std::variant<op::nonzero, op::count_nonzero> what;
  output to;
};

struct write_call {
  using operation = std::variant<op::index_put, op::index_copy, op::index_fill, op::scatter,
                                 op::put, op::put_along_dim, op::masked_fill, op::masked_scatter>;
  const tensor& x;
  operation what;
  const tensor& source;
  std::optional<reduction> reduce;
  bool include_self;
};

struct add_call {
  const tensor& x;
  std::variant<op::index_add, op::scatter_add> what;
  const tensor& source;
};

struct bincount_call {
  idx::index_view values;
  const tensor* weights;
  std::int64_t minlength;
  output to;
};

struct call_deleter {
  template <class Managed>
  void operator()(Managed* managed) const {
    if (managed->deleter != nullptr) managed->deleter(managed);
  }
};
using new_array = std::unique_ptr<DLManagedTensorVersioned, call_deleter>;

/// Nothing, a count, or a new array.
using outcome = std::variant<std::monostate, std::int64_t, new_array>;

// Each file of spaces/ is compiled once for each space, and defines that space's half of these.
outcome run(cpu, const executor& settings, const read_call& call);
outcome run(gpu, const executor& settings, const read_call& call);
outcome run(cpu, const executor& settings, const positions_call& call);
outcome run(gpu, const executor& settings, const positions_call& call);
outcome run(cpu, const executor& settings, const find_call& call);
outcome run(gpu, const executor& settings, const find_call& call);
outcome run(cpu, const executor& settings, const write_call& call);
outcome run(gpu, const executor& settings, const write_call& call);
outcome run(cpu, const executor& settings, const add_call& call);
outcome run(gpu, const executor& settings, const add_call& call);
outcome run(cpu, const executor& settings, const bincount_call& call);
outcome run(gpu, const executor& settings, const bincount_call& call);
void release_cache(cpu, const executor& settings);
void release_cache(gpu, const executor& settings);

std::shared_ptr<void> make_pool(std::size_t threads);
int current_gpu();
/// Makes the stream `later` wait for the work that `earlier` holds now.
void order_streams(int ordinal, std::uintptr_t earlier, std::uintptr_t later);

/// Calls `f(std::type_identity<T>{})` for the first `T` that `dtype` names, or returns false.
template <class... Types, class F>
bool visit_among(DLDataType dtype, F&& f) {
  return ((idx::detail::dlpack::same(dtype, idx::dlpack_dtype<Types>()) &&
           (f(std::type_identity<Types>{}), true)) ||
          ...);
}

}  // namespace binding
