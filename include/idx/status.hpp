// A place for errors to land instead of being thrown.
#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "detail/fault.hpp"

namespace idx {
namespace detail {

// Host memory that kernels can write to.
struct fault_record {
  unsigned claimed;
  uint64_t serial;
  const char* operation;
  fault what;
  int64_t mailbox;
};

struct status_access;

}  // namespace detail

/// Receives the errors of `report` and `async` calls. It keeps the first until it is cleared, while
/// later calls still run. After `async` calls, read or clear it once the stream has finished; it
/// must outlive any graph captured with it. Threads may share one.
class status {
 public:
  [[nodiscard]] bool ok() const { return !first(); }

  /// The error's text, or "" if there is none.
  [[nodiscard]] std::string message() const {
    try {
      rethrow();
    } catch (const std::exception& error) {
      return error.what();
    }
    return {};
  }

  /// Throws the error, if there is one, as the call would have.
  void rethrow() const {
    if (const std::exception_ptr error = first()) std::rethrow_exception(error);
  }

  void clear() {
    const std::scoped_lock lock{mutex_};
    error_ = nullptr;
    if (record_) record_->claimed = 0;
  }

 private:
  friend detail::status_access;

  std::exception_ptr first() const {
    const std::scoped_lock lock{mutex_};
    if (record_ && record_->claimed != 0 && (!error_ || record_->serial <= error_serial_)) {
      try {
        detail::raise(record_->operation, record_->what);
      } catch (...) {
        return std::current_exception();
      }
    }
    return error_;
  }

  mutable std::mutex mutex_;
  std::exception_ptr error_;
  // Kernels report late, so serial numbers decide whether their error or the host's came first.
  std::uint64_t serial_ = 0;
  std::uint64_t error_serial_ = 0;
  std::shared_ptr<detail::fault_record> record_;
};

namespace detail {

struct status_access {
  static void keep(status& s, std::exception_ptr error) {
    const std::scoped_lock lock{s.mutex_};
    if (s.error_) return;
    s.error_ = std::move(error);
    s.error_serial_ = s.serial_;
  }

  // The record that an async call's kernels report to, and the call's serial number.
  template <class MakeRecord>
  static std::pair<std::shared_ptr<fault_record>, uint64_t> enlist(status& s, MakeRecord make) {
    const std::scoped_lock lock{s.mutex_};
    if (!s.record_) s.record_ = make();
    return {s.record_, ++s.serial_};
  }
};

}  // namespace detail
}  // namespace idx
