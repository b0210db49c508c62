// Building routes, and the other calls that look at where particles are.
#include <riffle/route.hpp>

#include <nanobind/stl/pair.h>

#include "python/src/arrays.hpp"

namespace riffle::python {
namespace {

/// Calls `build(group, lists...)`, once the lists have said which stream the group must be on.
template <class Build, class... Lists>
auto built(const Arrays& arrays, const PyGroup& group, const Build& build, const Lists&... lists) {
  const Group on_stream = arrays.on(group);
  return without_gil([&] { return build(on_stream, lists...); });
}

using Optional = std::optional<Integers>;

Route by_splits(const PyGroup& group, Integers send_counts, const Optional& recv_counts) {
  Arrays a("Route.by_splits");
  const auto build = [](const auto&... all) { return Route::by_splits(all...); };
  const IndexList sent = a.integers(send_counts, "send_counts");
  return recv_counts ? built(a, group, build, sent, a.integers(*recv_counts, "recv_counts"))
                     : built(a, group, build, sent);
}

Route by_destination(const PyGroup& group, Integers ranks, const Optional& neighbours) {
  Arrays a("Route.by_destination");
  const auto build = [](const auto&... all) { return Route::by_destination(all...); };
  const IndexList to = a.integers(ranks, "ranks");
  return neighbours ? built(a, group, build, to, a.integers(*neighbours, "neighbours"))
                    : built(a, group, build, to);
}

Route by_pairs(const PyGroup& group, Index rows_in, Integers rows, Integers ranks,
               const Optional& neighbours) {
  Arrays a("Route.by_pairs");
  const auto build = [](const auto&... all) { return Route::by_pairs(all...); };
  const IndexList from = a.integers(rows, "rows");
  const IndexList to = a.integers(ranks, "ranks");
  return neighbours
             ? built(a, group, build, rows_in, from, to, a.integers(*neighbours, "neighbours"))
             : built(a, group, build, rows_in, from, to);
}

Route by_request(const PyGroup& group, const Sharding& sharding, Integers positions) {
  Arrays a("Route.by_request");
  return built(a, group, Route::by_request, sharding, a.integers(positions, "positions"));
}

Route by_ids(const PyGroup& group, Integers owned_ids, Integers needed_ids) {
  Arrays a("Route.by_ids");
  return built(a, group, Route::by_ids, a.integers(owned_ids, "owned_ids"),
               a.integers(needed_ids, "needed_ids"));
}

Route by_buckets(const PyGroup& group, const Sharding& buckets, nb::handle ids, Index align,
                 std::optional<Index> capacity) {
  Arrays a("Route.by_buckets");
  return built(a, group, Route::by_buckets, buckets, a.parameter(ids, "ids"),
               BucketOptions{align, capacity});
}

Route balanced(const PyGroup& group, nb::handle weights) {
  Arrays a("Route.balanced");
  if (std::vector<double> numbers; PyList_Check(weights.ptr()) && nb::try_cast(weights, numbers)) {
    return built(a, group, Route::balanced, numbers);
  }
  return built(a, group, Route::balanced, a.parameter(weights, "weights"));
}

Route to_owners(const PyGroup& group, const Domain& domain, nb::handle positions) {
  Arrays a("Route.to_owners");
  return built(a, group, Route::to_owners, domain, a.parameter(positions, "positions"));
}

Route to_ghosts(const PyGroup& group, const Domain& domain, nb::handle positions, double cutoff) {
  Arrays a("Route.to_ghosts");
  return built(a, group, Route::to_ghosts, domain, a.parameter(positions, "positions"), cutoff);
}

bool is_any_outside(const PyGroup& group, const Domain& domain, nb::handle positions,
                    double margin) {
  Arrays a("any_outside");
  return built(a, group, any_outside, domain, a.parameter(positions, "positions"), margin);
}

Route ragged(const Route& route, const PyGroup& group, Integers counts) {
  Arrays a("Route.ragged");
  const auto build = [&](const Group& g, const IndexList& list) { return route.ragged(g, list); };
  return built(a, group, build, a.integers(counts, "counts"));
}

void bind_box_routes(nb::module_& m) {
  nb::class_<BoxCopy>(m, "BoxCopy",
                      "A box that this rank wants: of which rank's input, and for which of its "
                      "outputs. The target's axis i runs along the source's axis axes[i].")
      .def(nb::init<int, int, Box, int, Box, std::vector<int>, std::vector<int>, bool>(), "rank"_a,
           "source_array"_a, "source"_a, "target_array"_a, "target"_a,
           "axes"_a = std::vector<int>(), "reversed"_a = std::vector<int>(), "negated"_a = false)
      .def_ro("rank", &BoxCopy::rank)
      .def_ro("source_array", &BoxCopy::source_array)
      .def_ro("source", &BoxCopy::source)
      .def_ro("target_array", &BoxCopy::target_array)
      .def_ro("target", &BoxCopy::target)
      .def_ro("axes", &BoxCopy::axes)
      .def_ro("reversed", &BoxCopy::reversed)
      .def_ro("negated", &BoxCopy::negated);
  nb::class_<BoxRoute>(m, "BoxRoute", "Which boxes of which arrays are copies of which.",
                       nb::dynamic_attr())
      .def_static("_by_request", [](const PyGroup& group, const std::vector<BoxCopy>& copies) {
        return without_gil([&] { return BoxRoute::by_request(group.handle, copies); });
      });
  m.def("visible_parts", detail::visible_parts);
}

}  // namespace

void bind_routes(nb::module_& m) {
  bind_box_routes(m);
  traceable_class<Route>(m, "Route",
                         "Which rows go to which ranks. Building one is collective, and blocks.")
      .def_static("by_splits", by_splits, "group"_a, "send_counts"_a, "recv_counts"_a = nb::none(),
                  "The first send_counts[0] rows go to rank 0, and so on.")
      .def_static("by_destination", by_destination, "group"_a, "ranks"_a,
                  "neighbours"_a = nb::none(), "Row i goes to ranks[i], and -1 drops it.")
      .def_static("by_pairs", by_pairs, "group"_a, "rows_in"_a, "rows"_a, "ranks"_a,
                  "neighbours"_a = nb::none(),
                  "Row rows[k] goes to ranks[k]. A row may be named many times.")
      .def_static(
          "by_request", by_request, "group"_a, "sharding"_a, "positions"_a,
          "Output row i is row positions[i] of the whole, of which the inputs are the parts.")
      .def_static("by_ids", by_ids, "group"_a, "owned_ids"_a, "needed_ids"_a,
                  "Output row i is the row, on any rank, whose id is needed_ids[i].")
      .def_static("_by_buckets", by_buckets, "group"_a, "buckets"_a, "ids"_a, "align"_a,
                  "capacity"_a.none())
      .def("_bucket_layout", detail::bucket_layout)
      .def_static("balanced", balanced, "group"_a, "weights"_a,
                  "Keeps the order of the rows, and evens out the sums of their weights.")
      .def_static("to_owners", to_owners, "group"_a, "domain"_a, "positions"_a,
                  "Each particle goes to the rank whose box holds it.")
      .def_static("to_ghosts", to_ghosts, "group"_a, "domain"_a, "positions"_a, "cutoff"_a,
                  "Each rank gets the periodic images that lie in its box grown by cutoff.")
      .def("ragged", ragged, "group"_a, "counts"_a,
           "The route for the values of this one's rows, where row i has counts[i] of them.")
      .def("in_place", &Route::in_place,
           "A copy on which every call puts rows in the order that migrate leaves them in.")
      .def("in_domain", &Route::in_domain, "domain"_a,
           "A copy with the same ghosts, whose periodic shifts are those of that domain's cell.")
      .def("rows_in", &Route::rows_in, "The rows of an input of exchange.")
      .def("rows_out", &Route::rows_out, "The rows of its result.")
      .def("send_counts", &Route::send_counts, "The rows that go to each rank.")
      .def("recv_counts", &Route::recv_counts, "The rows that come from each rank.");
  m.def("any_outside", is_any_outside, "group"_a, "domain"_a, "positions"_a, "margin"_a = 0.0,
        "Collective. Whether any rank holds a particle outside its own box grown by margin.");
}

}  // namespace riffle::python
