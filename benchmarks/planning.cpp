// Planning alone, for one rank of many. It needs no MPI and touches no data.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "benchmarks/bench.hpp"
#include "comm/src/plan/grid_planners.hpp"
#include "comm/src/plan/planners.hpp"

namespace riffle::bench {
namespace {

using namespace detail;

/// A plan's size: its pieces, and the spans of their tables.
Index entries_of(const Plan& plan) {
  Index entries = 0;
  for (const Piece& piece : plan.pieces) {
    ++entries;
    for (int i = 0; i < piece.region.rank; ++i) {
      if (const Selection* pick = piece.region.axes[i].pick) entries += pick->end() - pick->begin();
    }
  }
  return entries;
}

Tensors never_touched(const std::vector<Index>& extents) {
  static float number = 0;
  std::vector<Index> strides(extents.size(), 1);
  for (std::size_t i = extents.size() - 1; i > 0; --i) strides[i - 1] = strides[i] * extents[i];
  return {Tensor::wrap(&number, extents, strides)};
}

void time_plan(const char* name, int ranks, const Tensors& in, const Tensors& out,
               const std::function<void(PlanBuilder&)>& planner) {
  std::array<double, 5> seconds{};
  Index entries = 0;
  for (double& sample : seconds) {
    const auto start = std::chrono::steady_clock::now();
    Plan plan(ranks / 3, ranks);
    PlanBuilder builder(plan);
    builder.bind(&in, &out, Lead::both);
    planner(builder);
    builder.finish();
    sample = Seconds(std::chrono::steady_clock::now() - start).count();
    entries = entries_of(plan);
  }
  std::sort(seconds.begin(), seconds.end());
  std::printf("%-28s %7d %12.1f %10lld %10.1f\n", name, ranks, 1e6 * seconds[2],
              static_cast<long long>(entries), 1e9 * seconds[2] / static_cast<double>(entries));
}

void time_plan(const char* name, int ranks, Index rows_in, Index rows_out,
               const std::function<void(PlanBuilder&)>& planner) {
  time_plan(name, ranks, never_touched({rows_in, ranks}), never_touched({rows_out, ranks}),
            planner);
}

/// Making the grid counts too.
void time_halo(const char* name, int ranks, const std::function<Grid()>& make) {
  const int me = ranks / 3;
  const auto with_halo = [&] { return make().periodic({1, 1, 1}).with_halo({2, 2, 2}); };
  const Grid made = with_halo();
  std::vector<Index> shape = made.local_extents(me);
  if (made.state().has_box_axis)
    shape.insert(shape.begin(), static_cast<Index>(made.boxes(me).size()));
  const Tensors field = never_touched(shape);
  time_plan(name, ranks, field, field, [&](PlanBuilder& plan) {
    const Grid grid = with_halo();
    const MappedFields set{Mapping::halo(grid.state(), Stencil::box), {0, 1}};
    plan_boxes(plan, GridPlanner({&set, 1}, me).copies(plan, End::originals, Memory::host));
  });
}

void time_grids() {
  const std::vector<Index> extents{4096, 4096, 4096};
  for (const int side : {2, 4, 16, 64}) {
    time_halo("fill_halo, blocks", side * side * side,
              [&] { return Grid::blocks(extents, {side, side, side}); });
  }
  for (const int ranks : {16, 128, 1024, 16384}) {
    const Grid regular = Grid::compact(extents, ranks);
    std::vector<Box> boxes(ranks);
    for (int rank = 0; rank < ranks; ++rank) boxes[rank] = regular.box(rank);
    std::shuffle(boxes.begin(), boxes.end(), std::mt19937(ranks));
    time_halo("fill_halo, from_boxes", ranks, [&] { return Grid::from_boxes(extents, boxes); });
  }
  // The grid is made beforehand here, since it has far more boxes than a rank plans for.
  for (const int each : {8, 64, 512, 4096}) {
    const int ranks = 27;
    const Grid regular = Grid::compact(extents, each * ranks);
    const Grid coarse = Grid::compact(extents, ranks);
    std::vector<Box> boxes(regular.ranks());
    std::vector<int> owners(regular.ranks());
    for (int box = 0; box < regular.ranks(); ++box) {
      boxes[box] = regular.box(box);
      owners[box] = coarse.owner(boxes[box].begin);
    }
    Grid grid = Grid::from_boxes(extents, boxes, owners);
    time_halo(("fill_halo, " + std::to_string(each) + " boxes each").c_str(), ranks,
              [&] { return grid; });
  }
}

}  // namespace

void time_planning() {
  std::mt19937 random(1);
  std::vector<Index> documents{0};
  for (int i = 0; i < 100000; ++i)
    documents.push_back(documents.back() + 1 + static_cast<Index>(random() % 200));
  std::printf("%-28s %7s %12s %10s %10s\n", "plan", "ranks", "time (us)", "entries", "ns/entry");
  for (const int ranks : {16, 128, 1024, 16384}) {
    const int me = ranks / 3;
    const auto unshard = [&](const char* name, const Sharding& s) {
      time_plan(name, ranks, s.local_size(me), s.length(),
                [&](PlanBuilder& plan) { plan_unshard(plan, {plan, &s, 0}); });
    };
    const auto reshard = [&](const char* name, const Sharding& a, const Sharding& b) {
      time_plan(name, ranks, a.local_size(me), b.local_size(me),
                [&](PlanBuilder& plan) { plan_reshard(plan, a, b, 0); });
    };
    const Sharding zigzag = Sharding::zigzag(Index{1} << 32, ranks);
    const Sharding packed = Sharding::zigzag_documents(documents, ranks);
    unshard("unshard, zigzag", zigzag);
    unshard("unshard, 100,000 documents", packed);
    reshard("reshard, striped to zigzag", Sharding::striped(zigzag.length(), ranks), zigzag);
    reshard("reshard, blocks to documents", Sharding::blocks(packed.length(), ranks), packed);
    time_plan("all_to_all", ranks, ranks, ranks, [&](PlanBuilder& plan) {
      plan_all_to_all(plan, {plan, nullptr, 1}, {plan, nullptr, 0}, true);
    });
  }
  time_grids();
}

}  // namespace riffle::bench
