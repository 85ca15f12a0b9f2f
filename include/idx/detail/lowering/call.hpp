// One call from start to end: its arguments' overlap, its result, and where its errors go.
//
// A space supplies a context with `operation`, `settings`, `waits`, `admit`, `resident`,
// `constant`, `scratch`, `allocate`, `mailbox`, `fetch` and `finish`, and the engines as `run_*`
// functions. An engine that counts leaves the count in the mailbox, and `fetch` waits for it.
#pragma once

#include <new>
#include <vector>

#include "../../keys.hpp"
#include "../../options.hpp"
#include "../groups.hpp"
#include "../jobs.hpp"
#include "../shapes.hpp"

namespace idx::detail {

template <class Context>
class call : public Context {
 public:
  using Context::Context;
  [[IDX_OUT_OF_LINE]] ~call() = default;  // or each exit from an operation would have a copy

  // The tensor that the call changes in place.
  void write_to(const tensor& x) {
    output_to(x);
    in_place_ = true;
  }

  // The caller's output, which `result` hands out.
  void output_to(const tensor& out) {
    this->admit(out);
    if (may_overlap_itself(out)) {
      refuse("the destination of shape ", out.shape, " may overlap itself");
    }
    target_ = out;
    written_ = footprint(out);
    given_ = true;
  }

  void result_type(int64_t item, int64_t alignment) {
    target_.item = item;
    alignment_ = alignment;
  }

  // Every argument that is read passes here, before `result`, and is then safe from the writes.
  tensor input(const tensor& t) { return needs_snapshot(t) ? snapshot(t) : t; }

  template <tensor_like X>
  tensor input(const X& x) {
    static_assert(must_reach<Context::is_host, X>::value);
    return input(erase(x));
  }

  index_view input(const index_view& index) {
    const index_origin& origin = index.origin();
    if (origin.generator != nullptr) return index;
    if (origin.groups != nullptr && origin.on_host != Context::is_host) {
      fail<value_error>(this->operation, "the grouping was made on the ",
                        origin.on_host ? "host, not on a GPU" : "GPU, not on the host");
    }
    return needs_snapshot(index.tensor()) ? index.moved_to(snapshot(index.tensor())) : index;
  }

  // A tensor, a scalar converted to `T`, or the numbering of a generated source.
  template <class T, class S>
  tensor source(const S& given) {
    if constexpr (is_generated<S>) {
      generator_ = &given;
      return numbering(given.shape());
    } else if constexpr (scalar_for<S, T>) {
      const scalar<T> value{given};
      const byte* bytes = value.bytes(this->operation);
      if constexpr (sizeof(T) > sizeof scalar_) large_scalar_.resize(sizeof(T));
      byte* kept = sizeof(T) > sizeof scalar_ ? large_scalar_.data() : scalar_;
      std::memcpy(kept, bytes, sizeof(T));
      return immediate(kept, sizeof(T));
    } else {
      return input(given);
    }
  }

  // The generated source that was given to `source`.
  template <class S>
  [[nodiscard]] const S& generator() const {
    return *static_cast<const S*>(generator_);
  }

  template <class T>
  [[nodiscard]] tensor fill(const scalar<T>& value) const {
    return immediate(value.bytes(this->operation), sizeof(T));
  }

  // Where the true count goes, or null.
  int64_t* counter(const view<int64_t>& count) {
    if (count.data() == nullptr) return nullptr;
    const tensor t = erase(count);
    if (t.size() != 1) refuse("the count must have one element, not shape ", t.shape);
    this->admit(t);
    return count.data();
  }

  // Gives a true count that the shapes alone decide.
  void announce(int64_t value, int64_t* count) {
    known_count_ = value;
    if (count == nullptr) return;
    run_plain_copy(*this, copy_job{dense(count, 8, {}), immediate(&value, 8)});
  }

  int64_t true_count() { return known_count_ ? *known_count_ : this->fetch(); }

  [[nodiscard]] const tensor& target() const { return target_; }
  [[nodiscard]] bool has_output() const { return given_; }

  // The extent along `dim` of a result whose size the data decides: the output's, or the count.
  int64_t capacity(int dim = 0) {
    if (!given_) return this->fetch();
    return dim < target_.rank() ? target_.shape[dim] : 0;
  }

  // Where to write a result of this shape.
  [[IDX_OUT_OF_LINE]] tensor result(const dims& shape, bool column_major = false) {
    const int64_t bytes = checked_size(this->operation, shape, target_.item) * target_.item;
    if (given_) {
      if (target_.shape != shape) {
        refuse("the output has shape ", target_.shape, " but the result has shape ", shape);
      }
      if (!staged_) return target_;
      stage_ = dense(this->scratch(bytes), target_.item, shape);
      return *stage_;
    }
    memory_ = this->allocate(bytes, alignment_);
    target_ = dense(memory_.get(), target_.item, shape);
    if (column_major) target_.strides = {target_.item, greater(shape[0], 1) * target_.item};
    return target_;
  }

