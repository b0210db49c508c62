#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include <riffle/recycling.hpp>
#include <riffle/tensor.hpp>

namespace riffle {
namespace detail {

/// A vector of tensors that holds a short list inside itself.
class Tensors {
 public:
  Tensors() {}  // NOLINT(modernize-use-equals-default): the storage needs no zeroing.
  template <class Iterator>
  Tensors(Iterator first, Iterator last) : Tensors() {
    append(first, last);
  }
  Tensors(std::initializer_list<ConstTensor> list) : Tensors(list.begin(), list.end()) {}
  Tensors(const Tensors& other) : Tensors(other.begin(), other.end()) {}
  Tensors& operator=(const Tensors& other) {
    if (this == &other) return *this;
    std::destroy_n(first_, std::exchange(size_, 0));
    append(other.begin(), other.end());
    return *this;
  }
  ~Tensors() { drop(); }

  const ConstTensor* begin() const { return first_; }
  const ConstTensor* end() const { return first_ + size_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const ConstTensor& operator[](std::size_t i) const { return first_[i]; }
  const ConstTensor& front() const { return *first_; }

  template <class T>
  void push_back(const T& tensor) {
    if (size_ == capacity_) grow(2 * capacity_);
    new (first_ + size_) ConstTensor(tensor);
    ++size_;
  }

 private:
  static constexpr std::size_t inside = 2;

  template <class Iterator>
  void append(Iterator first, Iterator last) {
    const auto count = static_cast<std::size_t>(last - first);
    if (count > capacity_) grow(count);
    for (; first != last; ++first) push_back(*first);
  }
  void grow(std::size_t capacity) {
    ConstTensor* const larger = Recycling<ConstTensor>().allocate(capacity);
    std::uninitialized_move_n(first_, size_, larger);
    drop();
    first_ = larger;
    capacity_ = capacity;
  }
  void drop() {
    std::destroy_n(first_, size_);
    if (capacity_ > inside) Recycling<ConstTensor>().deallocate(first_, capacity_);
  }

  ConstTensor* first_ = reinterpret_cast<ConstTensor*>(storage_);
  std::size_t size_ = 0;
  std::size_t capacity_ = inside;
  alignas(ConstTensor) std::byte storage_[inside * sizeof(ConstTensor)];
};

/// One tensor, a braced list of any mix of them, or a vector of them.
template <class Element>
class TensorList {
  template <class T>
  using IfElement = std::enable_if_t<std::is_convertible_v<const T&, Element>, int>;

 public:
  TensorList() = default;

  TensorList(std::initializer_list<Element> tensors) : list_(tensors.begin(), tensors.end()) {}

  template <class T, IfElement<T> = 0>
  TensorList(const T& tensor) {
    list_.push_back(tensor);
  }

  template <class T, IfVectorOf<T> = 0>
  TensorList(std::vector<T>& numbers) {
    list_.push_back(Element(numbers));
  }

  template <class T, IfVectorOf<T> = 0, IfElement<std::vector<T>> = 0>
  TensorList(std::vector<T>&& numbers) {
    list_.push_back(Element(std::move(numbers)));
  }

  template <class T, IfElement<T> = 0>
  TensorList(const std::vector<T>& tensors) : list_(tensors.begin(), tensors.end()) {}

  const Tensors& list() const { return list_; }

  /// The same as a standard vector, which the first call makes.
  const std::vector<ConstTensor>& tensors() const {
    if (vector_.size() != list_.size()) vector_.assign(list_.begin(), list_.end());
    return vector_;
  }

 private:
  Tensors list_;
  mutable std::vector<ConstTensor> vector_;
};

}  // namespace detail

/// The tensors that a call reads.
using In = detail::TensorList<ConstTensor>;

/// The tensors that a call writes. A View of const does not convert.
using Out = detail::TensorList<Tensor>;

}  // namespace riffle
