// Fills an operand. Each element is a function of its position, so any thread can make any of them.
#pragma once

#include <idx/idx.hpp>

#include <cmath>
#include <cstdint>
#include <map>
#include <string>

#include "workload.hpp"

namespace bench {

class generator {
 public:
  generator(const operand& tensor, std::uint64_t seed)
      : storage_(tensor.storage),
        size_(tensor.storage_size * (tensor.dtype.starts_with("complex") ? 2 : 1)),
        parameter_(tensor.parameter),
        seed_(seed),
        law_(parse_law(tensor.law)),
        scalar_(parse_scalar(tensor.dtype)),
        complex_(tensor.dtype.starts_with("complex")) {}

  // The number of scalars to store; a complex element is two.
  IDX_HOST_DEVICE std::int64_t size() const { return size_; }

  IDX_HOST_DEVICE void store(std::int64_t i) const {
    const double value = draw(i);
    switch (scalar_) {
      case scalar::uint8:
        return put(i, static_cast<std::uint8_t>(static_cast<int>(value)));
      case scalar::int32:
        return put(i, static_cast<std::int32_t>(value));
      case scalar::int64:
        return put(i, static_cast<std::int64_t>(value));
      case scalar::bfloat16:
        return put(i, idx::bfloat16(static_cast<float>(value)));
      case scalar::float32:
        return put(i, static_cast<float>(value));
      case scalar::float64:
        return put(i, value);
    }
  }

 private:
  enum class law : std::uint8_t { values, signs, mask, uniform, sorted, unique, zipf, hot };
  enum class scalar : std::uint8_t { uint8, int32, int64, bfloat16, float32, float64 };

  static law parse_law(const std::string& name) {
    static const std::map<std::string, law> laws{{"values", law::values},   {"signs", law::signs},
                                                 {"mask", law::mask},       {"zipf", law::zipf},
                                                 {"uniform", law::uniform}, {"sorted", law::sorted},
                                                 {"unique", law::unique},   {"hot", law::hot}};
    return laws.at(name);
  }

  static scalar parse_scalar(const std::string& dtype) {
    static const std::map<std::string, scalar> scalars{
        {"bool", scalar::uint8},        {"uint8", scalar::uint8},
        {"int32", scalar::int32},       {"int64", scalar::int64},
        {"bfloat16", scalar::bfloat16}, {"float32", scalar::float32},
        {"float64", scalar::float64},   {"complex64", scalar::float32},
        {"complex128", scalar::float64}};
    return scalars.at(dtype);
  }

  template <class T>
  IDX_HOST_DEVICE void put(std::int64_t i, T value) const {
    static_cast<T*>(storage_)[i] = value;
  }

  // SplitMix64's output at position i, scaled to [0, 1).
  IDX_HOST_DEVICE double random(std::int64_t i) const {
    std::uint64_t z = ((seed_ << 48) + i + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return static_cast<double>((z ^ (z >> 31)) >> 12) * 0x1p-52;
  }

  // A permutation of the slots, since the factor is a prime above any bound in use.
  IDX_HOST_DEVICE double shuffled(std::int64_t rank) const {
    return static_cast<double>(rank * 2654435761 % static_cast<std::int64_t>(parameter_));
  }

  // An index is returned with a fraction, which the conversion to its type drops.
  IDX_HOST_DEVICE double draw(std::int64_t i) const {
    const double u = random(complex_ && law_ == law::mask ? i / 2 : i);
    switch (law_) {
      case law::values:
        return (u - 0.5) * 200;
      case law::signs:
        if (complex_ && i % 2 == 1) return 0;
        return u < 0.5 ? -1 : 1;
      case law::mask:
        return u < parameter_ ? 1 : 0;
      case law::uniform:
        return u * parameter_;
      case law::sorted:
        return (static_cast<double>(i) + 0.99 * u) / static_cast<double>(size_) * parameter_;
      case law::unique:
        return shuffled(i);
      case law::zipf:  // rank r has a probability near 1 / r
        return shuffled(static_cast<std::int64_t>(std::pow(parameter_ + 1, u)));
      case law::hot:
        return (u < 0.9 ? 0.5 : random(i + size_)) * parameter_;
    }
    return 0;
  }

  void* storage_;
  std::int64_t size_;
  double parameter_;
  std::uint64_t seed_;
  law law_;
  scalar scalar_;
  bool complex_;
};

}  // namespace bench
