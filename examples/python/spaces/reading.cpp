// The operations that move elements into a result. Only the elements' size matters to them.
#include "spaces/space.hpp"

namespace binding {
namespace {

template <class E, class T>
class reader {
 public:
  reader(const E& executor, const read_call& call) : e{executor}, x{call.x}, to{call.to, call.x} {}

  outcome operator()(const op::index& a) const {
    return to.either([&] { return idx::index(e, x, a.keys, to.filling); },
                     [&] { return idx::index_into(e, to.out, x, a.keys, to.options); });
  }

  outcome operator()(const op::index_select& a) const {
    return to.either([&] { return idx::index_select(e, x, a.dim, a.index, to.filling); },
                     [&] { idx::index_select_into(e, to.out, x, a.dim, a.index, to.filling); });
  }

  outcome operator()(const op::gather& a) const {
    return to.either([&] { return idx::gather(e, x, a.dim, a.index, to.filling); },
                     [&] { idx::gather_into(e, to.out, x, a.dim, a.index, to.filling); });
  }

  outcome operator()(const op::take& a) const {
    return to.either([&] { return idx::take(e, x, a.index, to.filling); },
                     [&] { idx::take_into(e, to.out, x, a.index, to.filling); });
  }

  outcome operator()(const op::take_along_dim& a) const {
    return to.either([&] { return idx::take_along_dim(e, x, a.index, a.dim, to.filling); },
                     [&] { idx::take_along_dim_into(e, to.out, x, a.index, a.dim, to.filling); });
  }

  outcome operator()(const op::copy& /*a*/) const {
    return to.either([&] { return idx::copy(e, x); }, [&] { idx::copy_into(e, to.out, x); });
  }

  outcome operator()(const op::flip& a) const {
    return to.either([&] { return idx::flip(e, x, a.reversed); },
                     [&] { idx::flip_into(e, to.out, x, a.reversed); });
  }

  outcome operator()(const op::roll& a) const {
    return to.either([&] { return idx::roll(e, x, a.shifts, a.along); },
                     [&] { idx::roll_into(e, to.out, x, a.shifts, a.along); });
  }

  outcome operator()(const op::masked_select& a) const {
    const operand<const bool> mask{*a.mask};
    if (to.has_out)
      return outcome_of([&] { return idx::masked_select_into(e, to.out, x, mask, to.options); });
    if constexpr (E::waits) return outcome_of([&] { return idx::masked_select(e, x, mask); });
    refuse_async("masked_select");
  }

  outcome operator()(const op::repeat_interleave& a) const {
    return std::visit([&](const auto& repeats) { return this->repeat(repeats, a.dim); }, a.repeats);
  }

 private:
  template <class Repeats>
  outcome repeat(const Repeats& repeats, std::optional<std::int64_t> dim) const {
    if (to.has_out) {
      return outcome_of(
          [&] { return idx::repeat_interleave_into(e, to.out, x, repeats, dim, to.options); });
    }
    if constexpr (E::waits || std::integral<Repeats>) {
      return outcome_of([&] { return idx::repeat_interleave(e, x, repeats, dim); });
    }
    refuse_async("repeat_interleave");
  }

  const E& e;
  operand<const T> x;
  result_place<T> to;
};

template <class T>
outcome read_as(const executor& settings, const read_call& call) {
  return with_executor(here{}, settings, [&]<class E>(const E& e) {
    return std::visit(reader<E, T>{e, call}, call.what);
  });
}

outcome read_by_size(const executor& settings, const read_call& call) {
  switch (call.x.elements.item) {
    case 1:
      return read_as<std::uint8_t>(settings, call);
    case 2:
      return read_as<std::uint16_t>(settings, call);
    case 4:
      return read_as<std::uint32_t>(settings, call);
    case 8:
      return read_as<std::uint64_t>(settings, call);
    default:
      return read_as<std::complex<double>>(settings, call);
  }
}

}  // namespace

outcome run(here /*space*/, const executor& settings, const read_call& call) {
  outcome result = read_by_size(settings, call);
  if (auto* made = std::get_if<new_array>(&result)) (*made)->dl_tensor.dtype = call.x.dtype;
  return result;
}

outcome run(here space, const executor& settings, const positions_call& call) {
  return with_executor(space, settings, [&]<class E>(const E& e) {
    if (call.to.out != nullptr) {
      const operand<std::int64_t> out{*call.to.out};
      const idx::count_options options{options_of<std::int64_t>(call.to).count};
      return outcome_of([&] { return idx::repeat_interleave_into(e, out, call.repeats, options); });
    }
    if constexpr (E::waits)
      return outcome_of([&] { return idx::repeat_interleave(e, call.repeats); });
    refuse_async("repeat_interleave");
  });
}

}  // namespace binding
