#include "comm/src/plan/addresses.hpp"

#include "kernels/src/positions.hpp"
#include "kernels/src/row_sums.hpp"

namespace riffle::detail {

void visit_addresses(Plan& plan, const AddressVisitor& visitor) {
  for (Piece& piece : plan.pieces) visitor.address(piece.region.base);
  if (plan.boxes)
    std::for_each(plan.boxes->origins.begin(), plan.boxes->origins.end(),
                  std::cref(visitor.address));
  for (Fold& fold : plan.folds) visitor.address(fold.to.base);
  for (Merge& merge : plan.merges) {
    visitor.address(merge.to.base);
    for (Region& term : merge.terms) visitor.address(term.base);
  }
  if (plan.shifts != nullptr) visitor.address(plan.shifts->positions.data);
  for (int i = 0; i < plan.sums.count; ++i) {
    visitor.address(plan.sums.jobs[i].from);
    visitor.address(plan.sums.jobs[i].weights.data);
  }
  if (plan.sums.count > 0) visitor.scratch(plan.sums.scratch);
  visitor.scratch(plan.scratch.bytes());
}

}  // namespace riffle::detail
