// Reads the Python arguments of one call, and runs it.
#pragma once

#include <forward_list>

#include "group_calls.hpp"
#include "module/module.hpp"

namespace binding {

/// Keeps what it borrows until the call is over. An argument of the wrong type, dtype or device
/// raises at once, even under `report`: in C++ it would not have compiled.
class arguments {
 public:
  arguments(const char* operation, const executor& e) : operation_{operation}, executor_{e} {}

  const tensor& input(nb::handle given);
  const tensor& input(nb::handle given, DLDataType dtype);
  const tensor& destination(nb::handle given);
  /// A tensor of any dtype, or a scalar, which takes `dtype`.
  const tensor& source(nb::handle given, DLDataType dtype);
  /// A tensor of `dtype`, or a scalar.
  const tensor& values(nb::handle given, DLDataType dtype);
  const tensor* mask(nb::handle given) { return &input(given, idx::dlpack_dtype<bool>()); }
  /// An integer tensor or a grouping.
  idx::index_view index(nb::handle given);
  const grouping& prepared(nb::handle given) const;
  idx::keys keys(nb::handle given);
  /// For a result of `dtype`. Each of the three may be absent.
  output output_of(DLDataType dtype, const tensor* out, nb::handle fill, nb::handle count);

  /// An integer, or a sequence of them.
  static idx::dims dims(nb::handle given);
  static number scalar(nb::handle given);
  static bool is_scalar(nb::handle given);

  /// Runs the call without the GIL. Returns its array or count, or else `otherwise`.
  template <class Call>
  nb::object perform(const Call& call, nb::handle otherwise) const {
    outcome result;
    {
      const nb::gil_scoped_release unlocked;
      result = in_space_of(executor_, [&](auto space) { return run(space, executor_, call); });
    }
    return to_python(std::move(result), otherwise);
  }

 private:
  const tensor& converted(nb::handle given, DLDataType dtype);
  [[nodiscard]] idx::index_view as_index(const tensor& t) const;
  idx::key key(nb::handle given);
  [[nodiscard]] nb::object to_python(outcome result, nb::handle otherwise) const;

  const char* operation_;
  const executor& executor_;
  std::forward_list<tensor> held_;
};

}  // namespace binding
