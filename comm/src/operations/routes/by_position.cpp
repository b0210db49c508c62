// Routes for particles, which follow from where they are.
#include "comm/src/operations/routes/builder.hpp"
#include "comm/src/operations/shapes.hpp"
#include "kernels/src/lists/positions.hpp"

namespace riffle {

using namespace detail;

namespace {

/// A cutoff of more than a period is for a small box, and one that would give a rank's particles
/// more images than this is taken for a mistake in its units. They would take over a gigabyte.
constexpr double most_images = 2e7;

/// A domain and a rank's particles in it, as steps take them.
struct Particles {
  /// Checks the arguments, and records the domain.
  Particles(Call& call, const RouteBuilder& builder, const Domain& domain,
            const ConstTensor& tensor)
      : lists(builder.lists_like(tensor)),
        geometry(domain.state().geometry),
        positions(positions_of(tensor, geometry.axes)),
        tree(lists.upload(domain.state().tree)),
        home{call.rank(), geometry.axes, {}, {}} {
    call.identity.facts.add_periodic(use_grid(call, domain.grid()));
    call.identity.facts.add(Field::domain, static_cast<Index>(domain.state().fingerprint));
    geometry.tree = tree.data;
    std::copy_n(domain.low(call.rank()).begin(), home.axes, home.low);
    std::copy_n(domain.high(call.rank()).begin(), home.axes, home.high);
  }

  /// As in "row 7 is at (1, nan, 0)".
  std::string describe(Index row) const {
    std::string coordinates;
    for (int axis = 0; axis < geometry.axes; ++axis) {
      std::byte* const x =
          positions.data + row * positions.row_stride + axis * positions.axis_stride;
      const auto read = [&](auto* address) -> double {
        using T = std::remove_pointer_t<decltype(address)>;
        return lists.read(List<T>{address, 1, lists.memory(), nullptr}, 0);
      };
      coordinates +=
          text(axis > 0 ? ", " : "", positions.is_float ? read(reinterpret_cast<float*>(x))
                                                        : read(reinterpret_cast<double*>(x)));
    }
    return text("row ", row, " is at (", coordinates, ')');
  }

  ListEngine lists;
  Geometry geometry;
  steps::Positions positions;
  List<Index> tree;
  steps::Home home;
};

void use_cutoff(Call& call, const Geometry& geometry, double cutoff, Index particles) {
  if (!std::isfinite(cutoff) || cutoff < 0) {
    reject("the cutoff is ", cutoff, ", and must be finite and not negative");
  }
  double images = 1;
  bool passes_a_period = false;
  for (int axis = 0; axis < geometry.axes; ++axis) {
    const Ruler& ruler = geometry.rulers[axis];
    if (!ruler.is_periodic) continue;
    images *= 1 + 2 * cutoff / ruler.period();
    passes_a_period = passes_a_period || cutoff > ruler.period();
  }
  if (passes_a_period && images * static_cast<double>(particles) > most_images) {
    reject("the cutoff is ", cutoff, ", which would give each of this rank's ", particles,
           " particles about ", images,
           " images. With a cutoff of more than a period, there can be ",
           static_cast<Index>(most_images), " in all");
  }
  call.identity.facts.add(Field::cutoff, same_bits<Index>(cutoff + 0.0));
}

}  // namespace

Route Route::to_owners(const Group& group, const Domain& domain, const ConstTensor& positions) {
  const RouteBuilder builder(group, Operation::to_owners);
  RouteEnds route;
  builder.connect(route, [&](Call& call) {
    const Particles p(call, builder, domain, positions);
    const List<Index> owners = p.lists.make(p.positions.rows);
    const auto lost = p.lists.find([&](steps::Finding found) {
      p.lists.run(owners.size,
                  steps::FindOwners{p.geometry, p.home, p.positions, owners.data, found});
    });
    if (lost) reject(p.describe(*lost), ", and so has no owner");
    route.leaving = builder.sort(owners.tensor(), nullptr, owners.size);
  });
  return Route(builder.finish(std::move(route), false));
}

Route Route::to_ghosts(const Group& group, const Domain& domain, const ConstTensor& positions,
                       double cutoff) {
  const RouteBuilder builder(group, Operation::to_ghosts);
  try {
    const int axes = domain.grid().axes();
    // At first it is a route for the images, each of which has a row and a shift.
    RouteEnds route;
    List<Index> rows;
    List<double> shifts;
    builder.connect(route, [&](Call& call) {
      const Particles p(call, builder, domain, positions);
      use_cutoff(call, p.geometry, cutoff, p.positions.rows);
      steps::Ghosts ghosts{p.geometry, p.home, p.positions, cutoff, {}, nullptr, nullptr, nullptr};
      List<Index> starts;
      const auto lost = p.lists.find([&](steps::Finding found) {
        ghosts.found = found;
        starts = p.lists.count_outputs(p.positions.rows, ghosts);
      });
      if (lost) reject(p.describe(*lost), ", and so its images cannot be found");
      const Index images = p.lists.read(starts, p.positions.rows);
      const List<Index> ranks = p.lists.make(images);
      rows = p.lists.make(images);
      shifts = p.lists.make<double>(images * axes);
      p.lists.write_outputs(
          starts,
          steps::Ghosts{
              p.geometry, p.home, p.positions, cutoff, {}, rows.data, ranks.data, shifts.data});
      route.leaving = builder.sort(ranks.tensor(), nullptr, images);
    });
    shifts = builder.carry(route, builder.agree_on_memory(rows.memory), shifts, axes);

    const ListEngine lists = builder.lists(rows.memory);
    route.leaving.extent = positions.extent(0);
    route.leaving.rows = {lists, rows, route.leaving.extent, route.leaving.rows.in(lists)};
    const std::shared_ptr<RouteState> state = builder.finish(std::move(route), true);
    state->shifts = Mirrored<double>(shifts);
    state->axes = axes;
    return Route(state);
  } catch (...) {
    builder.rethrow();
  }
}

void add_images(const Stream& stream, const Route& route, const Tensor& ghost_positions) try {
  const ProfileRegion region("add_images");
  const RouteState& state = *Access::state(route);
  if (!state.shifts) {
    reject("the route is from ", name_of(state.made_as), ", and only Route::to_ghosts has images");
  }
  change_positions(
      stream, ghost_positions, state.axes,
      [&](const ListEngine& lists, const steps::Positions& positions) {
        const Tensors list{ghost_positions};
        Arguments(nullptr, &list).require_out({0, route.rows_out(), "the route delivers"});
        lists.run(positions.rows, steps::AddShifts{positions, state.axes, state.shifts.in(lists)});
      });
} catch (...) {
  rethrow_with("riffle::add_images");
}

void add_images(const Route& route, const Tensor& ghost_positions) {
  add_images(Stream(), route, ghost_positions);
}

}  // namespace riffle
