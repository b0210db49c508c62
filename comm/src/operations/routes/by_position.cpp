// The calls that look at where particles are.
#include <numeric>

#include "comm/src/operations/routes/images.hpp"
#include "comm/src/operations/shapes.hpp"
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
      : lists(builder.lists_like(tensor)),
        positions(positions_of(tensor, domain.grid().axes())),
        untilted(lists, domain.state().geometry, positions) {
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
  Untilted untilted;
};

void require_distance(const char* name, double distance) {
  if (std::isfinite(distance) && distance >= 0) return;
  reject("the ", name, " is ", distance, ", and must be finite and not negative");
}

Cutoffs use_cutoff(Call& call, const DomainState& domain, double cutoff, Index particles) {
  require_distance("cutoff", cutoff);
  const Geometry& geometry = domain.geometry;
  const Cutoffs cutoffs = domain.across_faces(cutoff);
  double images = 1;
  bool passes_a_period = false;
  for (int axis = 0; axis < geometry.axes; ++axis) {
    const Ruler& ruler = geometry.rulers[axis];
    if (!ruler.is_periodic) continue;
    images *= 1 + 2 * cutoffs[axis] / ruler.period();
    passes_a_period = passes_a_period || cutoffs[axis] > ruler.period();
  }
  if (passes_a_period && images * static_cast<double>(particles) > most_images) {
    reject("the cutoff is ", cutoff, ", which would give each of this rank's ", particles,
           " particles about ", images,
           " images. With a cutoff of more than a period, there can be ",
           static_cast<Index>(most_images), " in all");
  }
  call.identity.facts.add(Field::cutoff, same_bits<Index>(cutoff + 0.0));
  return cutoffs;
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
  const auto find_owners = [&](Call& call) {
    const Particles p(call, builder, domain, positions);
    Copies leaving =
        find_departures(p.lists, domain.state(), call.rank(), call.ranks(), p.untilted.points);
    if (leaving.lost) reject(p.describe(*leaving.lost), ", and so has no owner");
    leaving.counts[call.rank()] = std::accumulate(leaving.counts.begin(), leaving.counts.end(),
                                                  p.positions.rows, std::minus());
    route.leaving = {p.positions.rows, std::move(leaving.counts), std::move(leaving.rows)};
  };
  builder.connect(route, std::cref(find_owners), &domain.grid().state());
  const std::shared_ptr<RouteState> state = builder.finish(std::move(route), false);
  state->omits_staying = true;
  return Route(state);
}

Route Route::to_ghosts(const Group& group, const Domain& domain, const ConstTensor& positions,
                       double cutoff) {
  const RouteBuilder builder(group, Operation::to_ghosts);
  try {
    const int axes = domain.grid().axes();
    // At first it is a route for the images, which are in order already.
    RouteEnds route;
    Copies ghosts;
    ImageRider rider(ghosts.images, axes, builder.rank());
    const auto find_images = [&](Call& call) {
      const Particles p(call, builder, domain, positions);
      const Cutoffs cutoffs = use_cutoff(call, domain.state(), cutoff, p.positions.rows);
      ghosts = find_ghosts(p.lists, domain.state(), call.rank(), call.ranks(), p.untilted.points,
                           cutoffs);
      if (ghosts.lost) reject(p.describe(*ghosts.lost), ", and so its images cannot be found");
      route.leaving = {p.positions.rows, std::move(ghosts.counts), {}};
      call.opening->raise(Opening::on_device, positions.memory() == Memory::device);
    };
    builder.connect(route, std::cref(find_images), &domain.grid().state(), &rider);
    const ListEngine lists = builder.agreed_lists();
    const List<Image> images = lists.memory() == Memory::host
                                   ? rider.arrived(lists)
                                   : builder.carry(route, lists, ghosts.images, axes);
    route.leaving.rows = std::move(ghosts.rows);
    const std::shared_ptr<RouteState> state =
        builder.finish(std::move(route), true, positions.data());
    state->images = Mirrored<Image>(images);
    Route made(state);
    made.domain_ = make_recycled<Domain>(domain);
    return made;
  } catch (...) {
    builder.rethrow();
  }
}

bool any_outside(const Group& group, const Domain& domain, const ConstTensor& positions,
                 double margin) {
  const RouteBuilder builder(group, Operation::any_outside);
  builder.step([&](Call& call) {
    const Particles p(call, builder, domain, positions);
    require_distance("margin", margin);
    const Cutoffs margins = domain.state().across_faces(margin);
    const GridState& grid = domain.grid().state();
    std::vector<Bounds> boxes;
    for (auto [number, last] = grid.partition->boxes_of(call.rank()); number < last; ++number) {
      if (grid.box(number).empty()) continue;
      Bounds& box = boxes.emplace_back(domain.state().box(number));
      for (int axis = 0; axis < grid.axes(); ++axis) {
        box.low[axis] -= margins[axis];
        box.high[axis] += margins[axis];
      }
    }
    call.opening->raise(Opening::other,
                        has_any_outside(p.lists, p.untilted.points, std::move(boxes)));
  });
  return builder.any_has(Opening::other);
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

}  // namespace riffle
