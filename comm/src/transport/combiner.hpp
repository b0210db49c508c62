#pragma once

#include "comm/src/transport/work.hpp"
#include "kernels/src/host/reduce.hpp"

namespace riffle::detail {

/// The end of a reduction that travels as legs. It combines the terms on the host, in rank order,
/// so that every rank gets the same bits.
class Combiner {
 public:
  /// With `direct`, consecutive tensors are read and written where they are. The rest get staging.
  Combiner(const Plan& plan, bool direct, Pool& pool);

  /// Copies that must run before `combine`, and after it.
  void add_packs(Jobs& jobs) const;
  void add_unpacks(Jobs& jobs) const;

  /// Once every other rank's leg lies whole at `work.terms[rank]`.
  void combine(Work& work) const;

 private:
  struct Item {
    const Piece* in;
    const Piece* out;
    Address own_term;
    Address result;
    bool packs;
    bool unpacks;
    ReduceKernel kernel;
    Index count;
  };

  const Plan& plan_;
  SmallVector<Item, 2> items_;
  Pool::Lease staging_;
};

}  // namespace riffle::detail
