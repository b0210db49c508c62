#pragma once

#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <riffle/stream.hpp>
#include <riffle/tensor.hpp>

namespace riffle {
namespace detail {

template <class T>
using IfInteger = std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int>;

/// Lets a braced list mix integer types without narrowing errors.
struct AnyInteger {
  template <class T, IfInteger<T> = 0>
  AnyInteger(T integer) : value(static_cast<Index>(integer)), is_unsigned(std::is_unsigned_v<T>) {}
  Index value;
  bool is_unsigned;
};

}  // namespace detail

/// Sizes, counts, offsets or ranks, as a parameter: a braced list, a `std::vector`, or a View or
/// tensor with one axis, of any integer type, on host or device. A named vector is not copied.
class IndexList {
 public:
  IndexList() : IndexList(std::vector<Index>()) {}

  IndexList(std::initializer_list<detail::AnyInteger> values);

  template <class T, detail::IfInteger<T> = 0>
  IndexList(const std::vector<T>& values) : tensor_(detail::describe_vector(values, nullptr)) {}

  template <class T, detail::IfInteger<T> = 0>
  IndexList(std::vector<T>&& values)
      : tensor_(
            detail::describe_vector(std::make_shared<detail::VectorOwner<T>>(std::move(values)))) {}

  template <class View, detail::IfView<View> = 0>
  IndexList(const View& view) : IndexList(ConstTensor(view)) {}

  IndexList(ConstTensor tensor);

  Index size() const { return tensor_.size(); }
  const ConstTensor& tensor() const { return tensor_; }

  /// The values, on the host. A device list is read after the work queued on `stream`.
  std::vector<Index> values(const Stream& stream = {}) const;

 private:
  ConstTensor tensor_;
};

}  // namespace riffle
