#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <new>
#include <utility>

#include <riffle/detail/recycling.hpp>

namespace riffle::detail {

/// A vector that holds its first few elements inside itself.
template <class T, std::size_t Inside>
class SmallVector {
 public:
  using value_type = T;

  // With `= default`, an owner that is value-initialised would zero the storage first.
  SmallVector() {}  // NOLINT(modernize-use-equals-default)
  template <class Iterator>
  SmallVector(Iterator first, Iterator last) : SmallVector() {
    append(first, last);
  }
  SmallVector(std::initializer_list<T> list) : SmallVector(list.begin(), list.end()) {}
  SmallVector(const SmallVector& other) : SmallVector(other.begin(), other.end()) {}
  SmallVector& operator=(const SmallVector& other) {
    if (this == &other) return *this;
    clear();
    append(other.begin(), other.end());
    return *this;
  }
  ~SmallVector() { drop(); }

  T* data() { return first_; }
  const T* data() const { return first_; }
  T* begin() { return first_; }
  T* end() { return first_ + size_; }
  const T* begin() const { return first_; }
  const T* end() const { return first_ + size_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t i) { return first_[i]; }
  const T& operator[](std::size_t i) const { return first_[i]; }
  const T& front() const { return *first_; }
  T& back() { return first_[size_ - 1]; }
  const T& back() const { return first_[size_ - 1]; }

  void reserve(std::size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }
  /// The arguments may not refer to an element.
  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (size_ == capacity_) grow(2 * capacity_);
    T* const element = new (first_ + size_) T{std::forward<Arguments>(arguments)...};
    ++size_;
    return *element;
  }
  void push_back(T value) { emplace_back(std::move(value)); }
  /// Adds that many numbers, which are not initialised, and returns the first.
  T* extend(std::size_t count) {
    reserve(size_ + count);
    return first_ + std::exchange(size_, size_ + count);
  }
  void assign(std::size_t count, T value) {
    clear();
    reserve(count);
    std::uninitialized_fill_n(first_, count, value);
    size_ = count;
  }
  /// Drops the elements from `position` on.
  void truncate(T* position) {
    std::destroy(position, end());
    size_ = static_cast<std::size_t>(position - first_);
  }
  void pop_back() { truncate(end() - 1); }
  void clear() { truncate(first_); }
  T* erase(T* position) {
    truncate(std::move(position + 1, end(), position));
    return position;
  }

 private:
  template <class Iterator>
  void append(Iterator first, Iterator last) {
    reserve(static_cast<std::size_t>(last - first));
    for (; first != last; ++first) emplace_back(*first);
  }

  [[gnu::noinline]] void grow(std::size_t capacity) {
    T* const larger = Recycling<T>().allocate(capacity);
    std::uninitialized_move_n(first_, size_, larger);
    drop();
    first_ = larger;
    capacity_ = capacity;
  }

  void drop() {
    std::destroy_n(first_, size_);
    if (capacity_ > Inside) Recycling<T>().deallocate(first_, capacity_);
  }

  T* first_ = reinterpret_cast<T*>(storage_);
  std::size_t size_ = 0;
  std::size_t capacity_ = Inside;
  alignas(T) std::byte storage_[sizeof(std::array<T, Inside>)];
};

}  // namespace riffle::detail
