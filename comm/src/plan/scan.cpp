#include "comm/src/plan/scan.hpp"

#include <riffle/sharding.hpp>

#include "comm/src/plan/scratch_rows.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {

namespace {

/// The least of some flags is their product, whose identity is `true` and not the largest byte.
Op operator_for(const ConstTensor& tensor, Op op) {
  return op == Op::min && tensor.numbers() == Scalar::boolean ? Op::prod : op;
}

}  // namespace

void describe_scan(PlanBuilder& plan, const Tensors& in, const Tensors& out,
                   const ScanOptions& options) {
  auto scan = std::make_unique<Scan>();
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (out[i].size() == 0) continue;
    scan->terms.emplace_back(in[i], Order::row);
    scan->results.emplace_back(out[i], Order::row);
    scan->ops.push_back(operator_for(out[i], options.op));
  }
  scan->is_inclusive = options.is_inclusive;
  scan->is_reverse = options.is_reverse;
  plan.is_scan(std::move(scan));
}

void plan_scan(PlanBuilder& plan, const Tensors& in, const Tensors& out, const ScanOptions& options,
               Pool& pool) {
  const auto [op, inclusive, reverse] = options;
  Index bytes = 0;
  for (const ConstTensor& tensor : in) bytes += tensor.size() * tensor.type().size;
  // A gather takes log P rounds, where a message to every later rank would take P.
  const bool gathers = plan.ranks() > tuning().one_round_ranks && bytes <= tuning().small_bytes;
  const int own_term = inclusive ? 1 : 0;
  const Segment earlier{0, plan.me() + own_term};
  const Segment later{plan.me() + 1 - own_term, plan.ranks() - plan.me() - 1 + own_term};
  const Segment terms = reverse ? later : earlier;
  const Segment readers = reverse ? earlier : later;
  const Segment arriving = gathers ? Segment{0, plan.ranks()} : terms;

  ScratchRows scratch(out, arriving.size, 1, pool);
  plan.bind(&in, &scratch.tensors, Lead::row_order);
  if (gathers) {
    plan.is_collective(Collective::all_gather);
    plan.send_to_all();
  } else {
    plan.send_to_ranks(static_cast<int>(readers.begin), static_cast<int>(readers.size));
  }
  for (Index row = 0; row < arriving.size; ++row) {
    plan.receive(static_cast<int>(arriving.begin + row), {Along::run(0, row, 1)});
  }

  RecycledVector<Merge> merges;
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (out[i].size() == 0) continue;

    Merge& merge =
        merges.emplace_back(Merge{Region(out[i], Order::row), {}, operator_for(out[i], op), true});
    for (Index rank = terms.begin; rank < terms.begin + terms.size; ++rank) {
      merge.terms.emplace_back(scratch.tensors[i], Order::row,
                               Cut::run(0, rank - arriving.begin, 1));
    }
  }
  plan.merge(std::move(merges), std::move(scratch.lease));
}

}  // namespace riffle::detail
