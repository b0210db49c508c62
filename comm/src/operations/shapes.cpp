#include "comm/src/operations/shapes.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/scalars.hpp"

namespace riffle::detail {

void require_equal_parts(const Arguments& arguments, int ranks, int split, int join) {
  arguments.require_same_types();
  for (std::size_t i = 0; arguments.has_in() && arguments.has_out() && i < arguments.in().size();
       ++i) {
    const ConstTensor& in = arguments.in()[i];
    const ConstTensor& out = arguments.out()[i];
    std::array<Index, max_rank> expected{};
    bool fits = in.rank() == out.rank();
    for (int axis = 0; axis < in.rank(); ++axis) {
      Index& extent = expected[axis] = in.extent(axis);
      if (axis == axis_of(in, split)) {
        if (extent % ranks != 0) {
          reject(name_of("input", i, in), " has extent ", extent, " on axis ", axis, ", which ",
                 ranks, " ranks cannot share equally; pass a Sharding");
        }
        extent /= ranks;
      }
      if (axis == axis_of(in, join)) extent = checked_product(extent, ranks);
      fits = fits && extent == out.extent(axis);
    }
    if (fits) continue;
    reject(name_of("output", i, out), " has shape ", shape_of(out), ", but ",
           name_of("input", i, in), " of shape ", shape_of(in), " on ", ranks, " ranks gives ",
           shape_of(expected, in.rank()));
  }
}

void use_sharding(Call& call, const Sharding* sharding) {
  if (sharding == nullptr) return call.identity.facts.add(Field::sharding_kind, -1);
  if (sharding->ranks() != call.ranks()) {
    reject("the sharding is for ", sharding->ranks(), " ranks, but the group has ", call.ranks());
  }
  call.identity.facts.add(*sharding);
}

void use_root(Call& call, int root) {
  require_rank("root", root, call.ranks());
  call.identity.facts.add(Field::root, root);
}

void use_combine(Call& call, Combine combine, const char* role, const Tensors& tensors) {
  if (combine != Combine::add && combine != Combine::replace) {
    reject(static_cast<int>(combine), " is not a value of riffle::Combine");
  }
  for (std::size_t i = 0; combine == Combine::add && i < tensors.size(); ++i) {
    if (is_number(tensors[i].type().scalar)) continue;
    reject(name_of(role, i, tensors[i]), " is ", to_string(tensors[i].type()),
           ", which cannot be added; use Combine::replace");
  }
  call.identity.facts.add(Field::combine, static_cast<Index>(combine));
}

Split use_split(Call& call, const Arguments& arguments, const Sharding* sharding, int dim,
                bool whole_is_input) {
  const Tensors& parts = whole_is_input ? arguments.out() : arguments.in();
  use_sharding(call, sharding);
  if (sharding == nullptr) {
    arguments.require_whole();
    arguments.require_axis(dim);
    require_equal_parts(arguments, call.ranks(), whole_is_input ? dim : no_axis,
                        whole_is_input ? no_axis : dim);
    call.add_forms(parts, dim);
    call.add_extents(parts);
  } else {
    const Expected whole{dim, sharding->length(), "the sharding's length is"};
    const Expected part{dim, sharding->local_size(call.rank()), "the sharding gives this rank"};
    arguments.require_same_shapes({dim});
    arguments.require_in(whole_is_input ? whole : part);
    arguments.require_out(whole_is_input ? part : whole);
    call.add_forms(parts, dim);
    call.add_extents_but(dim);
  }
  return {call.builder, sharding, dim};
}

}  // namespace riffle::detail
