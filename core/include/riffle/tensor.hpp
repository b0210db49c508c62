#pragma once

#include <array>
#include <memory>
#include <string>
#include <type_traits>

#include <riffle/element_type.hpp>
#include <riffle/types.hpp>

namespace riffle {

class IndexList;

namespace detail {

/// Keeps a tensor's memory alive, and knows its name.
class Owner {
 public:
  virtual ~Owner() = default;
  virtual std::string label() const = 0;
};

struct TensorFields {
  const void* data = nullptr;
  ElementType type;
  Memory memory = Memory::host;
  Layout layout = Layout::right;
  int rank = 1;
  std::array<Index, max_rank> extents{};
  std::array<Index, max_rank> strides{};
  std::shared_ptr<const Owner> owner;
};

/// Specialised for Kokkos Views in <riffle/view.hpp>, so that the rest compiles without Kokkos.
template <class View, class = void>
struct ViewAdaptor {};

template <class View>
using IfView = std::enable_if_t<ViewAdaptor<View>::readable, int>;
template <class View>
using IfWritableView = std::enable_if_t<ViewAdaptor<View>::writable, int>;
template <class View>
using IfViewOfConst = std::enable_if_t<!ViewAdaptor<View>::writable, int>;

}  // namespace detail

/// A read-only description of a strided array. Made from a View, it keeps that View alive.
class ConstTensor {
 public:
  /// An empty tensor.
  ConstTensor() = default;

  template <class View, detail::IfView<View> = 0>
  ConstTensor(const View& view) : ConstTensor(detail::ViewAdaptor<View>::describe(view)) {}

  explicit ConstTensor(detail::TensorFields fields);

  /// Describes memory that the caller keeps alive. Strides are in elements, and not negative.
  /// Pass `Layout::left` for column-major data, so that it travels without being transposed.
  template <class T>
  static ConstTensor wrap(const T* data, const IndexList& extents, const IndexList& strides,
                          Memory memory = Memory::host, Layout layout = Layout::strided) {
    return wrap(data, element_type_of<T>(), extents, strides, memory, layout);
  }

  /// The same, for an element type that is known only at run time.
  static ConstTensor wrap(const void* data, ElementType type, const IndexList& extents,
                          const IndexList& strides, Memory memory = Memory::host,
                          Layout layout = Layout::strided);

  const void* data() const { return fields_.data; }
  ElementType type() const { return fields_.type; }
  Memory memory() const { return fields_.memory; }
  Layout layout() const { return fields_.layout; }
  int rank() const { return fields_.rank; }
  Index extent(int axis) const { return fields_.extents[axis]; }
  /// In elements.
  Index stride(int axis) const { return fields_.strides[axis]; }
  /// The View's label; empty for wrapped memory.
  std::string label() const { return fields_.owner ? fields_.owner->label() : std::string(); }

  /// The number of elements that take part in a call: all, unless made by `partial`.
  Index size() const { return size_; }
  bool is_partial() const { return partial_; }
  /// The row-major index of the first element that takes part.
  Index offset() const { return offset_; }

 private:
  friend ConstTensor partial(const ConstTensor& tensor, Index offset, Index numel);

  detail::TensorFields fields_;
  Index size_ = 0;
  Index offset_ = 0;
  bool partial_ = false;
};

/// A tensor that may be written.
class Tensor : public ConstTensor {
 public:
  Tensor() = default;

  template <class View, detail::IfWritableView<View> = 0>
  Tensor(const View& view) : ConstTensor(view) {}

  template <class View, detail::IfViewOfConst<View> = 0>
  Tensor(const View& view_of_const_cannot_be_an_output) = delete;

  /// As `ConstTensor::wrap`. A pointer to const gives a `ConstTensor`.
  template <class T>
  static auto wrap(T* data, const IndexList& extents, const IndexList& strides,
                   Memory memory = Memory::host, Layout layout = Layout::strided) {
    using Result = std::conditional_t<std::is_const_v<T>, ConstTensor, Tensor>;
    return Result(ConstTensor::wrap(data, extents, strides, memory, layout));
  }

  static Tensor wrap(void* data, ElementType type, const IndexList& extents,
                     const IndexList& strides, Memory memory = Memory::host,
                     Layout layout = Layout::strided) {
    return Tensor(ConstTensor::wrap(data, type, extents, strides, memory, layout));
  }

  void* data() const { return const_cast<void*>(ConstTensor::data()); }

 private:
  friend Tensor partial(const Tensor& tensor, Index offset, Index numel);

  explicit Tensor(ConstTensor tensor) : ConstTensor(std::move(tensor)) {}
};

/// Elements [offset, offset + numel) in row-major order, whatever the layout; -1 means to the end.
/// Point-to-point calls take it, and so does `all_gather` as input. It counts as having one axis.
ConstTensor partial(const ConstTensor& tensor, Index offset, Index numel = -1);
Tensor partial(const Tensor& tensor, Index offset, Index numel = -1);

template <class View, detail::IfView<View> = 0>
auto partial(const View& view, Index offset, Index numel = -1) {
  using Whole = std::conditional_t<detail::ViewAdaptor<View>::writable, Tensor, ConstTensor>;
  return partial(Whole(view), offset, numel);
}

}  // namespace riffle

// `wrap` is called with braced lists, so its users need the definition.
#include <riffle/index_list.hpp>
