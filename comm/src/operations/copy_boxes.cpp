// The calls on a `BoxRoute`.
#include "comm/src/operations/box_route.hpp"
#include "comm/src/operations/shapes.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/grid/box_tree.hpp"
#include "core/src/overlap.hpp"
#include "core/src/scalars.hpp"

namespace riffle {

using namespace detail;

namespace {

/// The ends that leave, or those that arrive, with their arrays.
struct BoxSide {
  /// Throws unless the end lies in its array.
  const ConstTensor& array_of(const CopyEnd& end, int me) const {
    const auto copy = [&] {
      return text("copy ", counted(end.number), " of rank ", are_targets ? me : end.peer);
    };
    if (end.array >= size_of(arrays))
      reject(copy(), " names ", role, ' ', counted(end.array), ", but there are ", arrays.size());
    const ConstTensor& array = arrays[end.array];
    bool fits = end.box.axes <= array.rank();
    for (int axis = 0; fits && axis < end.box.axes; ++axis)
      fits = end.box.end[axis] <= array.extent(axis);
    if (!fits) {
      PerAxis first = end.box.begin;
      for (Index& index : first) index = counted(index);
      reject(copy(), " goes from ", shape_of(first, end.box.axes), " to ",
             shape_of(end.box.end, end.box.axes), " in ", name_of(role, end.array, array),
             ", which has shape ", shape_of(array));
    }
    if (end.is_negated && !is_number(array.numbers()))
      reject(copy(), " is negated, but ", name_of(role, end.array, array), " is ",
             to_string(array.type()));
    return array;
  }

  /// With all the axes of the array.
  std::vector<Cells> boxes_of(std::size_t array) const {
    std::vector<Cells> boxes = ends.boxes_of(static_cast<int>(array));
    for (Cells& box : boxes) {
      for (; box.axes < arrays[array].rank(); ++box.axes)
        box.end[box.axes] = arrays[array].extent(box.axes);
    }
    return boxes;
  }

