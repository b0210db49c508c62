#pragma once

#include <optional>
#include <vector>

#include "comm/src/agreement/signature.hpp"
#include "comm/src/group_state.hpp"
#include "comm/src/plan/plan.hpp"

namespace riffle::detail {

/// Ranks with which a call compares its tensors one to one.
struct Peers {
  std::vector<int> to;
  std::vector<int> from;
  Facts outgoing;
  Facts incoming;
};

/// One call as its operation describes it: what ranks must agree on, and what moves.
struct Call {
  Call(const Group& handle, Operation kind);

  /// Names the tensors, checks that they are in one memory that this group can use, and makes
  /// them the plan's. Null stands for a list that this rank does not use.
  Arguments use(const Tensors* inputs, const Tensors* outputs, Lead lead = Lead::both);

  /// Records the form of each tensor, which is all that ranks share before extents.
  void add_forms(const Tensors& tensors, std::optional<int> axis = {},
                 std::optional<int> second_axis = {});
  /// Records the extents off the given axes, from whichever list has elements along them. A rank
  /// with none agrees with everyone.
  void add_extents_but(int axis, std::optional<int> second_axis = {});
  void add_extents(const Tensors& tensors);

  /// Compares the facts so far with these ranks only.
  void keep_to(const std::vector<int>& neighbours);

  /// Whether ranks compare this call through shared memory.
  bool on_board() const {
    return whole_group && !async && !checked && group.size > 1 && group.all_share_memory();
  }
  /// Whether a native collective is the better way to do one that also has a plan.
  bool prefers_native() const;
  std::string context() const;

  GroupState& group;
  Operation operation;
  bool async;
  bool checked;
  Seconds timeout;
  Stream stream;
  std::uint64_t sequence;  ///< 0 unless collective.
  Memory memory = Memory::host;
  const Tensors* in = nullptr;
  const Tensors* out = nullptr;

  Facts facts;
  /// False where `facts` are compared only with `peers`.
  bool whole_group;
  std::unique_ptr<Peers> peers;
  Plan plan;
  /// Runs at the end, with the header of the first of `peers->from`.
  void (*after)(Call& call, const Signature& header) = nullptr;
};

}  // namespace riffle::detail
