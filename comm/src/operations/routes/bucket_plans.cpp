#include "comm/src/operations/routes/bucket_plans.hpp"

#include "comm/src/operations/shapes.hpp"
#include "comm/src/plan/scratch_rows.hpp"
#include "kernels/src/row_sums.hpp"

namespace riffle::detail {
namespace {

/// What a plan of `plan_collecting` points into.
struct CrossingSums {
  ScratchRows rows;
  RecycledVector<SumRows> jobs;
};

/// Has the plan combine the terms of each of `count` crossings, and returns where they then are.
const Tensors& sum_crossings(Call& call, const Tensors& terms, Index count, SumRows job,
                             bool come_first) {
  const Index rows = terms.empty() ? 0 : terms[0].extent(0);
  const auto sums =
      make_recycled<CrossingSums>(CrossingSums{{terms, count, rows, call.scratch()}, {}});
  job.sums = count;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (sums->rows.tensors[i].size() == 0) continue;
    job.read(terms[i]);
    job.to = static_cast<std::byte*>(const_cast<void*>(sums->rows.tensors[i].data()));
    sums->jobs.push_back(job);
  }
  call.builder.keep(sums);
  call.builder.sum_rows({sums->jobs.data(), static_cast<int>(sums->jobs.size()), come_first,
                         sums->rows.lease.bytes()});
  return sums->rows.tensors;
}

/// Has the plan combine the dense rows of the crossings that have left into `out`.
void fold_crossings(Call& call, const RouteState& route, const ListEngine& lists,
                    const Tensors& crossings, const Tensors& out, Combine combine,
                    Pool::Lease scratch) {
  const RouteState::Inverse& order = route.inverse(lists);
  RecycledVector<Fold> folds;
  for (std::size_t i = 0; i < out.size(); ++i) {
    folds.push_back({static_cast<const std::byte*>(crossings[i].data()), Region(out[i], Order::row),
                     crossings[i].extent(1) * crossings[i].type().size, order.rows.in(lists),
                     order.sources.in(lists), route.rows_sent, operator_of(combine)});
  }
  call.builder.fold(std::move(folds), std::move(scratch));
}

}  // namespace

void plan_spreading(Call& call, const RouteState& route, const ListEngine& lists, int dim) {
  const BucketLists& buckets = *route.buckets;
  const Index repeats = buckets.entries_arrived - buckets.crossings_arrived;
  RecycledVector<Merge> merges;
  for (const ConstTensor& out : *call.out) {
    const auto rows = [&](Selection selection) {
      return Region(out, order_of(out, out), call.builder.positions(dim, std::move(selection)).cut);
    };
    if (out.size() > 0 && repeats > 0) {
      merges.push_back({rows({buckets.repeats.in(lists), repeats}),
                        {rows({buckets.originals.in(lists), repeats})},
                        std::nullopt});
    }
    if (out.size() == 0 || buckets.padding.size() == 0) continue;
    // A sum of no terms is zero.
    Merge& zeros = merges.emplace_back(Merge{rows(buckets.padding), {}, Op::sum, true});
    if (!is_number(zeros.to.type.scalar)) zeros.to.type.scalar = Scalar::uint8;
  }
  call.builder.merge(std::move(merges), {});
}

void plan_collecting(Call& call, const RouteState& route, const ListEngine& lists,
                     const Tensors& in, const Tensors& out, Combine combine, Weights weights) {
  const BucketLists& buckets = *route.buckets;
  const RouteState& entries = *buckets.entries;
  SumRows job{};
  job.op = operator_of(combine).value_or(Op::sum);
  if (weights.tensor != nullptr) {
    job.weights = {static_cast<std::byte*>(const_cast<void*>(weights.tensor->data())),
                   spacing_of_entries(*weights.tensor),
                   (weights.are_at_home ? entries.leaving : entries.arriving).rows.in(lists),
                   weights.tensor->type().scalar};
  }
  if (weights.are_at_home) {
    ScratchRows returned(out, entries.rows_sent, route.leaving.extent, call.scratch());
    job.first_terms = buckets.first_leaving.in(lists);
    const Tensors& sums = sum_crossings(call, returned.tensors, route.rows_sent, job, false);
    fold_crossings(call, route, lists, sums, out, combine, std::move(returned.lease));
    call.builder.bind(&in, &returned.tensors, Lead::row_order);
    return plan_exchange_back(call.builder,
                              {entries.partners, {}, {entries.arriving.rows.in(lists)}, 0});
  }
  job.rows = entries.arriving.rows.in(lists);
  job.first_terms = buckets.first_arriving.in(lists);
  const Tensors& sums = sum_crossings(call, in, buckets.crossings_arrived, job, true);
  if (needs_all_terms(call, combine, in)) {
    ScratchRows returned(out, route.rows_sent, route.leaving.extent, call.scratch());
    fold_crossings(call, route, lists, returned.tensors, out, combine, std::move(returned.lease));
    call.builder.bind(&sums, &returned.tensors, Lead::row_order);
    return plan_exchange_back(call.builder, {route.partners, {}, {}, 0});
  }
  call.builder.combine_by(write_of(combine), true);
  call.builder.bind(&sums, &out, Lead::row_order);
  plan_exchange_back(call.builder, {route.partners, {route.leaving.rows.in(lists)}, {}, 0});
}

}  // namespace riffle::detail
