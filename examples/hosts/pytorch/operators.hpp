// index_add and index_select on at::Tensor, for any executor. Each is the other's gradient.
#pragma once

#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include <idx/idx.hpp>

namespace extension {

// An at::Tensor knows its element type only at run time, and data_ptr checks it.
template <class T>
struct typed {
  const at::Tensor& tensor;

  friend idx::view<T> to_view(const typed& x) {
    return {x.tensor.template data_ptr<T>(), x.tensor.sizes(), x.tensor.strides()};
  }
};

inline void require_one_device(const at::Tensor& a, const at::Tensor& b) {
  TORCH_CHECK(a.device() == b.device(), "tensors on ", a.device(), " and on ", b.device());
}

template <idx::executor E>
at::Tensor index_add(const E& e, const at::Tensor& x, std::int64_t dim, const at::Tensor& index,
                     const at::Tensor& source) {
  require_one_device(x, index);
  require_one_device(x, source);
  at::Tensor out = x.clone();
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "index_add", [&] {
    idx::index_add(e, typed<scalar_t>{out}, dim, typed<std::int64_t>{index},
                   typed<scalar_t>{source});
  });
  return out;
}

template <idx::executor E>
at::Tensor index_select(const E& e, const at::Tensor& x, std::int64_t dim,
                        const at::Tensor& index) {
  require_one_device(x, index);
  std::vector<std::int64_t> shape = x.sizes().vec();
  shape.at(c10::maybe_wrap_dim(dim, x.dim())) = index.numel();
  at::Tensor out = at::empty(shape, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "index_select", [&] {
    idx::index_select_into(e, typed<scalar_t>{out}, typed<scalar_t>{x}, dim,
                           typed<std::int64_t>{index});
  });
  return out;
}

}  // namespace extension
