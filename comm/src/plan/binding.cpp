#include "comm/src/plan/binding.hpp"

#include "kernels/src/positions.hpp"

namespace riffle::detail {

void bind(Plan& plan, Span<Displacement> displacements) {
  const auto displace = [&](std::byte*& address) {
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    const Displacement* const found =
        std::partition_point(displacements.begin(), displacements.end(),
                             [&](const Displacement& d) { return d.end <= number; });
    if (found == displacements.end() || number < found->begin) return;
    address =
        reinterpret_cast<std::byte*>(number + found->by);  // NOLINT(performance-no-int-to-ptr)
  };
  for (Piece& piece : plan.pieces) displace(piece.region.base);
  for (Fold& fold : plan.folds) displace(fold.to.base);
  for (Merge& merge : plan.merges) {
    displace(merge.to.base);
    for (Region& term : merge.terms) displace(term.base);
  }
  if (plan.shifts != nullptr) displace(plan.shifts->positions.data);
}

}  // namespace riffle::detail
