#include "comm/src/operations/fields.hpp"

#include "comm/src/operations/shapes.hpp"

namespace riffle::detail {
namespace {

/// What a rank's fields must be on the grid's axes, and on that of the boxes.
struct Wanted {
  Wanted(const GridState& state, int rank) : grid(state), extents(grid.local_extents(rank)) {
    const auto [first, last] = grid.partition->boxes_of(rank);
    boxes = last - first;
  }

  bool has_points() const { return extents[0] > 0; }
  bool has_axes(const ConstTensor& field, int first_axis) const {
    return field.rank() >= first_axis + grid.axes() &&
           (!grid.has_box_axis || field.extent(0) == boxes);
  }
  bool fits(const ConstTensor& field, int first_axis) const {
    const Index* const given = field.fields().extents.data() + first_axis;
    return has_axes(field, first_axis) && std::equal(given, given + grid.axes(), extents.begin());
  }

  std::string in_words() const {
    const std::string shape = shape_of(extents, grid.axes());
    const std::string leading =
        text(grid.leading_axes, " leading ", grid.leading_axes == 1 ? "axis" : "axes");
    if (!grid.has_box_axis)
      return grid.leading_axes == 0 ? shape : text(shape, ", after ", leading);
    if (first_index == 1) {
      return text(shape, grid.leading_axes == 0 ? "" : ", after " + leading,
                  ", with a last axis for its ", boxes, " boxes");
    }
    return text(shape, ", after an axis for its ", boxes, " boxes",
                grid.leading_axes == 0 ? "" : " and " + leading);
  }

  /// Fortran has the axis of the boxes last, and its binding has moved that to the front.
  std::string shape_as_given(const ConstTensor& field) const {
    PerAxis given = field.fields().extents;
    if (first_index == 1 && grid.has_box_axis && field.rank() > 0)
      std::rotate(given.begin(), given.begin() + 1, given.begin() + field.rank());
    return shape_of(given, field.rank());
  }

  /// The calls that would give a grid which the field fits, if there are any.
  std::string advice(const ConstTensor& field) const {
    const int box_axes = grid.has_box_axis ? 1 : 0;
    std::string best;
    for (int leading = 0; has_points() && has_axes(field, box_axes + leading); ++leading) {
      std::string flags;
      bool would_fit = true;
      for (int axis = 0; axis < grid.axes(); ++axis) {
        const Index flag =
            field.extent(box_axes + leading + axis) - extents[axis] + grid.staggered[axis];
        would_fit = would_fit && (flag == 0 || flag == 1);
        flags += text(axis > 0 ? ", " : "", first_index == 0 ? text(flag)
                                            : flag != 0      ? ".true."
                                                             : ".false.");
      }
      const char* const of = first_index == 0 ? "." : "%";
      const std::string list = first_index == 0 ? '{' + flags + '}' : '[' + flags + ']';
      const std::string calls =
          (leading != grid.leading_axes ? text(of, "with_leading_axes(", leading, ")") : "") +
          (fits(field, box_axes + leading) ? "" : text(of, "staggered(", list, ")"));
      if (would_fit && (best.empty() || calls.size() < best.size())) best = calls;
    }
    if (best.empty()) return best;
    const bool staggers = best.find("staggered") != std::string::npos;
    return "; it would fit grid" + best +
           (staggers ? ", but if it is only padded, pass a subview" : "");
  }

  const GridState& grid;
  PerAxis extents;
  Index boxes;
};

}  // namespace

void use_grids(Call& call, const Grids& grids, std::size_t fields) {
  if (grids.is_list() && (grids.size() != fields || fields == 0)) {
    reject("there are ", grids.size(), " grids for ", fields,
           " fields; pass one grid, or one for each field");
  }
  const GridState& first = use_grid(call, grids[0]);
  for (std::size_t i = 1; i < grids.size(); ++i) {
    const GridState& grid = grids[i].state();
    const Partition& boxes = *grid.partition;
    if (grid.whole.end != first.whole.end || grid.axes() != first.axes() ||
        boxes.fingerprint() != first.partition->fingerprint() ||
        boxes.ranks() != first.partition->ranks()) {
      reject("grid ", counted(static_cast<Index>(i)), " has other boxes than grid ", counted(0),
             "; make them all from one grid");
    }
  }
}

// Where there are no points, any tensor without elements will do.
bool require_extents(const Side& side, const GridState& grid, TensorRange fields, int rank) {
  if (side.tensors == nullptr) return false;
  const Wanted wanted(grid, rank);
  for (std::size_t i = fields.first; i < fields.last; ++i) {
    const ConstTensor& field = (*side.tensors)[i];
    const bool is_empty = field.rank() >= grid.first_axis() + grid.axes() && field.size() == 0;
    if (wanted.fits(field, grid.first_axis()) || (is_empty && !wanted.has_points())) continue;
    reject(name_of(side.role, i, field), " has shape ", wanted.shape_as_given(field), ", but ",
           side.is_whole       ? "the whole grid is "
           : grid.has_box_axis ? "this rank's largest box with its halo is "
                               : "this rank's box with its halo is ",
           wanted.in_words(), wanted.advice(field));
  }
  return wanted.has_points();
}

void add_components(Facts& facts, const Tensors& tensors, const GridState& grid,
                    TensorRange fields) {
  for (std::size_t i = fields.first; i < fields.last; ++i) {
    facts.add_extents_between(i, tensors[i], grid.first_axis() - grid.leading_axes,
                              grid.first_axis());
    facts.add_extents_between(i, tensors[i], grid.first_axis() + grid.axes(), tensors[i].rank());
  }
}

void require_same_components(const Tensors& in, const Tensors& out, const MappedFields& set,
                             bool both_have_points) {
  const GridState& from = *set.mapping.originals;
  const GridState& to = *set.mapping.copies;
  const int offset = to.first_axis() - from.first_axis();
  for (std::size_t i = set.fields.first; i < set.fields.last; ++i) {
    bool fits = in[i].rank() + offset == out[i].rank();
    for (int axis = from.has_box_axis ? 1 : 0; fits && both_have_points && axis < in[i].rank();
         ++axis) {
      const bool is_grids = axis >= from.first_axis() && axis < from.first_axis() + from.axes();
      fits = is_grids || in[i].extent(axis) == out[i].extent(axis + offset);
    }
    if (fits) continue;
    reject(name_of("input", i, in[i]), " has shape ", shape_of(in[i]), " and ",
           name_of("output", i, out[i]), " has ", shape_of(out[i]),
           ", but their axes of components must be the same");
  }
}

}  // namespace riffle::detail
