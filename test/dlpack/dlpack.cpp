// <idx/dlpack.hpp>: tensors come in without a copy, wrong ones are refused by name, arrays go out.
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <complex>
#include <idx/dlpack.hpp>
#include <idx/idx.hpp>
#include <memory_resource>
#include <vector>

namespace {

template <class T>
struct producer {
  std::vector<T> values;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides = {};

  DLTensor tensor() {
    return {values.data(),
            {kDLCPU, 0},
            static_cast<std::int32_t>(shape.size()),
            idx::dlpack_dtype<T>(),
            shape.data(),
            strides.empty() ? nullptr : strides.data(),
            0};
  }
};

// Enough of an executor for the check of devices, so that this file needs no CUDA.
struct gpu_executor {
  struct space {
    static constexpr bool is_host = false;
  };
  using mode = idx::mode::deterministic;
  [[nodiscard]] idx::detail::settings settings() const { return {}; }
};

class counting_resource : public std::pmr::memory_resource {
 public:
  int live = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    ++live;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    --live;
    std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

#define CHECK_REFUSED(message, ...) \
  CHECK_THROWS_MATCHES((__VA_ARGS__), idx::value_error, Catch::Matchers::Message(message))

const idx::host cpu;

}  // namespace

TEST_CASE("each number has the DLPack type of its name", "[dlpack]") {
  CHECK(idx::dlpack_name(idx::dlpack_dtype<bool>()) == "bool");
  CHECK(idx::dlpack_name(idx::dlpack_dtype<signed char>()) == "int8");
  CHECK(idx::dlpack_name(idx::dlpack_dtype<unsigned long long>()) == "uint64");
  CHECK(idx::dlpack_name(idx::dlpack_dtype<idx::half>()) == "float16");
  CHECK(idx::dlpack_name(idx::dlpack_dtype<idx::bfloat16>()) == "bfloat16");
  CHECK(idx::dlpack_name(idx::dlpack_dtype<double>()) == "float64");
  CHECK(idx::dlpack_name(idx::dlpack_dtype<std::complex<double>>()) == "complex128");
}

TEST_CASE("a DLPack tensor with no strides is row-major, and is written in place", "[dlpack]") {
  producer<float> p{{0, 1, 2, 3, 4, 5}, {2, 3}};
  const idx::view<float> x = idx::from_dlpack<float>(cpu, p.tensor());
  x(1, 0) = 30;
  CHECK(p.values == std::vector<float>{0, 1, 2, 30, 4, 5});
}

TEST_CASE("a DLPack tensor keeps its offset and its strides of any sign", "[dlpack]") {
  producer<float> p{{0, 1, 2, 3, 4, 5}, {3, 2}, {-1, 3}};
  DLManagedTensor managed{p.tensor(), nullptr, nullptr};
  managed.dl_tensor.byte_offset = 2 * sizeof(float);
  const auto x = idx::from_dlpack<const float>(cpu, managed);
  CHECK(x(0, 0) == 2);
  CHECK(x(2, 1) == 3);
}

TEST_CASE("0-d and empty DLPack tensors need no shape and no data", "[dlpack]") {
  producer<float> point{{7}, {}};
  CHECK(idx::from_dlpack<float>(cpu, point.tensor())() == 7);
  producer<float> empty{{}, {0, 3}};
  CHECK(idx::from_dlpack<float>(cpu, empty.tensor()).extent(1) == 3);
}

TEST_CASE("a DLPack tensor of any integer type is an index", "[dlpack]") {
  const std::array x{10, 11, 12};
  producer<std::int8_t> negative{{-1, 0}, {2}};
  const auto taken = idx::take(cpu, x, idx::index_from_dlpack(cpu, negative.tensor()));
  CHECK(std::vector(taken.begin(), taken.end()) == std::vector{12, 10});

  producer<std::uint8_t> large{{255}, {1}};
  CHECK_THROWS_AS(idx::take(cpu, x, idx::index_from_dlpack(cpu, large.tensor())), idx::index_error);
  producer<float> floats{{1}, {1}};
  CHECK_REFUSED("index_from_dlpack: an index holds integers, not float32",
                idx::index_from_dlpack(cpu, floats.tensor()));
}

TEST_CASE("a wrong dtype is refused by name", "[dlpack][errors]") {
  producer<idx::bfloat16> p{{idx::bfloat16{1}}, {1}};
  DLTensor tensor = p.tensor();
  CHECK_REFUSED("from_dlpack: the tensor holds bfloat16, not float16",
                idx::from_dlpack<idx::half>(cpu, tensor));
  tensor.dtype.lanes = 4;
  CHECK_REFUSED("from_dlpack: the tensor holds bfloat16x4, not bfloat16",
                idx::from_dlpack<idx::bfloat16>(cpu, tensor));
}

TEST_CASE("a wrong device is refused by name", "[dlpack][errors]") {
  producer<float> p{{1}, {1}};
  DLTensor tensor = p.tensor();
  CHECK_REFUSED("from_dlpack: the tensor is on cpu, which a CUDA executor cannot reach",
                idx::from_dlpack<float>(gpu_executor{}, tensor));
  tensor.device = {kDLCUDA, 1};
  CHECK_NOTHROW(idx::from_dlpack<float>(gpu_executor{}, tensor));
  CHECK_REFUSED("from_dlpack: the tensor is on cuda:1, which a host executor cannot reach",
                idx::from_dlpack<float>(cpu, tensor));
  tensor.device = {kDLCUDAHost, 0};
  CHECK_NOTHROW(idx::from_dlpack<float>(cpu, tensor));
  CHECK_NOTHROW(idx::from_dlpack<float>(gpu_executor{}, tensor));
  tensor.device = {kDLROCMHost, 0};
  CHECK_NOTHROW(idx::from_dlpack<float>(cpu, tensor));
  CHECK_THROWS_AS(idx::from_dlpack<float>(gpu_executor{}, tensor), idx::value_error);
}

TEST_CASE("a read-only tensor can be read but not written", "[dlpack][errors]") {
  producer<float> p{{1}, {1}};
  const DLManagedTensorVersioned managed{
      {1, 0}, nullptr, nullptr, DLPACK_FLAG_BITMASK_READ_ONLY, p.tensor()};
  CHECK(idx::from_dlpack<const float>(cpu, managed)(0) == 1);
  CHECK_REFUSED("from_dlpack: the destination is read-only", idx::from_dlpack<float>(cpu, managed));
}

TEST_CASE("a malformed DLPack tensor is refused", "[dlpack][errors]") {
  producer<float> p{{1, 2}, {1}};
  DLManagedTensorVersioned managed{{2, 0}, nullptr, nullptr, 0, p.tensor()};
  CHECK_REFUSED("from_dlpack: the tensor is of DLPack 2, not 1",
                idx::from_dlpack<float>(cpu, managed));
  managed.dl_tensor.byte_offset = 1;
  CHECK_REFUSED("from_dlpack: the tensor is not aligned for float32",
                idx::from_dlpack<float>(cpu, managed.dl_tensor));
  p.shape.assign(idx::max_rank + 1, 1);
  CHECK_THROWS_AS(idx::from_dlpack<float>(cpu, p.tensor()), idx::shape_error);
}

TEST_CASE("a DLPack tensor's rank, pointers and strides are checked first", "[dlpack][errors]") {
  producer<int> p{{1, 2}, {2}, {1}};
  DLTensor tensor = p.tensor();
  for (const int rank : {-1, 1000}) {
    tensor.ndim = rank;
    CHECK_THROWS_AS(idx::index_from_dlpack(cpu, tensor), idx::shape_error);
  }
  tensor = p.tensor();
  tensor.shape = nullptr;
  CHECK_REFUSED("index_from_dlpack: the shape is null", idx::index_from_dlpack(cpu, tensor));
  tensor = p.tensor();
  tensor.data = nullptr;
  tensor.byte_offset = 256;
  CHECK_REFUSED("index_from_dlpack: the data of shape (2) is null",
                idx::index_from_dlpack(cpu, tensor));
  p.strides[0] = std::int64_t{1} << 62;
  CHECK_THROWS_AS(idx::index_from_dlpack(cpu, p.tensor()), idx::shape_error);
}

TEST_CASE("an exported empty array has null data, and strides", "[dlpack]") {
  DLManagedTensorVersioned* exported = idx::to_dlpack(idx::array<float, idx::host>{cpu, {0, 3}});
  CHECK(exported->dl_tensor.data == nullptr);
  CHECK(exported->dl_tensor.strides[1] == 1);
  CHECK(exported->flags == 0);
  CHECK(idx::from_dlpack<float>(cpu, *exported).extent(1) == 3);
  exported->deleter(exported);
}

TEST_CASE("an exported array lives until its deleter runs", "[dlpack]") {
  counting_resource memory;
  const std::array flags{true, false, true, true, false, false};
  auto hits = idx::nonzero(cpu.memory(&memory), idx::view<const bool>{flags.data(), {2, 3}});
  const std::int64_t* data = hits.data();
  DLManagedTensorVersioned* exported = idx::to_dlpack(std::move(hits));
  CHECK(memory.live == 1);

  const auto seen = idx::from_dlpack<std::int64_t>(cpu, *exported);
  CHECK(seen.data() == data);
  CHECK(idx::dims{seen.extents()} == idx::dims{3, 2});
  CHECK(idx::dims{seen.strides()} == idx::dims{1, 3});
  CHECK(seen(1, 1) == 2);
  exported->deleter(exported);
  CHECK(memory.live == 0);
}
