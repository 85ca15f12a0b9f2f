// Tensors in and out through DLPack's Python protocol.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "module/module.hpp"

namespace binding {
namespace {

using namespace nb::literals;
namespace dlpack = idx::detail::dlpack;

template <class Managed>
struct capsule_names {
  static constexpr bool versioned = std::same_as<Managed, DLManagedTensorVersioned>;
  static constexpr const char* fresh = versioned ? "dltensor_versioned" : "dltensor";
  static constexpr const char* used = versioned ? "used_dltensor_versioned" : "used_dltensor";
};

template <class Managed>
tensor take_over(const char* operation, Managed* managed) {
  std::shared_ptr<Managed> owner{managed, call_deleter{}};
  const idx::dlpack_tensor given{*managed};
  if (!visit_dtype(given->dtype, [](auto /*type*/) {})) {
    idx::detail::fail<idx::value_error>(operation, "idx has no element type for ",
                                        idx::dlpack_name(given->dtype));
  }
  tensor t{dlpack::elements_of(operation, given),
           given->dtype,
           given->device,
           given.read_only(),
           std::move(owner),
           std::nullopt};
  return t;
}

template <class Managed>
std::optional<tensor> unwrap(const char* operation, nb::handle capsule) {
  using names = capsule_names<Managed>;
  if (PyCapsule_IsValid(capsule.ptr(), names::fresh) == 0) return std::nullopt;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), names::fresh));
  PyCapsule_SetName(capsule.ptr(), names::used);
  return take_over(operation, managed);
}

template <class Managed>
nb::object wrap(const tensor& t) {
  using names = capsule_names<Managed>;
  auto* managed = dlpack::lend<Managed>(t.owner, t.elements, t.dtype, t.device);
  if constexpr (names::versioned) managed->flags = t.read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return nb::steal(PyCapsule_New(managed, names::fresh, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, names::fresh) == 0) return;
    const nb::error_scope pending_error;
    call_deleter{}(static_cast<Managed*>(PyCapsule_GetPointer(capsule, names::fresh)));
  }));
}

// Whether `__dlpack__` might refuse a complex tensor, as lazily conjugated or as needing a
// gradient.
[[maybe_unused]] bool may_be_refused(nb::handle producer) {
  static const nb::handle is_conj{PyUnicode_InternFromString("is_conj")};
  static const nb::handle requires_grad{PyUnicode_InternFromString("requires_grad")};
  const nb::object conjugated = nb::getattr(producer, is_conj, nb::none());
  return conjugated.is_none() || nb::cast<bool>(conjugated()) ||
         !nb::getattr(producer, requires_grad, nb::none()).is(nb::handle{Py_False});
}

// DLPack's C interface costs a fraction of `__dlpack__`, but orders no streams, and does not refuse
// a lazily conjugated tensor. Where either could matter, this gives nothing.
std::optional<tensor> borrow_directly([[maybe_unused]] const char* operation,
                                      [[maybe_unused]] nb::handle producer,
                                      [[maybe_unused]] const executor* user) {
#if DLPACK_MINOR_VERSION >= 3
  static PyObject* const attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object table = nb::getattr(producer.type(), nb::handle{attribute}, nb::none());
  if (PyCapsule_IsValid(table.ptr(), name) == 0) return std::nullopt;
  const auto& api = *static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(table.ptr(), name));
  if (api.header.version.major != 1) return std::nullopt;

  DLManagedTensorVersioned* managed = nullptr;
  if (api.managed_tensor_from_py_object_no_sync(producer.ptr(), &managed) != 0) {
    throw nb::python_error{};
  }
  tensor t = take_over(operation, managed);
  if (t.dtype.code == kDLComplex && may_be_refused(producer)) return std::nullopt;
  if (user != nullptr && user->on_gpu && t.device.device_type == kDLCUDA) {
    void* stream = nullptr;
    if (api.current_work_stream(kDLCUDA, t.device.device_id, &stream) != 0)
      throw nb::python_error{};
    if (idx::detail::address_of(stream) != user->stream) return std::nullopt;
  }
  return t;
#else
  return std::nullopt;
#endif
}

nb::object ask_for_capsule(nb::handle producer, const executor* user) {
  nb::object stream = nb::none();
  if (user != nullptr && user->on_gpu) {
    const int type = nb::cast<int>(nb::int_{producer.attr("__dlpack_device__")()[0]});
    if (type == kDLCUDA || type == kDLCUDAManaged) stream = nb::cast(dlpack_stream(user->stream));
  }
  const nb::object method = producer.attr("__dlpack__");
  try {
    return method("stream"_a = stream, "max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return method("stream"_a = stream);  // a producer from before DLPack 1.0
  }
}

nb::object export_tensor(const tensor& t, std::optional<std::int64_t> stream,
                         std::optional<std::pair<int, int>> max_version, nb::handle device,
                         std::optional<bool> copy) {
  const bool stays =
      device.is_none() || device.equal(nb::make_tuple(+t.device.device_type, t.device.device_id));
  if (!stays || copy.value_or(false)) throw nb::buffer_error("idx exports a tensor only in place");
  if constexpr (has_cuda) {
    if (t.pending_on && stream != -1) {
      const std::uintptr_t consumer = dlpack_stream(stream.value_or(0));
      if (consumer != *t.pending_on) order_streams(t.device.device_id, *t.pending_on, consumer);
    }
  }
  if (max_version && max_version->first >= 1) return wrap<DLManagedTensorVersioned>(t);
  if (t.read_only) throw nb::buffer_error("a read-only tensor needs DLPack 1.0");
  return wrap<DLManagedTensor>(t);
}

nb::tuple shape_of(const tensor& t) {
  nb::list extents;
  for (const std::int64_t extent : t.elements.shape) extents.append(extent);
  return nb::tuple{extents};
}

}  // namespace

tensor borrow(const char* operation, nb::handle producer, const executor* user) {
  if (auto t = borrow_directly(operation, producer, user)) return std::move(*t);
  if (!nb::hasattr(producer, "__dlpack__")) {
    nb::raise_type_error("%s: expected a DLPack tensor, not %s", operation,
                         nb::inst_name(producer).c_str());
  }
  const nb::object capsule = ask_for_capsule(producer, user);
  if (auto t = unwrap<DLManagedTensorVersioned>(operation, capsule)) return std::move(*t);
  if (auto t = unwrap<DLManagedTensor>(operation, capsule)) return std::move(*t);
  nb::raise_type_error("%s: __dlpack__ did not return a fresh DLPack capsule", operation);
}

tensor adopt(new_array made, const executor& maker) {
  made->dl_tensor.device.device_id = maker.ordinal;
  tensor t = take_over("idx", made.release());
  if (!maker.waits || !maker.drains) t.pending_on = dlpack_stream(maker.stream);
  return t;
}

void define_tensors(nb::module_& m) {
  nb::class_<tensor>(m, "tensor", "A result, or a view. Other libraries take it by from_dlpack.")
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("dtype", [](const tensor& t) { return idx::dlpack_name(t.dtype); })
      .def_prop_ro("device", [](const tensor& t) { return idx::dlpack_name(t.device); })
      .def("__dlpack__", export_tensor, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const tensor& t) {
        return nb::make_tuple(static_cast<int>(t.device.device_type), t.device.device_id);
      });
  m.def(
      "view", [](nb::handle producer) { return borrow("view", producer, nullptr); },
      "Borrows a DLPack tensor once, for many calls.");
}

}  // namespace binding
