#pragma once

#include <cstddef>
#include <memory>
#include <utility>

// Memory for the small objects that every call makes and drops. Each thread keeps a bounded stock
// of the blocks that it has finished with, so a call like an earlier one never reaches the heap.
namespace riffle::detail {

void* take_block(std::size_t bytes);
/// `bytes` is what `take_block` was given. Any thread may return a block.
void return_block(void* block, std::size_t bytes) noexcept;

/// What this thread has taken, in blocks and from pools, less what it has given back.
std::ptrdiff_t& bytes_held() noexcept;

template <class T>
struct Recycling {
  using value_type = T;

  Recycling() = default;
  template <class Other>
  Recycling(const Recycling<Other>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): `T` may be a pointer.
  T* allocate(std::size_t count) {
    if constexpr (over_aligned()) return std::allocator<T>().allocate(count);
    return static_cast<T*>(take_block(count * sizeof(T)));
  }
  void deallocate(T* block, std::size_t count) noexcept {
    if constexpr (over_aligned()) return std::allocator<T>().deallocate(block, count);
    return_block(block, count * sizeof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression)

  friend bool operator==(Recycling /*a*/, Recycling /*b*/) { return true; }
  friend bool operator!=(Recycling /*a*/, Recycling /*b*/) { return false; }

 private:
  static constexpr bool over_aligned() { return alignof(T) > alignof(std::max_align_t); }
};

template <class T, class... Arguments>
std::shared_ptr<T> make_recycled(Arguments&&... arguments) {
  return std::allocate_shared<T>(Recycling<T>(), std::forward<Arguments>(arguments)...);
}

}  // namespace riffle::detail
