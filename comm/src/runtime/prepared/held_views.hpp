#pragma once

#include <memory>
#include <vector>

#include "comm/src/runtime/call/call.hpp"

namespace riffle::detail {

/// The Views that a prepared body shares with its caller. `Kokkos::resize` gives the caller a new
/// allocation, and a run would then fill the old one, which nobody can see.
class HeldViews {
 public:
  /// Takes over the call's hold on its Views.
  void add(Call& call);
  /// Once all calls have been added: forgets the Views that the caller has not kept.
  void forget_temporaries();
  /// Throws `InvalidArgument` if the caller has since let go of one.
  void require_shared() const {
    for (const auto& view : views_) {
      if (view->holders() == 1) reject_orphan(*view);
    }
  }

 private:
  [[noreturn]] static void reject_orphan(const Owner& view);

  std::vector<std::shared_ptr<const Owner>> views_;
};

}  // namespace riffle::detail
