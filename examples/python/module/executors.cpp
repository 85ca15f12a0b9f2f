// Executors, their modifiers, and the status that they report to.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include "module/module.hpp"

namespace binding {
namespace {

using namespace nb::literals;
using idx::detail::route;

template <class Value>
executor changed(executor e, Value executor::* setting, std::type_identity_t<Value> value) {
  e.*setting = std::move(value);
  return e;
}

void define_choices(nb::module_& m) {
  nb::enum_<idx::bounds>(m, "bounds", "How an index outside its axis is treated.")
      .value("strict", idx::bounds::strict)
      .value("from_end", idx::bounds::from_end)
      .value("pad", idx::bounds::pad)
      .value("skip", idx::bounds::skip)
      .value("clamp", idx::bounds::clamp)
      .value("wrap", idx::bounds::wrap)
      .value("unchecked", idx::bounds::unchecked);
  nb::enum_<instructions>(m, "isa", "The widest vector code that the host may use.")
      .value("best", instructions::best)
      .value("avx2", instructions::avx2)
      .value("baseline", instructions::baseline);
  nb::enum_<route>(m, "route", "A strategy of the scatter engine.")
      .value("automatic", route::automatic)
      .value("grouped", route::grouped)
      .value("owned", route::owned)
      .value("atomic", route::atomic);
}

void define_modifiers(nb::class_<executor> type) {
  using status = std::shared_ptr<idx::status>;
  type.def("relaxed", [](const executor& e) { return changed(e, &executor::relaxed, true); })
      .def("unique", [](const executor& e) { return changed(e, &executor::unique, true); })
      .def("bounds",
           [](const executor& e, idx::bounds rule) { return changed(e, &executor::bounds, rule); })
      .def("report",
           [](const executor& e, const status& s) { return changed(e, &executor::status, s); })
      .def("async_",
           [](const executor& e, const status& s) {
             if (!e.on_gpu) throw idx::value_error{"async_: a host executor always waits"};
             return changed(changed(e, &executor::status, s), &executor::waits, false);
           })
      .def("nosync",
           [](const executor& e) {
             if (!e.on_gpu) throw idx::value_error{"nosync: a host executor always waits"};
             return changed(e, &executor::drains, false);
           })
      .def("limited",
           [](const executor& e, instructions isa) { return changed(e, &executor::limit, isa); })
      .def("forced",
           [](const executor& e, route taken) { return changed(e, &executor::route, taken); });
}

}  // namespace

void define_executors(nb::module_& m) {
  define_choices(m);
  nb::class_<idx::status>(m, "status", "Keeps the first error of report and async_ calls.")
      .def(nb::init<>())
      .def("ok", &idx::status::ok)
      .def("message", &idx::status::message)
      .def("rethrow", &idx::status::rethrow)
      .def("clear", &idx::status::clear);
  define_modifiers({m, "executor", "Where and how calls run. Each modifier returns a copy."});

  if constexpr (has_host) {
    m.def(
        "host",
        [](std::optional<std::size_t> threads) {
          return executor{.pool = threads ? make_pool(*threads) : nullptr};
        },
        "threads"_a = nb::none(), "An executor on the shared pool, or on a pool of its own.");
  }
  if constexpr (has_cuda) {
    m.def(
        "device",
        [](std::uintptr_t stream, std::optional<int> ordinal) {
          return executor{
              .on_gpu = true, .ordinal = ordinal ? *ordinal : current_gpu(), .stream = stream};
        },
        "stream"_a = 0, "ordinal"_a = nb::none(),
        "An executor on the CUDA stream with this handle, by default of the current GPU.");
  }
  m.def("release_cache",
        [](const executor& e) { in_space_of(e, [&](auto space) { release_cache(space, e); }); });
}

}  // namespace binding
