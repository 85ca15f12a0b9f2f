// nonzero and count_nonzero.
#include "spaces/space.hpp"

namespace binding {
namespace {

template <class E, class T>
struct finder {
  const E& e;
  operand<const T> x;
  const output& to;

  outcome operator()(const op::nonzero& a) const {
    return a.int32 ? coordinates<std::int32_t>(a.size) : coordinates<std::int64_t>(a.size);
  }

  outcome operator()(const op::count_nonzero& a) const {
    if (to.out != nullptr) {
      const operand<std::int64_t> out{*to.out};
      return a.over ? outcome_of([&] { idx::count_nonzero_into(e, out, x, *a.over); })
                    : outcome_of([&] { idx::count_nonzero_into(e, out, x); });
    }
    if (a.over) return outcome_of([&] { return idx::count_nonzero(e, x, *a.over); });
    if constexpr (E::waits) return idx::count_nonzero(e, x);
    refuse_async("count_nonzero");
  }

  template <class Index>
  outcome coordinates(std::optional<std::int64_t> size) const {
    const auto options = options_of<Index>(to);
    if (to.out != nullptr) {
      const operand<Index> out{*to.out};
      return outcome_of([&] { return idx::nonzero_into(e, out, x, options); });
    }
    if (size) return outcome_of([&] { return idx::nonzero_static<Index>(e, x, *size, options); });
    if constexpr (E::waits) return outcome_of([&] { return idx::nonzero<Index>(e, x); });
    refuse_async("nonzero");
  }
};

// Types whose zeros have the same bits share one instantiation.
DLDataType with_same_zeros(DLDataType dtype) {
  if (dtype.code == kDLInt || dtype.code == kDLBool) dtype.code = kDLUInt;
  if (dtype.code == kDLBfloat) dtype.code = kDLFloat;
  return dtype;
}

}  // namespace

outcome run(here space, const executor& settings, const find_call& call) {
  return with_executor(space, settings, [&]<class E>(const E& e) {
    outcome result;
    visit_among<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, idx::half, float, double,
                std::complex<float>, std::complex<double>>(
        with_same_zeros(call.x.dtype), [&]<class T>(std::type_identity<T>) {
          result = std::visit(finder<E, T>{e, operand<const T>{call.x}, call.to}, call.what);
        });
    return result;
  });
}

}  // namespace binding
