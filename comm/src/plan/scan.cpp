#include "comm/src/plan/scan.hpp"

#include "comm/src/plan/scratch_rows.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {

void plan_scan(PlanBuilder& plan, const Tensors& in, const Tensors& out, Op op, bool inclusive,
               Pool& pool) {
  Index bytes = 0;
  for (const ConstTensor& tensor : in) bytes += tensor.size() * tensor.type().size;
  // A gather takes log P rounds, where a message to every later rank would take P.
  const bool gathers = plan.ranks() > tuning().one_round_ranks && bytes <= tuning().small_bytes;
  const int own_term = inclusive ? 1 : 0;
  const int terms = plan.me() + own_term;
  const int arriving = gathers ? plan.ranks() : terms;

  ScratchRows scratch(out, arriving, 1, pool);
  plan.bind(&in, &scratch.tensors, Lead::row_order);
  if (gathers) {
    plan.is_collective(Collective::all_gather);
    plan.send_to_all();
  } else {
    const int first = plan.me() + 1 - own_term;
    plan.send_to_ranks(first, plan.ranks() - first);
  }
  for (int peer = 0; peer < arriving; ++peer) plan.receive(peer, {Along::run(0, peer, 1)});

  RecycledVector<Merge> merges;
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (out[i].size() == 0) continue;
    // The least of some flags is their product, whose identity is `true` and not the largest byte.
    const bool is_and = op == Op::min && out[i].numbers() == Scalar::boolean;
    Merge& merge =
        merges.emplace_back(Merge{Region(out[i], Order::row), {}, is_and ? Op::prod : op, true});
    for (int rank = 0; rank < terms; ++rank) {
      merge.terms.emplace_back(scratch.tensors[i], Order::row, Cut::run(0, rank, 1));
    }
  }
  plan.merge(std::move(merges), std::move(scratch.lease));
}

}  // namespace riffle::detail
