#pragma once

#include <array>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <riffle/element_type.hpp>
#include <riffle/types.hpp>

namespace riffle {

class ConstTensor;
class IndexList;
class Tensor;

/// Specialise this to pass an array class of your own wherever a View goes. Give it
/// `static Tensor describe(const Array&)`, or return a `ConstTensor` if it can only be an input.
template <class Array, class = void>
struct TensorTraits {};

namespace detail {

/// Keeps a tensor's memory alive, and knows its name.
class Owner {
 public:
  virtual ~Owner() = default;
  virtual std::string label() const = 0;

  // For memory that counts its holders, as a View's does. For any other, `allocation` is null.
  virtual const void* allocation() const { return nullptr; }
  virtual int holders() const { return 0; }
  /// One more holder.
  virtual std::shared_ptr<const Owner> copy() const { return nullptr; }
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
  /// For opaque elements that are arrays of numbers, the kind of those numbers.
  Scalar components = Scalar::opaque;
  /// Sets apart opaque types of one size, for a binding that knows what is in them.
  std::uint32_t type_hash = 0;
};

template <class T>
struct VectorOwner final : Owner {
  explicit VectorOwner(std::vector<T> moved) : values(std::move(moved)) {}
  std::string label() const override { return {}; }
  std::vector<T> values;
};

/// A `std::vector<bool>` holds bits, and so is no tensor.
template <class T>
using IfVectorOf = std::enable_if_t<!std::is_same_v<T, bool>, IfNumbers<T>>;

/// One number, or one array of them, on the host.
template <class T>
TensorFields describe_value(const T* value, std::shared_ptr<const Owner> owner) {
  TensorFields fields;
  fields.data = value;
  fields.type = element_type_of<T>();
  fields.rank = 0;
  fields.owner = std::move(owner);
  fields.components = numbers_of<T>;
  return fields;
}

template <class T>
TensorFields describe_values(const T* first, Index count, std::shared_ptr<const Owner> owner) {
  TensorFields fields = describe_value(first, std::move(owner));
  fields.rank = 1;
  fields.extents[0] = count;
  fields.strides[0] = 1;
  return fields;
}

template <class T>
TensorFields describe_vector(const std::vector<T>& values, std::shared_ptr<const Owner> owner) {
  return describe_values(values.data(), static_cast<Index>(values.size()), std::move(owner));
}

template <class T>
TensorFields describe_vector(const std::shared_ptr<VectorOwner<T>>& owner) {
  return describe_vector(owner->values, owner);
}

/// Specialised for Kokkos Views in <riffle/detail/view.hpp>, so that the rest compiles without
/// Kokkos.
template <class View, class = void>
struct ViewAdaptor {};

template <class Array>
using Described = decltype(TensorTraits<Array>::describe(std::declval<const Array&>()));

template <class Array>
struct ViewAdaptor<Array, std::enable_if_t<std::is_base_of_v<ConstTensor, Described<Array>>>>
    : TensorTraits<Array> {
  static constexpr bool readable = true;
  static constexpr bool writable = std::is_same_v<Described<Array>, Tensor>;
};

template <class Function, class Result>
using IfGives = std::enable_if_t<std::is_base_of_v<Result, std::invoke_result_t<Function>>, int>;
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
  ConstTensor(const View& view)
      : ConstTensor(std::in_place, [&] { return detail::ViewAdaptor<View>::describe(view); }) {}

  /// A vector of numbers is a host tensor with one axis. The caller keeps a named one alive.
  template <class T, detail::IfVectorOf<T> = 0>
  ConstTensor(const std::vector<T>& values)
      : ConstTensor(std::in_place, [&] { return detail::describe_vector(values, nullptr); }) {}

  template <class T, detail::IfVectorOf<T> = 0>
  ConstTensor(std::vector<T>&& values)
      : ConstTensor(
            detail::describe_vector(std::make_shared<detail::VectorOwner<T>>(std::move(values)))) {}

