#include "comm/src/operations/shapes.hpp"

#include "core/src/arithmetic.hpp"
#include "kernels/src/operators.hpp"

namespace riffle::detail {
namespace {

bool is_defined(Op op, const ConstTensor& tensor) {
  const Scalar numbers = tensor.numbers();
  if (numbers == Scalar::float128) return tensor.memory() == Memory::host;
  if (numbers == Scalar::boolean) return op == Op::min || op == Op::max;
  if (is_complex(numbers)) return op == Op::sum || op == Op::avg;
  return is_integer(numbers) ? op != Op::avg : is_number(numbers);
}

/// As in "float32" or "an array of float32".
std::string elements_of(const ConstTensor& tensor) {
  if (tensor.numbers() == tensor.type().scalar) return to_string(tensor.type());
  return "an array of " + to_string(ElementType{tensor.numbers(), 0});
}

/// To a call that only moves them, all arrays and structs of one size are alike. One that combines
/// them must know that they hold the same numbers.
void use_components(Call& call, const Tensors& in, const Tensors* out) {
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (in[i].type().scalar != Scalar::opaque) continue;
    if (out != nullptr && i < out->size() && (*out)[i].numbers() != in[i].numbers()) {
      reject(name_of("input", i, in[i]), " is ", elements_of(in[i]), ", but ",
             name_of("output", i, (*out)[i]), " is ", elements_of((*out)[i]));
    }
    call.identity.facts.add(Field::components, static_cast<Index>(in[i].numbers()));
  }
}

}  // namespace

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
          reject(name_of("input", i, in), " has extent ", extent, " on axis ", counted_axis(axis),
                 ", which ", ranks, " ranks cannot share equally; pass a Sharding");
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

const GridState& use_grid(Call& call, const Grid& grid) {
  if (grid.state().has_box_axis ? grid.ranks() > call.ranks() : grid.ranks() != call.ranks()) {
    reject("the grid is for ", grid.ranks(), " ranks, but the group has ", call.ranks());
  }
  call.identity.facts.add_extents(grid.state().whole);
  call.identity.facts.add(Field::boxes, static_cast<Index>(grid.state().partition->fingerprint()));
  return grid.state();
}

void use_root(Call& call, int root) {
  require_rank("root", root, call.ranks());
  call.identity.facts.add(Field::root, root);
}

void use_combine(Call& call, Combine combine, const char* role, const Tensors& in) {
  if (combine > Combine::max) {
    reject(static_cast<int>(combine), " is not a value of riffle::Combine");
  }
  call.identity.facts.add(Field::combine, static_cast<Index>(combine));
  const std::optional<Op> op = operator_of(combine);
  if (!op) return;
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (is_defined(*op, in[i])) continue;
    reject(name_of(role, i, in[i]), " is ", elements_of(in[i]), ", which cannot be ",
           combine == Combine::add ? "added" : "compared", "; use Combine::replace");
  }
}

void use_combine(Call& call, Combine combine, const char* role, const Tensors& in,
                 const Tensors& out) {
  use_combine(call, combine, role, in);
  if (combine != Combine::replace) use_components(call, in, &out);
}

void use_reduction(Call& call, const Arguments& arguments, Op op) {
  if (op > Op::avg) reject(static_cast<int>(op), " is not a value of riffle::Op");
  const Tensors& in = arguments.in();
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (is_defined(op, in[i])) continue;
    reject(name_of("input", i, in[i]), " is ", elements_of(in[i]), ", which has no ", name_of(op));
  }
  call.identity.facts.add(Field::reduction, static_cast<Index>(op));
  use_components(call, in, arguments.has_out() ? &arguments.out() : nullptr);
}

bool needs_all_terms(const Call& call, Combine combine, const Tensors& tensors) {
  if (call.memory == Memory::device) return true;
  const auto rounds = [](const ConstTensor& tensor) { return is_short_float(tensor.numbers()); };
  return combine == Combine::add && std::any_of(tensors.begin(), tensors.end(), rounds);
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
