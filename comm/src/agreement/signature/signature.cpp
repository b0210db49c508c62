#include "comm/src/agreement/signature/signature.hpp"

#include <algorithm>

#include "core/src/sharding/rule.hpp"

namespace riffle::detail {
namespace {

int axes_of(const ConstTensor& tensor) { return tensor.is_partial() ? 1 : tensor.rank(); }

PackedPoints points_of(std::size_t first_field, const GridState& grid) {
  PackedPoints points{static_cast<std::uint32_t>(first_field),
                      0,
                      static_cast<std::uint8_t>(grid.leading_axes),
                      GridState::all_axes,
                      grid.keeps_shared,
                      false,
                      false,
                      0};
  for (int axis = 0; axis < grid.axes(); ++axis) {
    points.staggered |= static_cast<std::uint8_t>(grid.staggered[axis] << axis);
  }
  return points;
}

}  // namespace

void Facts::change_derivative(std::uint64_t packed) {
  Fact& fact = *std::find_if(signature_.facts.begin(), signature_.facts.end(),
                             [](const Fact& one) { return one.field == Field::derivative; });
  signature_.header.call ^= mix(1, fact.value) ^ mix(1, packed);
  fact.value = static_cast<Index>(packed);
}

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

void Facts::add_points(std::size_t first_field, const GridState& grid) {
  add(Field::points, same_bits<Index>(points_of(first_field, grid)));
  // It decides whether a staggered axis has its last point.
  if (grid.staggered != PerAxis{}) add_periodic(grid);
}

void Facts::add_halo(std::size_t first_field, const GridState& grid) {
  PackedPoints points = points_of(first_field, grid);
  const auto is_shallow = [&](int axis) {
    return grid.depth_below[axis] < grid.below[axis] || grid.depth_above[axis] < grid.above[axis];
  };
  points.along = static_cast<std::int8_t>(grid.along);
  points.is_uneven = grid.below != grid.above;
  for (int axis = 0; axis < grid.axes(); ++axis)
    points.is_shallow = points.is_shallow || is_shallow(axis);
  add(Field::points, same_bits<Index>(points));
  for (int axis = 0; axis < grid.axes(); ++axis) {
    add(Field::halo, grid.below[axis], 0, axis);
    if (points.is_uneven) add(Field::halo_above, grid.above[axis], 0, axis);
    if (points.is_shallow) add(Field::depth, grid.moved_below(axis), 0, axis);
    if (points.is_shallow) add(Field::depth_above, grid.moved_above(axis), 0, axis);
  }
  if (grid.along != GridState::all_axes) add(Field::carried_axes, grid.carried_axes);
  add_periodic(grid);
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
  const std::uint32_t type_hash = tensor.fields().type_hash;
  if (type_hash != 0) add(Field::type_hash, type_hash, index, 0);
}

void Facts::add_extents(std::size_t index, const ConstTensor& tensor, int except, int also_except) {
  for (int axis = 0; axis < axes_of(tensor); ++axis) {
    if (axis == except || axis == also_except) continue;
    add(Field::extent, tensor.is_partial() ? tensor.size() : tensor.extent(axis), index, axis);
  }
}

void Facts::add_extents_between(std::size_t index, const ConstTensor& tensor, int first_axis,
                                int end_axis) {
  for (int axis = first_axis; axis < end_axis; ++axis) {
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
