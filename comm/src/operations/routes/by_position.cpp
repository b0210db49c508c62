// The calls that look at where particles are.
#include <numeric>

#include "comm/src/operations/routes/builder.hpp"
#include "comm/src/operations/shapes.hpp"
#include "core/src/process.hpp"
#include "kernels/src/host/particles.hpp"
#include "kernels/src/lists/particles.hpp"
#include "kernels/src/lists/sifting.hpp"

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
      : lists(builder.lists_like(tensor)), positions(positions_of(tensor, domain.grid().axes())) {
    call.identity.facts.add_periodic(use_grid(call, domain.grid()));
    call.identity.facts.add(Field::domain, static_cast<Index>(domain.state().fingerprint));
  }

  /// As in "row 7 is at (1, nan, 0)".
  std::string describe(Index row) const {
    std::string coordinates;
    for (int axis = 0; axis < positions.axes; ++axis) {
      std::byte* const x = positions.address(row, axis);
      const auto read = [&](auto* address) -> double {
        using T = std::remove_pointer_t<decltype(address)>;
        return lists.read(List<T>{address, 1, lists.memory(), nullptr}, 0);
      };
      coordinates +=
          text(axis > 0 ? ", " : "", positions.is_float ? read(reinterpret_cast<float*>(x))
                                                        : read(reinterpret_cast<double*>(x)));
    }
    return text("row ", counted(row), " is at (", coordinates, ')');
  }

  ListEngine lists;
  Positions positions;
};

void require_distance(const char* name, double distance) {
  if (std::isfinite(distance) && distance >= 0) return;
  reject("the ", name, " is ", distance, ", and must be finite and not negative");
}

void use_cutoff(Call& call, const Geometry& geometry, double cutoff, Index particles) {
  require_distance("cutoff", cutoff);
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

/// Checks them, and joins them.
std::vector<double> corners_of(const std::vector<double>& low, const std::vector<double>& high) {
  if (low.size() != high.size() || low.empty() || low.size() > max_rank) {
    reject("my_low has ", low.size(), " entries and my_high has ", high.size(),
           ", but both need one for each of 1 to ", max_rank, " axes");
  }
  for (std::size_t axis = 0; axis < low.size(); ++axis) {
    if (std::isfinite(high[axis] - low[axis]) && low[axis] <= high[axis]) continue;
    reject("the box goes from ", low[axis], " to ", high[axis], " on axis ", counted_axis(axis),
           ", and needs a finite length that is not negative");
  }
  std::vector<double> corners = low;
  corners.insert(corners.end(), high.begin(), high.end());
  return corners;
}

}  // namespace

Route Route::to_owners(const Group& group, const Domain& domain, const ConstTensor& positions) {
  const RouteBuilder builder(group, Operation::to_owners);
  RouteEnds route;
  builder.connect(route, [&](Call& call) {
    const Particles p(call, builder, domain, positions);
    Copies leaving = find_departures(p.lists, domain.state(), call.rank(), p.positions);
    if (leaving.lost) reject(p.describe(*leaving.lost), ", and so has no owner");
    leaving.counts[call.rank()] = std::accumulate(leaving.counts.begin(), leaving.counts.end(),
                                                  p.positions.rows, std::minus());
    route.leaving = {p.positions.rows, std::move(leaving.counts), std::move(leaving.rows)};
  });
  const std::shared_ptr<RouteState> state = builder.finish(std::move(route), false);
  state->omits_staying = true;
  return Route(state);
}

Route Route::to_ghosts(const Group& group, const Domain& domain, const ConstTensor& positions,
                       double cutoff) {
  const RouteBuilder builder(group, Operation::to_ghosts);
  try {
    const int axes = domain.grid().axes();
    // At first it is a route for the shifts, which are in order already.
    RouteEnds route;
    Copies ghosts;
    builder.connect(route, [&](Call& call) {
      const Particles p(call, builder, domain, positions);
      use_cutoff(call, domain.state().geometry, cutoff, p.positions.rows);
      ghosts = find_ghosts(p.lists, domain.state(), call.rank(), p.positions, cutoff);
      if (ghosts.lost) reject(p.describe(*ghosts.lost), ", and so its images cannot be found");
      route.leaving = {positions.rows(), std::move(ghosts.counts), {}};
    });
    const List<double> shifts =
        builder.carry(route, builder.agree_on_memory(positions.memory()), ghosts.shifts, axes);
    route.leaving.rows = std::move(ghosts.rows);
    const std::shared_ptr<RouteState> state =
        builder.finish(std::move(route), true, positions.data());
    state->shifts = Mirrored<double>(shifts);
    state->axes = axes;
    return Route(state);
  } catch (...) {
    builder.rethrow();
  }
}

bool any_outside(const Group& group, const Domain& domain, const ConstTensor& positions,
                 double margin) {
  const RouteBuilder builder(group, Operation::any_outside);
  const Integers<Index> most({0});
  builder.all_reduce(most, Op::max, [&](Call& call) {
    const Particles p(call, builder, domain, positions);
    require_distance("margin", margin);
    const bool is_empty = domain.grid().state().box(call.rank()).empty();
    Bounds box = domain.state().box(call.rank());
    for (int axis = 0; axis < p.positions.axes && !is_empty; ++axis) {
      box.low[axis] -= margin;
      box.high[axis] += margin;
    }
    most.values()[0] = has_any_outside(p.lists, p.positions, box) ? 1 : 0;
  });
  return most.values()[0] > 0;
}

Domain Domain::gathered(const Group& group, const std::vector<double>& my_low,
                        const std::vector<double>& my_high) {
  const RouteBuilder builder(group, Operation::gathered_domain);
  Integers<double> mine;
  Integers<double> all;
  builder.step([&](Call& call) {
    mine = Integers<double>(corners_of(my_low, my_high));
    all = Integers<double>(std::vector<double>(mine.values().size() * call.ranks()));
    call.identity.facts.add(Field::grid_axes, size_of(my_low));
    call.use(&mine.list, &all.list);

    plan_all_gather(call.builder, 0);
  });
  try {
    return domain_of_boxes(all.values(), static_cast<int>(my_low.size()));
  } catch (...) {
    rethrow_with(text("riffle::Domain::gathered in a group of ", group.size()));
  }
}

void add_images(const Stream& stream, const Route& route, const Tensor& ghost_positions) try {
  const ProfileRegion region("add_images");
  const RouteState& state = *Access::state(route);
  if (!state.shifts) {
    reject("the route is from ", name_of(state.made_as), ", and only Route::to_ghosts has images");
  }
  if (is_recording) {
    reject(
        "it is a local call, so in the body of a prepare it would run once and not be recorded; ",
        "use fill_ghosts, which shifts the positions in every run");
  }
  change_positions(
      stream, ghost_positions, state.axes,
      [&](const ListEngine& lists, const Positions& positions) {
        const Tensors list{shaped_as_rows(ghost_positions)};
        Arguments(nullptr, &list).require_out({0, route.rows_out(), "the route delivers"});
        const AddShifts job{positions, state.shifts.in(lists)};
        lists.memory() == Memory::host ? host::add_shifts(HostEngine(stream), job)
                                       : lists.launch(positions.rows, job);
      });
} catch (...) {
  rethrow_from("riffle::add_images");
}

void add_images(const Route& route, const Tensor& ghost_positions) {
  add_images(Stream(), route, ghost_positions);
}

}  // namespace riffle
