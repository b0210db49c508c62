#include "comm/src/agreement/signature.hpp"

#include "core/src/sharding/rule.hpp"

namespace riffle::detail {
namespace {

int axes_of(const ConstTensor& tensor) { return tensor.is_partial() ? 1 : tensor.rank(); }

}  // namespace

void Facts::add(const Sharding& sharding) {
  add(Field::sharding_kind, static_cast<Index>(sharding.rule().kind()));
  add(Field::sharding_length, sharding.length());
  add(Field::sharding, static_cast<Index>(sharding.rule().fingerprint()));
}

void Facts::add_extents(const Cells& whole) {
  add(Field::grid_axes, whole.axes);
  for (int axis = 0; axis < whole.axes; ++axis) add(Field::grid_extent, whole.end[axis], 0, axis);
}

void Facts::add_periodic(const GridState& grid) {
  Index periodic = 0;
  for (int axis = 0; axis < grid.axes(); ++axis) {
    if (grid.periodic[axis]) periodic |= Index{1} << axis;
  }
  add(Field::periodic, periodic);
}

void Facts::add_halo(const GridState& grid, Stencil stencil) {
  for (int axis = 0; axis < grid.axes(); ++axis) add(Field::halo, grid.halo[axis], 0, axis);
  add_periodic(grid);
  add(Field::stencil, static_cast<Index>(stencil));
}

void Facts::add_form(std::size_t index, const ConstTensor& tensor, Form form) {
  PackedForm packed{tensor.type().size,
                    tensor.type().scalar,
                    0,
                    0,
                    static_cast<std::int8_t>(form.axis),
                    static_cast<std::int8_t>(form.second_axis)};
  packed.axes = axes_of(tensor) & 15;
  if (form.order == Order::column) packed.column_order = 1;
  add(Field::form, same_bits<Index>(packed), index, 0);
}

void Facts::add_extents(std::size_t index, const ConstTensor& tensor, int except, int also_except) {
  for (int axis = 0; axis < axes_of(tensor); ++axis) {
    if (axis == except || axis == also_except) continue;
    add(Field::extent, tensor.is_partial() ? tensor.size() : tensor.extent(axis), index, axis);
  }
}

void Facts::add_extents_from(std::size_t index, const ConstTensor& tensor, int first_axis) {
  for (int axis = first_axis; axis < tensor.rank(); ++axis) {
    add(Field::extent, tensor.extent(axis), index, axis);
  }
}

void Facts::add_shape(std::size_t index, const ConstTensor& tensor) {
  add(Field::axes, axes_of(tensor), index, 0);
  if (tensor.size() > 0) return add_extents(index, tensor);
  add(Field::extent, 0, index, 0);
}

void Facts::prepare_as(std::uint64_t number) {
  signature_.prepared_as = number;
  signature_.header.call = mix(signature_.header.call, number);
}

Fact& Facts::overflow() { return overflow_.emplace_back(); }

std::vector<Fact> Facts::all() const {
  std::vector<Fact> facts(signature_.facts.begin(), signature_.facts.begin() + signature_.count);
  facts.insert(facts.end(), overflow_.begin(), overflow_.end());
  return facts;
}

}  // namespace riffle::detail
