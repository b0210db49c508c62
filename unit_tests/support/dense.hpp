#pragma once

#include <cstring>
#include <random>
#include <vector>

#include <riffle/element_type.hpp>
#include <riffle/types.hpp>

// The plain loops that results are compared with. They share no code with the library.
namespace riffle::test {

using Shape = std::vector<Index>;

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}
  std::uint64_t bits() { return engine_(); }
  /// In [low, high].
  Index between(Index low, Index high) {
    return low + static_cast<Index>(bits() % (high - low + 1));
  }
  int below(Index limit) { return static_cast<int>(between(0, limit - 1)); }
  bool one_in(int n) { return below(n) == 0; }

 private:
  std::mt19937_64 engine_;
};

/// A row-major array of any element type.
struct Dense {
  /// Every byte depends on the seed and its position, so that misplaced data shows.
  static Dense noise(ElementType type, const Shape& shape, std::uint64_t seed);

  template <class T>
  static Dense of(const Shape& shape, const std::vector<T>& values) {
    Dense dense = noise(element_type_of<T>(), shape, 0);
    if (!values.empty()) std::memcpy(dense.bytes.data(), values.data(), dense.bytes.size());
    return dense;
  }

  template <class T>
  std::vector<T> as() const {
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  /// For each k with neither -1, copies slice `from_index[k]` of `from` to slice `to_index[k]`.
  void assign(int dim, const Shape& to_index, const Dense& from, const Shape& from_index);

  /// The real numbers in it; a complex element has two. Setting one rounds or wraps.
  Index numbers() const;
  double number(Index i) const;
  void set_number(Index i, double value);

  ElementType type;
  Shape shape;
  std::vector<unsigned char> bytes;
};

Index product(const Shape& shape);
Shape iota(Index size, Index first = 0);
Shape with_extent(Shape shape, int dim, Index extent);

}  // namespace riffle::test