  const CopyEnds& ends;
  const Tensors& arrays;
  const char* role;
  bool are_targets;
};

/// All that the arrays at the two ends of a copy must have in common.
std::uint64_t form_of(const ConstTensor& array, const CopyEnd& end) {
  std::uint64_t hash = mix(mix(array.type().size, static_cast<Index>(array.type().scalar) << 8 |
                                                      static_cast<Index>(array.numbers())),
                           array.fields().type_hash);
  for (int axis = end.box.axes; axis < array.rank(); ++axis)
    hash = mix(hash + 1, array.extent(axis));
  return hash;
}

/// Checks all ends. Each neighbour then compares a hash of the copies between the two.
void use_ends(Call& call, const BoxRouteState& route, const BoxSide& leaving,
              const BoxSide& arriving, Order order) {
  RecycledVector<std::uint64_t> hashes(route.neighbours.size(), order == Order::row ? 2 : 4);
  RecycledVector<const CopyEnd*> own;
  std::size_t own_arrived = 0;
  for (const BoxSide* const side : {&leaving, &arriving}) {
    std::size_t place = 0;
    for (const CopyEnd& end : side->ends.list) {
      const ConstTensor& array = side->array_of(end, call.rank());
      if (end.peer != call.rank()) {
        while (route.neighbours[place] != end.peer) ++place;
        hashes[place] += 2 * mix(mix(form_of(array, end), end.number),
                                 side == &leaving ? call.rank() : end.peer);
      } else if (side == &leaving) {
        own.push_back(&end);
      } else if (const CopyEnd& from = *own[own_arrived++];
                 form_of(leaving.arrays[from.array], from) != form_of(array, end)) {
        const ConstTensor& source = leaving.arrays[from.array];
        reject("copy ", counted(end.number), " is from ", name_of("input", from.array, source),
               ", ", to_string(source.type()), " of shape ", shape_of(source), ", to ",
               name_of("output", end.array, array), ", ", to_string(array.type()), " of shape ",
               shape_of(array),
               ", but their types, and their axes after the box, must be the same");
      }
    }
  }
  // A hash of 0 would agree with any.
  for (std::uint64_t& hash : hashes) hash |= 1;
  call.keep_to(route.neighbours);
  call.identity.pair_hashes = std::move(hashes);
}

bool are_one_array(const ConstTensor& a, const ConstTensor& b) {
  return a.data() == b.data() && a.type() == b.type() && a.rank() == b.rank() &&
         a.fields().strides == b.fields().strides;
}

/// For each output, whether its boxes overlap each other, or any that are read.
std::vector<bool> find_contested(const BoxSide& leaving, const BoxSide& arriving) {
  const std::size_t inputs = leaving.arrays.size();
  std::vector<std::vector<std::size_t>> aliases(arriving.arrays.size());
  const auto use = [&](std::size_t i) {
    return i < inputs ? TensorUse{&leaving.arrays[i], false}
                      : TensorUse{&arriving.arrays[i - inputs], true};
  };
  for_each_clash(inputs + aliases.size(), use, [&](std::size_t output, std::size_t input) {
    aliases[output - inputs].push_back(input);
  });
  std::vector<bool> contested(aliases.size());
  for (std::size_t output = 0; output < aliases.size(); ++output) {
    const std::vector<Cells> boxes = arriving.boxes_of(output);
    const BoxTree tree(boxes);
    const auto meets_another = [&](const Cells& box) {
      return tree.any_overlapping(box, [&](int other) { return &boxes[other] != &box; });
    };
    const auto is_read = [&](std::size_t input) {
      const std::vector<Cells> read = leaving.boxes_of(input);
      return are_one_array(leaving.arrays[input], arriving.arrays[output])
                 ? std::any_of(read.begin(), read.end(), meets_another)
                 : !read.empty();
    };
    contested[output] = std::any_of(boxes.begin(), boxes.end(), meets_another) ||
                        std::any_of(aliases[output].begin(), aliases[output].end(), is_read);
  }
  return contested;
}

template <class Describe>
BoxEnds ends_for_plan(const CopyEnds& ends, const Describe& describe) {
  return [&ends, describe](const auto& visit) {
    for (const CopyEnd& end : ends.list) {
      std::array<Along, max_rank> box;
      for (int axis = 0; axis < end.box.axes; ++axis)
        box[axis] = Along::run(axis, end.box.begin[axis], end.box.extent(axis));
      const auto array = static_cast<std::size_t>(end.array);
      BoxEnd planned{
          end.peer, {array, array + 1}, {box.data(), static_cast<std::size_t>(end.box.axes)}};
      describe(end, planned);
      visit(planned);
    }
  };
}

void copy_along(Call& call, const BoxRouteState& route, const Tensors& in, const Tensors& out,
                Combine combine) {
  if (route.ranks != call.ranks() || route.rank != call.rank())
    reject("the route was built for rank ", route.rank, " of ", route.ranks);
  const bool is_back = call.operation == Operation::copy_boxes_back;
  const BoxSide leaving{is_back ? route.targets : route.sources, in, "input", is_back};
  const BoxSide arriving{is_back ? route.sources : route.targets, out, "output", !is_back};
  call.identity.facts.add(Field::route, static_cast<Index>(route.made_by));
  call.identity.facts.add(Field::route_group, static_cast<Index>(route.made_in));
  call.use(&in, &out).require_whole();
  use_combine(call, combine, "output", out);
  Arguments(nullptr, &out).require_disjoint();
  const Tensors& leading = out.empty() ? in : out;
  const Order order =
      !leading.empty() && leading[0].layout() == Layout::left && leading[0].rank() > 1
          ? Order::column
          : Order::row;
  use_ends(call, route, leaving, arriving, order);

  const std::vector<bool> contested = find_contested(leaving, arriving);
  const auto must_merge = [&](const CopyEnd& end) {
    return end.is_negated || contested[end.array];
  };
  const bool on_device = call.memory == Memory::device;
  const bool any_must =
      std::any_of(arriving.ends.list.begin(), arriving.ends.list.end(), must_merge);
  // A plan writes all that arrives in one way.
  const bool merges_all = combine != Combine::replace && (any_must || on_device);
  if (combine != Combine::replace && !merges_all) call.builder.combine_by(write_of(combine), false);
  const auto leave = [](const CopyEnd& end, BoxEnd& planned) {
    planned.turn = end.is_turned ? &end.turn : nullptr;
  };
  const auto arrive = [&](const CopyEnd& end, BoxEnd& planned) {
    planned.is_merged = merges_all || must_merge(end);
    planned.is_negated = end.is_negated;
    planned.place = is_back ? 0 : static_cast<int>(end.number);
  };
  plan_boxes(call.builder,
             {ends_for_plan(leaving.ends, leave), ends_for_plan(arriving.ends, arrive), &in, order,
              !on_device, &out, combine, needs_all_terms(call, combine, out),
              any_must || merges_all ? &call.scratch() : nullptr});
}

Task copy_along(const Group& group, Operation operation, const BoxRoute& route, const In& in,
                const Out& out, Combine combine) {
  const BoxRouteState& state = *Access::state(route);
  Request request(operation, &in.list(), &out.list(), {static_cast<int>(combine)});
  return execute(group, request.by(&state),
                 [&](Call& call) { copy_along(call, state, in.list(), out.list(), combine); });
}

}  // namespace

Task copy_boxes(const Group& group, const BoxRoute& route, const In& in, const Out& out,
                Combine combine) {
  return copy_along(group, Operation::copy_boxes, route, in, out, combine);
}

Task copy_boxes_back(const Group& group, const BoxRoute& route, const In& in, const Out& out,
                     Combine combine) {
  return copy_along(group, Operation::copy_boxes_back, route, in, out, combine);
}

}  // namespace riffle
