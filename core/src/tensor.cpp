#include <riffle/tensor.hpp>

#include <algorithm>

#include "core/src/arithmetic.hpp"
#include "core/src/scalars.hpp"
#include "core/src/text.hpp"

namespace riffle {

using detail::checked_product;
using detail::reject;

namespace {

void require_possible(ElementType type) {
  if (type.size == 0) reject("an element cannot have 0 bytes");
  if (type.scalar > Scalar::float128) {
    reject(static_cast<int>(type.scalar), " is not a value of riffle::Scalar");
  }
  const std::uint32_t size = detail::bytes_of(type.scalar);
  if (type.scalar == Scalar::opaque || type.size == size) return;
  reject("an element of ", to_string(type), " has ", size, " bytes, not ", type.size);
}

}  // namespace

void ConstTensor::find_size() {
  size_ = 1;
  for (int axis = 0; axis < rank(); ++axis) {
    if (extent(axis) == 0) size_ = 0;
  }
  if (size_ == 0) return;
  Index span = 1;
  for (int axis = 0; axis < rank(); ++axis) {
    size_ = checked_product(size_, extent(axis));
    span = detail::checked_sum(span, checked_product(extent(axis) - 1, stride(axis)));
  }
  checked_product(std::max(size_, span), type().size);
}

ConstTensor ConstTensor::wrap(const void* data, ElementType type, const IndexList& extents,
                              const IndexList& strides, Memory memory, Layout layout) try {
  if (extents.size() != strides.size()) {
    reject("there are ", extents.size(), " extents, but ", strides.size(), " strides");
  }
  if (extents.size() > max_rank) reject(extents.size(), " axes are more than ", max_rank);
  require_possible(type);
  detail::TensorFields fields{data, type, memory, layout, static_cast<int>(extents.size()),
                              {},   {},   nullptr};
  std::copy_n(extents.values().begin(), fields.rank, fields.extents.begin());
  std::copy_n(strides.values().begin(), fields.rank, fields.strides.begin());
  for (int axis = 0; axis < fields.rank; ++axis) {
    if (fields.extents[axis] < 0 || fields.strides[axis] < 0) {
      reject("axis ", detail::counted_axis(axis), " has extent ", fields.extents[axis],
             " and stride ", fields.strides[axis], "; neither may be negative");
    }
  }
  ConstTensor tensor(std::move(fields));
  if (data == nullptr && tensor.size() > 0) {
    reject("the pointer is null, but the shape is ", detail::shape_of(tensor));
  }
  return tensor;
} catch (...) {
  detail::rethrow_from("riffle::Tensor::wrap");
}

ConstTensor partial(const ConstTensor& tensor, Index offset, Index numel) {
  if (offset < 0 || offset > tensor.size() || numel < -1 || numel > tensor.size() - offset) {
    detail::reject_here("riffle::partial: offset ", offset, " and numel ", numel,
                        " do not fit in the ", tensor.size(), " elements of ",
                        detail::name_of("tensor", 0, tensor));
  }
  ConstTensor part = tensor;
  part.offset_ += offset;
  part.size_ = numel == -1 ? tensor.size() - offset : numel;
  part.partial_ = true;
  part.blocked_rows_ = -1;
  return part;
}

Tensor partial(const Tensor& tensor, Index offset, Index numel) {
  return Tensor(partial(static_cast<const ConstTensor&>(tensor), offset, numel));
}

ConstTensor blocked_rows(const ConstTensor& blocks, Index rows, Index first) {
  if (blocks.rank() < 2 || blocks.is_partial()) {
    detail::reject_here(
        "riffle::blocked_rows: it takes a whole tensor [blocks, lanes, components...], but ",
        detail::name_of("tensor", 0, blocks),
        blocks.is_partial() ? " is a part of one" : " has shape " + detail::shape_of(blocks));
  }
  const Index room = checked_product(blocks.extent(0), blocks.extent(1));
  if (first < 0 || rows < 0 || rows > room - first) {
    detail::reject_here(
        "riffle::blocked_rows: ", rows, " rows from row ", first, " on do not fit in the ", room,
        " of ", detail::name_of("tensor", 0, blocks), ", of shape ", detail::shape_of(blocks));
  }
  const Index components = blocks.size() / std::max<Index>(room, 1);
  ConstTensor part = partial(blocks, first * components, rows * components);
  part.blocked_rows_ = rows;
  return part;
}

Tensor blocked_rows(const Tensor& blocks, Index rows, Index first) {
  return Tensor(blocked_rows(static_cast<const ConstTensor&>(blocks), rows, first));
}

}  // namespace riffle
