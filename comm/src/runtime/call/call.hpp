#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>

#include <riffle/grid.hpp>
#include <riffle/group.hpp>

#include "comm/src/agreement/signature/identity.hpp"
#include "comm/src/agreement/signature/operation.hpp"
#include "comm/src/plan/builder.hpp"
#include "comm/src/runtime/call/request.hpp"
#include "comm/src/stages/lattice.hpp"
#include "comm/src/stages/stages.hpp"
#include "core/src/arguments.hpp"
#include "core/src/claims.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {

struct GroupState;
class Opening;

/// In place of an axis, which may be any small number, negative too.
inline constexpr int no_axis = std::numeric_limits<int>::max();

/// One call as its operation describes it: what ranks must agree on, and what moves.
struct Call final : Footprint {
  /// It borrows the request.
  Call(const Group& handle, Operation kind, const Request* request = nullptr);

  /// Names the tensors, checks that they are in one memory that this group can use, and makes
  /// them the plan's. Null stands for a list that this rank does not use.
  Arguments use(const Tensors* inputs, const Tensors* outputs, Lead lead = Lead::both);
  /// Throws `Unsupported` if the call would touch a stream that is capturing a graph.
  void require_usable_stream() const {
    if (memory == Memory::device || (stream.fields().on_device && has_tensors())) {
      usable_stream(stream);
    }
  }
  /// For a call that outlives its caller: takes a share in all that it has borrowed.
  void keep_tensors();

  // A call that is kept for later ones has lists of its own, which stand for those of each request.
  void copy_lists();
  void borrow(const Group& handle, const Request& request);
  /// The tensor at that place in a request now lies so much further on.
  void move_tensor(std::size_t given, std::uintptr_t by);
  void let_go() noexcept;

  /// After `keep_tensors` or `copy_lists`.
  template <class Visitor>
  void for_each_kept_tensor(const Visitor& visit) {
    for (Tensors* list : {&kept_in_, &kept_out_}) {
      for (ConstTensor& tensor : *list) visit(tensor);
    }
  }

  bool any_part(const ConstTensor& tensor, bool written, const Test& test) const override;
  const char* pending_name() const override;

  /// Records the form of each tensor, which is all that ranks share before extents.
  void add_forms(const Tensors& tensors, int axis = no_axis, int second_axis = no_axis);
  /// Records the extents off the given axes, from whichever list has elements along them. A rank
  /// with none agrees with everyone.
  void add_extents_but(std::array<const Tensors*, 2> lists, int axis, int second_axis = no_axis);
  void add_extents_but(int axis, int second_axis = no_axis) {
    add_extents_but({in, out}, axis, second_axis);
  }
  void add_extents(const Tensors& tensors);

  /// Once a collective has been described: if it is a derivative, says of which call.
  void name_origin(const Group& handle);
  /// Compares the call with these ranks only, which ascend.
  void keep_to(Span<int> neighbours);

  int rank() const { return plan.me; }
  int ranks() const { return plan.ranks; }
  bool uses_nccl() const;
  /// Whether it is on the host, in a large group, and may block.
  bool may_use_lattice() const;
  /// The group's pool for the call's memory.
  Pool& scratch() const;
  /// The list that names the tensors in a message about the call.
  const Tensors* labels() const;
  bool has_tensors() const { return in != nullptr || out != nullptr; }
  /// As in "riffle::gather on rank 1 of 4".
  std::string context() const;

  GroupState& group;
  Operation operation;
  Mode mode;
  bool checked;
  Seconds timeout;
  Stream stream;
  Memory memory = Memory::host;
  /// For a step of building a route or a grid. It goes before the plan, so that all ranks throw
  /// what any has refused.
  Opening* opening = nullptr;
  /// For a call among neighbours that may hand its short legs on from one to the next.
  std::optional<Lattice> lattice;
  /// For a halo that is filled one axis at a time when the call blocks.
  std::unique_ptr<Stages> sweeps;
  /// For a halo call: its one grid, or that of each field.
  SmallVector<const GridState*, 1> halo_grids;
  Stencil stencil = Stencil::box;
  /// Whether its plan allows `Plan::follow_memory`. The same on all ranks.
  bool may_follow_memory = false;
  /// If set, it throws `InvalidArgument` unless the call can be run now.
  std::function<void(const Call&)> check_run;
  /// If set, it is told of each run that begins.
  std::function<void(const Call&)> note_run;

  Identity identity;
  Plan plan;
  PlanBuilder builder;
  /// If set, a `recv` whose sender has another layout reorders its data here, and leases nothing.
  Pool::Lease reorder_scratch;

 private:
  void take_owners() const;

  const Request* request_;  ///< Null unless it is borrowed.
  /// Where the tensors that the inputs, and the outputs, stand for start in a request.
  std::array<std::size_t, 2> first_given_{};
  mutable Tensors kept_in_;
  mutable Tensors kept_out_;
  mutable bool lacks_owners_ = false;
  SmallVector<std::shared_ptr<const Subject>, 2> subjects_;
};

}  // namespace riffle::detail
