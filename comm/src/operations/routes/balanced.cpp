// The route that shares rows out by weight, and keeps their order.
#include <numeric>

#include "comm/src/operations/routes/builder.hpp"

namespace riffle {

using namespace detail;

namespace {

/// The sum of the weights before each row, and then of all.
List<double> running_weights(const ListEngine& lists, const ConstTensor& weights) {
  const Tensors list{weights};
  Arguments(&list, nullptr).require_whole();
  const Scalar scalar = real_part(weights.type()).scalar;
  if (weights.rank() != 1 || (!is_number(scalar) && scalar != Scalar::boolean) ||
      is_complex(weights.type().scalar)) {
    reject("weights need real numbers on one axis, but ", name_of("tensor", 0, weights), " is ",
           to_string(weights.type()), ' ', shape_of(weights));
  }
  List<double> sums = lists.make<double>(weights.size() + 1);
  const auto bad = lists.find([&](steps::Finding found) {
    lists.run(sums.size, steps::ReadWeights{static_cast<const std::byte*>(weights.data()),
                                            weights.stride(0) * weights.type().size, scalar,
                                            weights.size(), sums.data, found});
  });
  if (bad) {
    reject(entry_of("weights", *bad), " is ", lists.read(sums, *bad),
           ", and must be finite and not negative");
  }
  lists.scan(sums);
  return sums;
}

// Both of these give, for each rank, how many of this rank's rows go to the ranks before it.

std::vector<Index> cut_by_number(const std::vector<Index>& rows, int me) {
  const Index before = std::accumulate(rows.begin(), rows.begin() + me, Index{0});
  const EvenCut cut{std::accumulate(rows.begin(), rows.end(), Index{0}), size_of(rows)};
  std::vector<Index> cuts(rows.size());
  for (Index rank = 0; rank < cut.parts; ++rank) {
    cuts[rank] = std::clamp<Index>(cut.begin(rank) - before, 0, rows[me]);
  }
  return cuts;
}

// A row goes to the rank whose share of the total has the middle of its weight. All ranks add the
// loads alike, and each looks only for the marks within its own, so rounding cannot upset the
// order.
std::vector<Index> cut_by_weight(const ListEngine& lists, const List<double>& sums,
                                 const std::vector<double>& loads, int me) {
  const double before = std::accumulate(loads.begin(), loads.begin() + me, 0.0);
  const double total = std::accumulate(loads.begin(), loads.end(), 0.0);
  std::vector<Index> cuts;
  std::vector<double> marks;
  for (std::size_t rank = 0; rank < loads.size(); ++rank) {
    const double mark = total / static_cast<double>(loads.size()) * static_cast<double>(rank);
    if (mark <= before) {
      cuts.push_back(0);
    } else if (mark <= before + loads[me]) {
      marks.push_back(mark - before);
    }
  }
  const List<double> sought = lists.upload(marks);
  const List<Index> found = lists.make(sought.size);
  lists.run(found.size, steps::FindCuts{sums.data, sums.size - 1, sought.data, found.data});
  for (const Index cut : lists.download(found)) cuts.push_back(std::max(cut, cuts.back()));
  cuts.resize(loads.size(), sums.size - 1);
  return cuts;
}

}  // namespace

Route Route::balanced(const Group& group, const ConstTensor& weights) {
  const RouteBuilder builder(group, Operation::balanced);
  try {
    const int me = group.rank();
    const Integers<double> loads((std::vector<double>(group.size())));
    const Integers<Index> rows((std::vector<Index>(group.size())));
    const Tensors all{loads.list[0], rows.list[0]};
    const Tensors mine{partial(all[0], me, 1), partial(all[1], me, 1)};
    List<double> sums;
    builder.step([&](Call& call) {
      const ListEngine lists = builder.lists_like(weights);
      sums = running_weights(lists, weights);
      loads.values()[me] = lists.read(sums, sums.size - 1);
      rows.values()[me] = weights.size();
      call.use(&mine, &all);

      plan_all_gather(call.builder, 0);
    });
    const double total = std::accumulate(loads.values().begin(), loads.values().end(), 0.0);
    if (!std::isfinite(total))
      reject(builder.context(), "the sum of the weights overflows a double");

    std::vector<Index> cuts =
        total > 0 ? cut_by_weight(builder.lists(sums.memory), sums, loads.values(), me)
                  : cut_by_number(rows.values(), me);
    cuts.push_back(weights.size());
    RouteEnds route;
    route.leaving = {weights.size(), std::vector<Index>(group.size()), {}};
    std::adjacent_difference(cuts.begin() + 1, cuts.end(), route.leaving.counts.begin());
    builder.connect(route);
    return Route(builder.finish(std::move(route), false));
  } catch (...) {
    builder.rethrow();
  }
}

}  // namespace riffle
