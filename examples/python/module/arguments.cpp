#include "module/arguments.hpp"

namespace binding {
namespace {

namespace dlpack = idx::detail::dlpack;

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error{};
  return nb::steal(result);
}

// As in Python's own slices, a value beyond 64 bits saturates.
std::int64_t saturated(nb::handle given) {
  const Py_ssize_t value = PyNumber_AsSsize_t(given.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error{};
  return value;
}

idx::slice slice_of(nb::handle given) {
  const auto field = [](PyObject* end) -> idx::slice::field {
    if (end == Py_None) return {};
    return saturated(end);
  };
  const auto* range = reinterpret_cast<const PySliceObject*>(given.ptr());
  return {field(range->start), field(range->stop), field(range->step)};
}

}  // namespace

const tensor& arguments::input(nb::handle given) {
  const tensor& t = nb::isinstance<tensor>(given)
                        ? *nb::inst_ptr<tensor>(given)
                        : held_.emplace_front(borrow(operation_, given, &executor_));
  dlpack::require_reachable(operation_, t.device, !executor_.on_gpu);
  if (t.device.device_type == kDLCUDA && t.device.device_id != executor_.ordinal) {
    idx::detail::fail<idx::value_error>(operation_, "the tensor is on ", idx::dlpack_name(t.device),
                                        " but the executor on cuda:", executor_.ordinal);
  }
  return t;
}

const tensor& arguments::input(nb::handle given, DLDataType dtype) {
  const tensor& t = input(given);
  dlpack::require_dtype(operation_, t.dtype, dtype);
  return t;
}

const tensor& arguments::destination(nb::handle given) {
  const tensor& t = input(given);
  dlpack::require_writable(operation_, t.read_only);
  return t;
}

const tensor& arguments::source(nb::handle given, DLDataType dtype) {
  return is_scalar(given) ? converted(given, dtype) : input(given);
}

const tensor& arguments::values(nb::handle given, DLDataType dtype) {
  return is_scalar(given) ? converted(given, dtype) : input(given, dtype);
}

idx::index_view arguments::index(nb::handle given) {
  if (!nb::isinstance<grouping>(given)) return as_index(input(given));
  const grouping& g = prepared(given);
  return g.store->index(!g.on_gpu);
}

const grouping& arguments::prepared(nb::handle given) const {
  const auto& g = nb::cast<const grouping&>(given);
  if (g.on_gpu != executor_.on_gpu || g.ordinal != executor_.ordinal) {
    idx::detail::fail<idx::value_error>(operation_, "the grouping is on ",
                                        idx::dlpack_name(g.device()), ", and the executor is not");
  }
  return g;
}

idx::keys arguments::keys(nb::handle given) {
  if (!nb::isinstance<nb::tuple>(given)) return {key(given)};
  idx::keys list;
  list.reserve(nb::len(given));
  for (const nb::handle item : nb::borrow<nb::tuple>(given)) list.push_back(key(item));
  return list;
}

output arguments::output_of(DLDataType dtype, const tensor* out, nb::handle fill,
                            nb::handle count) {
  output to{out};
  if (out != nullptr) dlpack::require_dtype(operation_, out->dtype, dtype);
  if (!fill.is_none()) to.fill = &converted(fill, dtype);
  if (!count.is_none()) {
    to.count = &destination(count);
    dlpack::require_dtype(operation_, to.count->dtype, idx::dlpack_dtype<std::int64_t>());
  }
  return to;
}

idx::dims arguments::dims(nb::handle given) {
  if (is_scalar(given)) return {nb::cast<std::int64_t>(given)};
  idx::dims list;
  for (const nb::handle item : given) list.push_back(saturated(item));
  return list;
}

bool arguments::is_scalar(nb::handle given) {
  PyObject* object = given.ptr();
  if (PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object)) return true;
  // Arrays have the methods of numbers too, but unlike NumPy's scalars they have a length.
  return PyNumber_Check(object) != 0 && PySequence_Check(object) == 0 &&
         !nb::hasattr(given.type(), "__dlpack__");
}

number arguments::scalar(nb::handle given) {
  if (PyIndex_Check(given.ptr()) != 0) {
    const nb::object whole = checked(PyNumber_Index(given.ptr()));
    if (std::int64_t value = 0; nb::try_cast(whole, value)) return value;
    if (std::uint64_t value = 0; nb::try_cast(whole, value)) return value;
  }
  const Py_complex value = PyComplex_AsCComplex(given.ptr());
  if (value.real == -1 && PyErr_Occurred() != nullptr) throw nb::python_error{};
  return std::complex{value.real, value.imag};
}

const tensor& arguments::converted(nb::handle given, DLDataType dtype) {
  const number value = scalar(given);
  tensor& t = held_.emplace_front();
  t.dtype = dtype;
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    const auto convert = [](auto v) { return std::make_shared<idx::detail::scalar<T>>(v); };
    auto element = std::visit(convert, value);
    t.elements = idx::detail::immediate(element->bytes(operation_), sizeof(T));
    t.owner = std::move(element);
  });
  return t;
}

idx::index_view arguments::as_index(const tensor& t) const {
  return {t.elements, dlpack::is_signed_index(operation_, t.dtype)};
}

idx::key arguments::key(nb::handle given) {
  if (given.is_none()) return idx::newaxis;
  if (given.ptr() == Py_Ellipsis) return idx::ellipsis;
  if (PySlice_Check(given.ptr())) return slice_of(given);
  if (PyBool_Check(given.ptr())) return given.ptr() == Py_True;
  if (is_scalar(given)) return saturated(given);
  if (nb::isinstance<grouping>(given)) return index(given);
  const tensor& t = input(given);
  if (t.dtype.code == kDLBool) return idx::detail::typed<const bool>(t.elements);
  return as_index(t);
}

nb::object arguments::to_python(outcome result, nb::handle otherwise) const {
  if (auto* made = std::get_if<new_array>(&result))
    return nb::cast(adopt(std::move(*made), executor_));
  if (const auto* count = std::get_if<std::int64_t>(&result)) return nb::cast(*count);
  return nb::borrow(otherwise);
}

}  // namespace binding
