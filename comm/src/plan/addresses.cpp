#include "comm/src/plan/addresses.hpp"

#include "kernels/src/positions.hpp"

namespace riffle::detail {

void visit_addresses(Plan& plan, const AddressVisitor& visitor) {
  for (Piece& piece : plan.pieces) visitor.address(piece.region.base);
  for (Fold& fold : plan.folds) visitor.address(fold.to.base);
  for (Merge& merge : plan.merges) {
    visitor.address(merge.to.base);
    for (Region& term : merge.terms) visitor.address(term.base);
  }
  if (plan.shifts != nullptr) visitor.address(plan.shifts->positions.data);
  visitor.scratch(plan.scratch.bytes());
}

}  // namespace riffle::detail
