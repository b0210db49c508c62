#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <vector>

#include <riffle/recycling.hpp>

// The containers of code that runs on every call. None of them reaches the heap once a thread has
// made a few calls.
namespace riffle::detail {

template <class T>
using RecycledVector = std::vector<T, Recycling<T>>;

/// A base for classes whose objects are made with `new` on every call.
struct RecycledObject {
  static void* operator new(std::size_t bytes) { return take_block(bytes); }
  static void operator delete(void* object, std::size_t bytes) { return_block(object, bytes); }
};

/// Consecutive elements that somebody else owns: a read-only `std::span`.
template <class T>
class Span {
 public:
  Span() = default;
  Span(const T* first, std::size_t size) : first_(first), size_(size) {}
  /// For use as an argument, since a braced list lasts only as long as its expression.
  Span(const std::initializer_list<T>& list) : Span(std::data(list), list.size()) {}
  template <class Container,
            class = std::enable_if_t<std::is_same_v<typename Container::value_type, T>>>
  Span(const Container& container) : Span(container.data(), container.size()) {}

  const T* begin() const { return first_; }
  const T* end() const { return first_ + size_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T& operator[](std::size_t i) const { return first_[i]; }

 private:
  const T* first_ = nullptr;
  std::size_t size_ = 0;
};

/// A vector of plain values that holds its first few elements inside itself.
template <class T, std::size_t Inside>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  // With `= default`, an owner that is value-initialised would zero the storage first.
  SmallVector() {}  // NOLINT(modernize-use-equals-default)
  SmallVector(const SmallVector&) = delete;
  SmallVector& operator=(const SmallVector&) = delete;
  ~SmallVector() { free(); }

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
  void push_back(T value) { emplace_back(value); }
  void assign(std::size_t count, T value) {
    reserve(count);
    size_ = count;
    std::fill_n(first_, count, value);
  }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }
  /// Drops the elements from `position` on.
  void truncate(const T* position) { size_ = position - first_; }
  T* erase(T* position) {
    truncate(std::copy(position + 1, end(), position));
    return position;
  }

 private:
  [[gnu::noinline]] void grow(std::size_t capacity) {
    T* const larger = Recycling<T>().allocate(capacity);
    std::uninitialized_copy(begin(), end(), larger);
    free();
    first_ = larger;
    capacity_ = capacity;
  }

  void free() {
    if (capacity_ > Inside) Recycling<T>().deallocate(first_, capacity_);
  }

  T* first_ = reinterpret_cast<T*>(storage_);
  std::size_t size_ = 0;
  std::size_t capacity_ = Inside;
  alignas(T) std::byte storage_[sizeof(std::array<T, Inside>)];
};

}  // namespace riffle::detail
