#pragma once

#include <memory>
#include <optional>

#include "comm/src/schedule/path.hpp"
#include "comm/src/transport/combiner.hpp"
#include "comm/src/transport/native_buffers.hpp"
#include "comm/src/transport/wire.hpp"

namespace riffle::detail {

/// Legs to and from single peers, in the order in which to serve them.
struct Traffic {
  bool empty() const { return sends.empty() && receives.empty(); }

  Legs sends;
  Legs receives;
};

/// How a plan is carried out along a path: which legs go which way, their messages and staging, and
/// the kernels' jobs. It does not change once it is made, and serves any number of runs.
///
/// On the host it holds no address of a tensor, but only the plan's regions. So it serves any
/// tensors that the plan is bound to.
struct Schedule {
  struct Messages : RecycledObject {
    Traffic legs;
    std::optional<Wire> out;
    std::optional<Wire> in;
    // The peers of the legs that are confirmed.
    SmallVector<int, 2> confirms_to;
    SmallVector<int, 2> confirmed_by;
  };

  /// `local_rank_of` is -1 for each rank that shares no memory with this one, or empty if none
  /// does. `staging` is in the path's space.
  Schedule(const Plan& planned, const Path& chosen, Span<int> local_rank_of, Pool& staging);

  const Plan& plan;
  const Path path;
  Traffic eager;
  Traffic ring;
  Traffic piggybacks;
  Traffic relayed;
  // Each of these is null where the call has no use for it.
  std::unique_ptr<Messages> messages;
  std::unique_ptr<NativeBuffers> native;
  std::optional<Combiner> combiner;
  Jobs jobs;
  /// The part of the plan's own copies that is in no job.
  Span<Copy> own;

 private:
  void deal(const Legs& legs, Legs Traffic::* side, Span<int> local_rank_of);
  void add_messages(Span<int> local_rank_of, Pool& staging);
};

}  // namespace riffle::detail
