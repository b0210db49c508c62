#pragma once

#include <memory>

#include <riffle/stream.hpp>
#include <riffle/tensor.hpp>

#include "unit_tests/support/dense.hpp"

namespace riffle::test {

/// From now on, arrays are in device memory.
void use_device();
Memory test_memory();
/// The stream on which device arrays are filled, without waiting.
Stream test_stream();

/// A tensor in the memory under test, with any strides, and with poison between its elements.
class Array {
 public:
  /// Dense, unless `random` is given to choose gaps, an offset and, if strided, the order of axes.
  explicit Array(const Dense& content, Layout layout = Layout::right, Random* random = nullptr);

  template <class T>
  static Array of(const Shape& shape, const std::vector<T>& values, Layout layout = Layout::right) {
    return Array(Dense::of(shape, values), layout);
  }
  template <class T>
  static Array filled(const Shape& shape, T value, Layout layout = Layout::right) {
    return of(shape, std::vector<T>(product(shape), value), layout);
  }

  Tensor tensor() const { return slice(-1, 0, 0); }
  /// `count` positions of one axis, from `begin`.
  Tensor slice(int dim, Index begin, Index count) const;

  /// Gives it new elements, of the same type and shape.
  void write(const Dense& content) const;
  /// Its elements now. Throws if a byte between them has changed. A device array is read on a
  /// stream of its own, which waits for nothing, unless `in_stream_order`.
  Dense read(bool in_stream_order = false) const;
  template <class T>
  std::vector<T> values() const {
    return read().as<T>();
  }

 private:
  struct Storage;
  template <class Visitor>
  void for_each_element(const Visitor& visit) const;

  ElementType type_;
  Shape shape_;
  Shape strides_;
  Layout layout_;
  Index start_ = 0;
  std::shared_ptr<Storage> storage_;
};

/// Keeps it until the process ends, since MPI may touch a failed call's memory at any later time.
const Array& for_good(Array array);

}  // namespace riffle::test
