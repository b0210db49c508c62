#include "core/src/overlap.hpp"

#include <array>
#include <cstdint>

namespace riffle::detail {
namespace {

Index address_of(const ConstTensor& tensor) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(tensor.data()));
}

Index span_of(const ConstTensor& tensor) {
  Index span = 1;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    span += (tensor.extent(axis) - 1) * tensor.stride(axis);
  }
  return span * tensor.type().size;
}

Index address_of_element(const ConstTensor& tensor, Index flat) {
  Index offset = 0;
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    offset += flat % tensor.extent(axis) * tensor.stride(axis);
    flat /= tensor.extent(axis);
  }
  return address_of(tensor) + offset * tensor.type().size;
}

// Solves for the index, largest stride first.
bool contains(const ConstTensor& tensor, Index address) {
  if (address < address_of(tensor)) return false;
  Index rest = (address - address_of(tensor)) / tensor.type().size;
  std::array<Index, max_rank> index{};
  std::array<bool, max_rank> solved{};
  for (int step = 0; step < tensor.rank(); ++step) {
    int widest = -1;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if (!solved[axis] && (widest < 0 || tensor.stride(axis) > tensor.stride(widest))) {
        widest = axis;
      }
    }
    solved[widest] = true;
    if (tensor.extent(widest) == 1 || tensor.stride(widest) == 0) continue;
    index[widest] = rest / tensor.stride(widest);
    rest %= tensor.stride(widest);
    if (index[widest] >= tensor.extent(widest)) return false;
  }
  Index flat = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) flat = flat * tensor.extent(axis) + index[axis];
  return rest == 0 && flat >= tensor.offset() && flat < tensor.offset() + tensor.size();
}

bool has_an_end_in(const ConstTensor& a, const ConstTensor& b) {
  return contains(b, address_of_element(a, a.offset())) ||
         contains(b, address_of_element(a, a.offset() + a.size() - 1));
}

}  // namespace

AddressRange AddressRange::of(const ConstTensor& tensor) {
  return {address_of(tensor), address_of(tensor) + span_of(tensor)};
}

bool provably_overlap(const ConstTensor& a, const ConstTensor& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const Index distance = address_of(b) - address_of(a);
  if (distance >= 0 ? distance >= span_of(a) : -distance >= span_of(b)) return false;
  return has_an_end_in(a, b) || has_an_end_in(b, a);
}

bool provably_repeats(const ConstTensor& tensor) {
  if (tensor.size() < 2) return false;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.extent(axis) > 1 && tensor.stride(axis) == 0) return true;
  }
  return tensor.size() * tensor.type().size > span_of(tensor);
}

}  // namespace riffle::detail
