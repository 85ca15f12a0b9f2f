// The records to which kernels report. They lie in the host's own memory, which idx only pins, so
// that a status can still be read after `cudaDeviceReset`.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime.cuh"

namespace idx::detail::gpu {

// Pinning is slow, so records come in slabs and are recycled.
class record_stock {
 public:
  // A cleared record.
  static std::shared_ptr<fault_record> take() {
    record_stock& stock = shared();
    std::unique_lock lock{stock.mutex_};
    if (stock.spare_.empty()) {
      stock.spare_.reserve(stock.made_ + slab::size);
      for (fault_record& fresh : (new slab{})->records) stock.spare_.push_back(&fresh);
      stock.made_ += slab::size;
    }
    fault_record* record = stock.spare_.back();
    stock.spare_.pop_back();
    lock.unlock();
    *record = {};
    return {record, [&stock](fault_record* used) {
              const std::scoped_lock relock{stock.mutex_};
              stock.spare_.push_back(used);
            }};
  }

  // The record's address in the current device's kernels.
  static fault_record* on_device(fault_record* record) {
    if (const auto found = attributes_of(record); found.type == cudaMemoryTypeHost) return static_cast<fault_record*>(found.devicePointer);
    const std::scoped_lock lock{shared().mutex_};
    if (!is_pinned(record))
      pin(reinterpret_cast<byte*>(record) - address_of(record) % sizeof(slab), sizeof(slab));
    return static_cast<fault_record*>(attributes_of(record).devicePointer);
}

 private:
  struct alignas(largest_page) slab {
    static constexpr size_t size = largest_page / sizeof(fault_record);
    std::array<fault_record, size> records;
  };

  // Never destroyed, since a status may be static too.
  static record_stock& shared() {
    static auto& stock = *new record_stock;
    return stock;
  }

  std::mutex mutex_;
  std::vector<fault_record*> spare_;
  size_t made_ = 0;
};

}  // namespace idx::detail::gpu
