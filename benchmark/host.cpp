#include <idx/idx.hpp>

#include <unistd.h>

#include <cstring>
#include <memory_resource>
#include <mutex>
#include <thread>

#include "generator.hpp"
#include "group_operations.hpp"
#include "plain_loops.hpp"
#include "space.hpp"

namespace bench {
namespace {

class counting_resource final : public std::pmr::memory_resource {
 public:
  std::size_t peak() const { return usage_.peak(); }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    const std::scoped_lock lock(mutex_);
    usage_.add(bytes);
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }

  void do_deallocate(void* pointer, std::size_t bytes, std::size_t alignment) override {
    const std::scoped_lock lock(mutex_);
    usage_.remove(bytes);
    std::pmr::new_delete_resource()->deallocate(pointer, bytes, alignment);
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::mutex mutex_;
  usage usage_;
};

class host_space final : public space {
 public:
  std::string description() const override {
    return "host, " + std::to_string(pool_.concurrency()) + " threads";
  }

  std::size_t total_memory() const override {
    return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  }

  std::byte* reserve(std::size_t bytes) override {
    arena_ = idx::array<std::byte, idx::host>{cpu_, {bytes}};
    return arena_.data();
  }

  void fill(const operand& tensor, std::uint64_t seed) override {
    const generator source(tensor, seed);
    in_parts(source.size(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) source.store(i);
    });
  }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    in_parts(static_cast<std::int64_t>(bytes), [&](std::int64_t begin, std::int64_t end) {
      std::memcpy(to + begin, from + begin, end - begin);
    });
  }

  call bind(const workload& work) override { return bind_workload(cpu_, work); }

  call bind_plain_loop(const workload& work) override { return plain::bind(work); }

  void wait() override {}

  std::size_t peak_scratch(const workload& work) override {
    counting_resource resource;
    bind_workload(cpu_.memory(resource), work)();
    return resource.peak();
  }

 private:
  template <class Body>
  void in_parts(std::int64_t size, const Body& body) {
    const auto parts = static_cast<std::int64_t>(pool_.concurrency());
    pool_.bulk(parts, [&](std::size_t task) {
      const auto part = static_cast<std::int64_t>(task);
      body(size * part / parts, size * (part + 1) / parts);
    });
  }

  idx::thread_pool pool_;
  idx::host cpu_{pool_};
  idx::array<std::byte, idx::host> arena_;
};

}  // namespace

std::unique_ptr<space> make_space() { return std::make_unique<host_space>(); }

}  // namespace bench