  // A row-major copy in scratch.
  tensor packed(const tensor& t) {
    const int64_t bytes = checked_size(this->operation, t.shape, t.item) * t.item;
    tensor copy = dense(this->scratch(bytes), t.item, t.shape);
    run_copy(*this, copy_job{copy, t});
    return copy;
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail<shape_error>(this->operation, parts...);
  }

  [[nodiscard]] bounds bounds_or(bounds usual) const {
    return this->settings.bounds.value_or(usual);
  }

  // An output that overlaps an input gets the result only now.
  void unstage() {
    if (stage_) run_copy(*this, copy_job{target_, *stage_});
  }

  template <class T, class Space>
  array<T, Space> release() {
    return {std::move(memory_), typed<T>(target_)};
  }

 private:
  [[IDX_OUT_OF_LINE]] bool needs_snapshot(const tensor& t) {
    if (t.where == residence::immediate) return false;
    this->admit(t);
    if (!given_ || !overlap(written_, footprint(t))) return false;
    staged_ = !in_place_;
    return in_place_;
  }

  // The copy keeps the order and direction of the dims in memory, so both sides run forwards.
  [[gnu::cold, IDX_OUT_OF_LINE]] tensor snapshot(const tensor& given) {
    tensor t = given;
    tensor copy = given;
    int64_t bytes = t.item;
    int64_t origin = 0;
    for (const int64_t dim : memory_order(t)) {
      const int d = static_cast<int>(dim);
      if (t.strides[d] == 0) t.shape[d] = 1;
      copy.strides[d] = t.strides[d] > 0 ? bytes : t.strides[d] < 0 ? -bytes : 0;
      if (t.strides[d] < 0) origin += (t.shape[d] - 1) * bytes;
      bytes *= t.shape[d];
    }
    copy.data = this->scratch(bytes) + origin;
    copy.where = residence::unknown;
    run_plain_copy(*this, copy_job{{copy.data, t.item, t.shape, copy.strides}, t});
    return copy;
  }

  tensor target_;
  byte_range written_;
  bool given_ = false;
  bool in_place_ = false;
  bool staged_ = false;
  int64_t alignment_ = 1;
  const void* generator_ = nullptr;
  std::optional<int64_t> known_count_;
  std::optional<tensor> stage_;
  std::shared_ptr<void> memory_;
  alignas(16) byte scalar_[16] = {};
  std::vector<byte> large_scalar_;
};

template <executor E>
using call_of = call<typename E::context>;

// Runs `body`, and sends its error to the executor's status if there is one.
template <executor E, class Body>
[[IDX_OUT_OF_LINE]] auto run(const E& executor, const char* operation, Body body) {
  using result = std::invoke_result_t<Body, call_of<E>&>;
  try {
    call_of<E> c{operation, executor.settings()};
    return body(c);
  } catch (const std::exception&) {
    if (executor.settings().status == nullptr) throw;
    status_access::keep(*executor.settings().status, std::current_exception());
    return result();
  }
}

template <executor E, class X>
tensor writable(X& x) {
  static_assert(must_reach<E::space::is_host, std::remove_const_t<X>>::value);
  return erase(x);
}

// An operation that changes `x` in place.
template <executor E, class X, class Body>
void modify(const E& executor, const char* operation, X& x, Body body) {
  run(executor, operation, [&](call_of<E>& c) {
    c.write_to(writable<E>(x));
    body(c);
    c.finish();
  });
}

// An operation that returns a new array of `T`.
template <class T, executor E, class Body>
array<T, typename E::space> produce(const E& executor, const char* operation, Body body) {
  return run(executor, operation, [&](call_of<E>& c) {
    c.result_type(sizeof(T), alignof(T));
    body(c);
    c.finish();
    return c.template release<T, typename E::space>();
  });
}

// The same, for an array whose size the data decides.
template <class T, executor E, class Body>
array<T, typename E::space> produce_counted(const E& executor, const char* operation, Body body) {
  static_assert(E::waits, "idx: under async a size cannot depend on the data; use the _into twin");
  return produce<T>(executor, operation, body);
}

// An `_into` twin. With `Counted` it returns the true count, unless the executor is async.
template <bool Counted = false, executor E, class Out, class Body>
auto produce_into(const E& executor, const char* operation, Out& out, Body body) {
  return run(executor, operation, [&](call_of<E>& c) {
    c.output_to(writable<E>(out));
    body(c);
    c.unstage();
    c.finish();
    if constexpr (Counted && E::waits) return c.true_count();
  });
}

}  // namespace idx::detail
