// The module `idx`. See docs/python.md.
#include "module/module.hpp"

NB_MODULE(idx, m) {
  namespace nb = nanobind;
  m.doc() = "Tensor indexing with the same bits on the host and the GPU, for any DLPack tensor.";

  // Each of these registers a translation, which outlives the object.
  // NOLINTBEGIN(bugprone-throw-keyword-missing, bugprone-unused-raii)
  nb::exception<idx::index_error>(m, "index_error", PyExc_IndexError);
  nb::exception<idx::shape_error>(m, "shape_error", PyExc_ValueError);
  nb::exception<idx::value_error>(m, "value_error", PyExc_ValueError);
  nb::exception<idx::device_error>(m, "device_error", PyExc_RuntimeError);
  nb::exception<binding::not_built>(m, "not_built", PyExc_NotImplementedError);
  // NOLINTEND(bugprone-throw-keyword-missing, bugprone-unused-raii)

  binding::define_executors(m);
  binding::define_tensors(m);
  binding::define_operations(m);
  binding::define_groups(m);
}
