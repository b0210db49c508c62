// Shardings, grids and domains.
#include <nanobind/stl/pair.h>
#include <map>

#include <riffle/domain.hpp>
#include <riffle/grid.hpp>
#include <riffle/sharding.hpp>

#include "core/src/grid/state.hpp"
#include "core/src/sharding/rule.hpp"
#include "python/src/arrays.hpp"

namespace riffle::python {
namespace {

using Run = std::pair<Index, Index>;

/// The values of a short list, from any memory.
std::vector<Index> read(Integers list, const char* call, const char* name) {
  Arrays arrays(call);
  const IndexList values = arrays.integers(list, name);
  return values.values(arrays.stream());
}

/// The name of a constructor that makes an equal sharding, and its arguments. A sharding among them
/// is a recipe too.
nb::tuple recipe_of(const detail::ShardingRule& rule) {
  using Kind = detail::ShardingKind;
  const auto recipe = [&](const auto&... arguments) {
    return nb::make_tuple(name_of(rule.kind()), arguments...);
  };
  const auto by_rank = [&](const auto& entry_of) {
    nb::list entries;
    for (int rank = 0; rank < rule.ranks(); ++rank) entries.append(entry_of(rank));
    return nb::tuple(entries);
  };
  const auto runs_of = [&](int rank) {
    nb::list runs;
    for (const auto& [held, slot] : rule.stretches(rank)) runs.append(Run(held.begin, held.size));
    return nb::tuple(runs);
  };
  Index end = 0;
  const auto begin_of = [&](int rank) { return std::exchange(end, end + rule.local_size(rank)); };
  const detail::ShardingRule::Source source = rule.source();
  switch (rule.kind()) {
    case Kind::blocks: return recipe(rule.length(), rule.ranks());
    case Kind::from_sizes: return recipe(by_rank([&](int rank) { return rule.local_size(rank); }));
    case Kind::striped: return recipe(rule.length(), rule.ranks(), rule.stripe());
    case Kind::zigzag: return recipe(rule.length(), rule.ranks(), source.remainder);
    case Kind::zigzag_documents:
      return recipe(nb::tuple(nb::cast(source.cu_seqlens)), rule.ranks(), source.remainder);
    case Kind::at_markers: return recipe(rule.length(), by_rank(begin_of), rule.ranks());
    case Kind::from_segments: return recipe(rule.length(), by_rank(runs_of));
    case Kind::nested: break;
  }
  return recipe(recipe_of(*source.outer), rule.ranks() / source.outer->ranks());
}

/// The constructor, and then the methods, that make an equal grid. Its boxes are in the order of
/// their list, or of their ranks.
nb::tuple recipes_of(const Grid& grid, bool keeps_order) {
  const detail::GridState& state = grid.state();
  const auto by_axis = [&](const auto& values) {
    return nb::tuple(nb::cast(std::vector<Index>(values.begin(), values.begin() + grid.axes())));
  };
  const nb::tuple extents = by_axis(state.whole.end);
  nb::list steps;
  if (const detail::PerAxis blocks = state.partition->ranks_per_axis(); blocks[0] > 0) {
    steps.append(nb::make_tuple("blocks", extents, by_axis(blocks)));
  } else {
    nb::list boxes;
    nb::list owners;
    std::map<int, std::pair<Box, int>> listed;
    for (int rank = 0, number = 0; rank < grid.ranks(); ++rank) {
      for (const Box& box : grid.boxes(rank)) {
        listed[keeps_order ? state.partition->place_in_list(number) : number] = {box, rank};
        ++number;
      }
    }
    for (const auto& [place, entry] : listed)
      boxes.append(entry.first), owners.append(entry.second);
    steps.append(nb::make_tuple("from_boxes", extents, nb::tuple(boxes),
                                state.has_box_axis ? nb::object(nb::tuple(owners)) : nb::none()));
  }
  steps.append(nb::make_tuple("periodic", by_axis(state.periodic)));
  steps.append(nb::make_tuple("with_halo", by_axis(state.below), by_axis(state.above)));
  steps.append(nb::make_tuple("staggered", by_axis(state.staggered),
                              state.keeps_shared ? Shared::kept : Shared::owned));
  steps.append(nb::make_tuple("with_leading_axes", state.leading_axes));
  if (state.depth_below[0] != detail::GridState::all_ghosts)
    steps.append(
        nb::make_tuple("with_depth", by_axis(state.depth_below), by_axis(state.depth_above)));
  nb::list after;
  for (int axis = 0; axis < grid.axes(); ++axis) {
    if (state.carries(axis)) after.append(axis);
  }
  if (state.along != detail::GridState::all_axes)
    steps.append(nb::make_tuple("along", state.along, nb::tuple(after)));
  return nb::tuple(steps);
}

void bind_sharding(nb::module_& m) {
  traceable_class<Sharding>(m, "Sharding",
                            "Which rank holds which positions of an axis. It needs no MPI.")
      .def_static("blocks", Sharding::blocks, "length"_a, "ranks"_a,
                  "One run each. The first length % ranks ranks get one position more.")
      .def_static(
          "from_sizes",
          [](Integers sizes) {
            return Sharding::from_sizes(read(sizes, "Sharding.from_sizes", "sizes"));
          },
          "sizes"_a, "One run each, of the given size.")
      .def_static("striped", Sharding::striped, "length"_a, "ranks"_a, "block"_a = 1,
                  "Rank r holds blocks r, r + P, r + 2P, and so on.")
      .def_static("zigzag", Sharding::zigzag, "length"_a, "ranks"_a,
                  "remainder"_a.noconvert() = Remainder::spread,
                  "Rank r holds chunks r and 2P - 1 - r of 2P, which balances causal attention.")
      .def_static(
          "zigzag_documents",
          [](Integers bounds, int ranks, Remainder remainder) {
            return Sharding::zigzag_documents(
                read(bounds, "Sharding.zigzag_documents", "cu_seqlens"), ranks, remainder);
          },
          "cu_seqlens"_a, "ranks"_a, "remainder"_a.noconvert() = Remainder::spread,
          "A zigzag within each packed document.")
      .def_static(
          "at_markers",
          [](Index length, Integers markers, int ranks) {
            return Sharding::at_markers(length, read(markers, "Sharding.at_markers", "markers"),
                                        ranks);
          },
          "length"_a, "markers"_a, "ranks"_a,
          "Deals the markers as blocks does. A rank holds from its first up to the next rank's.")
      .def_static(
          "from_segments",
          [](Index length, const std::vector<std::vector<Run>>& runs) {
            std::vector<std::vector<Segment>> segments(runs.size());
            for (std::size_t rank = 0; rank < runs.size(); ++rank) {
              for (const auto& [begin, size] : runs[rank]) segments[rank].push_back({begin, size});
            }
            return Sharding::from_segments(length, segments);
          },
          "length"_a, "segments"_a, "For each rank, its runs as (begin, size), in order.")
      .def_static("nested", Sharding::nested, "outer"_a, "inner_ranks"_a,
                  "Rank o * inner_ranks + i holds block i of what outer gives rank o.")
      .def("length", &Sharding::length, "The number of positions.")
      .def("ranks", &Sharding::ranks, "The number of ranks.")
      .def("local_size", &Sharding::local_size, "rank"_a,
           "The extent of a rank's part, with its padding.")
      .def("padding", &Sharding::padding, "rank"_a, "How many of a rank's slots are padding.")
      .def(
          "segments",
          [](const Sharding& sharding, int rank) {
            std::vector<Run> runs;
            for (const auto [begin, size] : sharding.segments(rank)) runs.emplace_back(begin, size);
            return runs;
          },
          "rank"_a, "A rank's runs as (begin, size), in the order in which it holds them.")
      .def("indices", &Sharding::indices, "rank"_a,
           "The position in each of a rank's slots, or -1 for padding.")
      .def("owner", &Sharding::owner, "position"_a, "The rank that holds a position.")
      .def("local_index", &Sharding::local_index, "position"_a,
           "The slot of a position in its owner's part.")
      .def("local_cu_seqlens", &Sharding::local_cu_seqlens, "rank"_a,
           "Where the documents start in a rank's part, and where the last one ends.")
      .def(
          "_recipe", [](const Sharding& sharding) { return recipe_of(sharding.rule()); },
          nb::sig("def _recipe(self) -> tuple[typing.Any, ...]"));
}

void bind_grid(nb::module_& m) {
  nb::class_<Box>(m, "Box", "The cells from begin up to, but not including, end on each axis.")
      .def(nb::init<std::vector<Index>, std::vector<Index>>(), "begin"_a = std::vector<Index>(),
           "end"_a = std::vector<Index>())
      .def_ro("begin", &Box::begin)
      .def_ro("end", &Box::end)
      .def(
          "__eq__", [](const Box& a, const Box& b) { return a == b; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__repr__",
           [](const Box& box) { return nb::str("Box({}, {})").format(box.begin, box.end); });

  traceable_class<Grid>(m, "Grid", "Which rank holds which box of an index space. It needs no MPI.")
      .def_static(
          "blocks",
          [](Integers extents, Integers ranks) {
            return Grid::blocks(read(extents, "Grid.blocks", "extents"),
                                read(ranks, "Grid.blocks", "ranks_per_axis"));
          },
          "extents"_a, "ranks_per_axis"_a,
          "Cuts each axis into blocks. Ranks count with the last axis fastest.")
      .def_static(
          "compact",
          [](Integers extents, int ranks) {
            return Grid::compact(read(extents, "Grid.compact", "extents"), ranks);
          },
          "extents"_a, "ranks"_a, "The blocks with the least surface.")
      .def_static(
          "from_boxes",
          [](Integers extents, const std::vector<Box>& boxes, std::optional<Integers> owners) {
            const std::vector<Index> whole = read(extents, "Grid.from_boxes", "extents");
            if (!owners) return Grid::from_boxes(whole, boxes);
            return Grid::from_boxes(whole, boxes, read(*owners, "Grid.from_boxes", "owners"));
          },
          "extents"_a, "boxes"_a, "owners"_a = nb::none(),
          "One box for each rank, or with owners any number, which axis 0 of a field then counts.")
      .def_static(
          "gathered",
          [](const PyGroup& group, Integers extents, const Box& box) {
            const std::vector<Index> whole = read(extents, "Grid.gathered", "extents");
            return without_gil([&] { return Grid::gathered(group.handle, whole, box); });
          },
          "group"_a, "extents"_a, "my_box"_a,
          "Collective: from_boxes, where each rank knows only its own box.")
      .def(
          "periodic",
          [](const Grid& grid, Integers flags) {
            flags.may_be_bool = true;
            return grid.periodic(read(flags, "Grid.periodic", "flags"));
          },
          "flags"_a, "A copy that wraps round on each axis whose flag is true.")
      .def(
          "with_halo",
          [](const Grid& grid, Integers widths, std::optional<Integers> high) {
            const std::vector<Index> low = read(widths, "Grid.with_halo", "widths");
            return high ? grid.with_halo(low, read(*high, "Grid.with_halo", "high"))
                        : grid.with_halo(low);
          },
          "widths"_a, "high"_a = nb::none(),
          "A copy with that many ghost cells on both sides of a box, or with high that many above.")
      .def(
          "with_depth",
          [](const Grid& grid, Integers depths, std::optional<Integers> high) {
            const std::vector<Index> low = read(depths, "Grid.with_depth", "depths");
            return high ? grid.with_depth(low, read(*high, "Grid.with_depth", "high"))
                        : grid.with_depth(low);
          },
          "depths"_a, "high"_a = nb::none(),
          "A copy with the same fields, whose halo calls move only the ghosts within that "
          "distance.")
      .def(
          "staggered",
          [](const Grid& grid, Integers flags, Shared shared) {
            flags.may_be_bool = true;
            return grid.staggered(read(flags, "Grid.staggered", "flags"), shared);
          },
          "flags"_a, "shared"_a.noconvert() = Shared::owned,
          "A copy on whose flagged axes a box of n cells has n + 1 points.")
      .def("with_leading_axes", &Grid::with_leading_axes, "count"_a,
           "A copy whose fields have that many axes of components before the grid's.")
      .def(
          "along",
          [](const Grid& grid, int axis, std::optional<Integers> after) {
            return after ? grid.along(axis, read(*after, "Grid.along", "after")) : grid.along(axis);
          },
          "axis"_a, "after"_a = nb::none(),
          "A copy whose halo calls cross only that axis's faces, with the ghosts of earlier axes, "
          "or of those in after.")
      .def("axes", &Grid::axes, "The number of axes.")
      .def("ranks", &Grid::ranks, "The number of ranks.")
      .def("extents", &Grid::extents, "The cells on each axis.")
      .def("whole_extents", &Grid::whole_extents, "The points on each axis of the whole array.")
      .def("halo", &Grid::halo, "The width of the halo on each axis.")
      .def("is_periodic", &Grid::is_periodic, "axis"_a, "Whether an axis wraps round.")
      .def("box", &Grid::box, "rank"_a, "The cells that a rank holds.")
      .def("boxes", &Grid::boxes, "rank"_a, "A rank's boxes, in the order of axis 0 of its fields.")
      .def(
          "interior",
          [](const Grid& grid, int rank, std::optional<int> box) {
            return box ? grid.interior(rank, *box) : grid.interior(rank);
          },
          "rank"_a, "box"_a = nb::none(), "Where the own points of a rank's box lie in its fields.")
      .def(
          "owner",
          [](const Grid& grid, Integers cell) {
            return grid.owner(read(cell, "Grid.owner", "cell"));
          },
          "cell"_a, "The rank that holds a cell, or -1 in a hole.")
      .def("neighbours", &Grid::neighbours, "rank"_a,
           "The other ranks whose boxes adjoin a rank's box or reach into its halo.")
      .def("local_extents", &Grid::local_extents, "rank"_a,
           "The shape of a rank's fields: its box, with the halo on both sides.")
      .def(
          "_box_axis",
          [](const Grid& grid, int rank) {
            const auto [first, last] = grid.state().partition->boxes_of(rank);
            return std::vector<int>(grid.state().has_box_axis ? 1 : 0, last - first);
          },
          "The extent of axis 0 of a rank's fields, if that counts its boxes.")
      .def("_leading_axes", [](const Grid& grid) { return grid.state().leading_axes; })
      .def("_recipes", recipes_of,
           nb::sig(
               "def _recipes(self, keeps_order: bool, /) -> tuple[tuple[typing.Any, ...], ...]"));
}

void bind_domain(nb::module_& m) {
  using Corner = std::vector<double>;
  traceable_class<Domain>(m, "Domain",
                          "Which rank owns which part of the physical box from low up to high.")
      .def(nb::init<const Grid&, const Corner&, const Corner&>(), "grid"_a, "low"_a, "high"_a)
      .def_static("from_edges", &Domain::from_edges, "grid"_a, "edges"_a,
                  "The grid's cells have those edges on each axis.")
      .def_static(
          "blocks",
          [](const Corner& low, const Corner& high, Integers ranks_per_axis) {
            return Domain::blocks(low, high,
                                  read(ranks_per_axis, "Domain.blocks", "ranks_per_axis"));
          },
          "low"_a, "high"_a, "ranks_per_axis"_a, "Equal boxes.")
      .def_static(
          "gathered",
          [](const PyGroup& group, const Corner& low, const Corner& high) {
            return without_gil([&] { return Domain::gathered(group.handle, low, high); });
          },
          "group"_a, "my_low"_a, "my_high"_a, "Collective. Each rank gives the corners of its box.")
      .def(
          "periodic",
          [](const Domain& domain, Integers flags) {
            flags.may_be_bool = true;
            return domain.periodic(read(flags, "Domain.periodic", "flags"));
          },
          "flags"_a, "A copy that wraps round on the flagged axes.")
      .def("tilted", &Domain::tilted, "tilt"_a,
           "A copy whose cell is tilted by (xy, xz, yz), or by (xy,) in two dimensions.")
      .def("stretched", &Domain::stretched, "low"_a, "high"_a,
           "A copy with other corners, the same cuts in proportion, and the same tilt.")
      .def("tilt", &Domain::tilt, "As tilted takes it.")
      .def("edges", &Domain::edges, "As from_edges takes them. Empty if the cells are equal.")
      .def(
          "grid", [](const Domain& domain) { return domain.grid(); }, "Its grid.")
      .def(
          "low",
          [](const Domain& d, std::optional<int> rank) { return rank ? d.low(*rank) : d.low(); },
          "rank"_a = nb::none(), "Its lower corner, or that of a rank's box.")
      .def(
          "high",
          [](const Domain& d, std::optional<int> rank) { return rank ? d.high(*rank) : d.high(); },
          "rank"_a = nb::none(), "Its upper corner, or that of a rank's box.");
}

}  // namespace

void bind_layouts(nb::module_& m) {
  bind_sharding(m);
  bind_grid(m);
  bind_domain(m);
}

}  // namespace riffle::python