  explicit ConstTensor(detail::TensorFields fields) : fields_(std::move(fields)) { find_size(); }

  /// The fields are made where they stay, since a copy of them would show in a small call's time.
  template <class Describe, detail::IfGives<Describe, detail::TensorFields> = 0>
  ConstTensor(std::in_place_t /*tag*/, const Describe& describe) : fields_(describe()) {
    find_size();
  }
  template <class Describe, detail::IfGives<Describe, ConstTensor> = 0>
  ConstTensor(std::in_place_t /*tag*/, const Describe& describe) : ConstTensor(describe()) {}

  /// Describes memory that the caller keeps alive. Strides are in elements, and not negative.
  /// Pass `Layout::left` for column-major data, so that it travels without being transposed.
  template <class T>
  static ConstTensor wrap(const T* data, const IndexList& extents, const IndexList& strides,
                          Memory memory = Memory::host, Layout layout = Layout::strided) {
    ConstTensor tensor = wrap(data, element_type_of<T>(), extents, strides, memory, layout);
    tensor.fields_.components = detail::numbers_of<T>;
    return tensor;
  }

  /// The same, for an element type that is known only at run time.
  static ConstTensor wrap(const void* data, ElementType type, const IndexList& extents,
                          const IndexList& strides, Memory memory = Memory::host,
                          Layout layout = Layout::strided);

  const void* data() const { return fields_.data; }
  ElementType type() const { return fields_.type; }
  /// The kind of number that an element is, or is an array of.
  Scalar numbers() const {
    return fields_.type.scalar != Scalar::opaque ? fields_.type.scalar : fields_.components;
  }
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
  /// Whether it was made by `blocked_rows`. It then is partial too.
  bool is_blocked() const { return blocked_rows_ >= 0; }
  /// Its extent on axis 0, or the rows that `blocked_rows` was given.
  Index rows() const { return is_blocked() ? blocked_rows_ : extent(0); }

  const detail::TensorFields& fields() const { return fields_; }
  /// Changes what keeps its memory alive.
  void hold_by(std::shared_ptr<const detail::Owner> owner) { fields_.owner = std::move(owner); }
  /// Makes it stand for other memory of the same shape.
  void move_to(const void* data) { fields_.data = data; }

 private:
  friend ConstTensor partial(const ConstTensor& tensor, Index offset, Index numel);
  friend ConstTensor blocked_rows(const ConstTensor& blocks, Index rows, Index first);

  void find_size();

  detail::TensorFields fields_;
  Index size_ = 0;
  Index offset_ = 0;
  Index blocked_rows_ = -1;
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

  template <class T, detail::IfVectorOf<T> = 0>
  Tensor(std::vector<T>& values) : ConstTensor(values) {}

  explicit Tensor(detail::TensorFields fields) : ConstTensor(std::move(fields)) {}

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
  friend Tensor blocked_rows(const Tensor& blocks, Index rows, Index first);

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

template <class T, detail::IfVectorOf<T> = 0>
Tensor partial(std::vector<T>& values, Index offset, Index numel = -1) {
  return partial(Tensor(values), offset, numel);
}

/// `rows` rows, from row `first` on, of a tensor `[blocks, lanes, components...]` in which row i is
/// `(i / lanes, i % lanes)`, as in a slice of Cabana's AoSoA. Calls on routes and domains take it
/// as `[rows, components...]`.
ConstTensor blocked_rows(const ConstTensor& blocks, Index rows, Index first = 0);
Tensor blocked_rows(const Tensor& blocks, Index rows, Index first = 0);

template <class View, detail::IfView<View> = 0>
auto blocked_rows(const View& blocks, Index rows, Index first = 0) {
  using Whole = std::conditional_t<detail::ViewAdaptor<View>::writable, Tensor, ConstTensor>;
  return blocked_rows(Whole(blocks), rows, first);
}

}  // namespace riffle

// `wrap` is called with braced lists, so its users need the definition.
#include <riffle/index_list.hpp>
