#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <vector>

#include <riffle/detail/small_vector.hpp>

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

}  // namespace riffle::detail
