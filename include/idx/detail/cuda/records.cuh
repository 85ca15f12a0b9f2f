// The records to which kernels report. They lie in the host's own memory, which idx only pins, so
// that a status can still be read after `cudaDeviceReset`.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime.cuh"

namespace idx::detail::gpu {

// Pinning is slow, so records come in slabs and are recycled. Each device has its own, which the
// reset of another leaves pinned.
class record_stock {
 public:
  // A cleared record.
  std::shared_ptr<fault_record> take() {
    std::unique_lock lock{mutex_};
    if (spare_.empty()) {
      spare_.reserve(made_ + slab::size);
      for (fault_record& fresh : (new slab{})->records) spare_.push_back(&fresh);
      made_ += slab::size;
    }
    fault_record* record = spare_.back();
    spare_.pop_back();
    lock.unlock();
    *record = {};
    return {record, [this](fault_record* used) {
              const std::scoped_lock relock{mutex_};
              spare_.push_back(used);
            }};
  }

  // The record's address in the current device's kernels.
  static fault_record* on_device(fault_record* record) {
    if (const auto found = attributes_of(record); found.type == cudaMemoryTypeHost)
      return static_cast<fault_record*>(found.devicePointer);
    static std::mutex pinning;
    const std::scoped_lock lock{pinning};
    if (!is_pinned(record))
      pin(reinterpret_cast<byte*>(record) - address_of(record) % sizeof(slab), sizeof(slab));
    return static_cast<fault_record*>(attributes_of(record).devicePointer);
  }

 private:
  struct alignas(largest_page) slab {
    static constexpr size_t size = largest_page / sizeof(fault_record);
    std::array<fault_record, size> records;
  };

  std::mutex mutex_;
  std::vector<fault_record*> spare_;
  size_t made_ = 0;
};

}  // namespace idx::detail::gpu
