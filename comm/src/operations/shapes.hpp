#pragma once

#include "comm/src/plan/planners.hpp"
#include "comm/src/runtime/call/call.hpp"

// Checks and facts that several operations share.
namespace riffle::detail {

/// Checks that each output is its input, cut into equal parts along one axis and with a part from
/// every rank joined along another. Either may be `no_axis`; the others must exist.
void require_equal_parts(const Arguments& arguments, int ranks, int split, int join);

/// Checks that a sharding is for this many ranks, and records it. Null stands for equal parts.
void use_sharding(Call& call, const Sharding* sharding);
/// Likewise.
const GridState& use_grid(Call& call, const Grid& grid);
void use_root(Call& call, int root);
/// Checks that the outputs can take the inputs, which a message calls by `role`, in that way.
void use_combine(Call& call, Combine combine, const char* role, const Tensors& in,
                 const Tensors& out);
/// The same for tensors whose partners are not in a list of this rank.
void use_combine(Call& call, Combine combine, const char* role, const Tensors& in);
void use_reduction(Call& call, const Arguments& arguments, Op op);
/// Whether the terms of a combination must all have arrived before any is combined. Otherwise the
/// host takes each as it comes.
bool needs_all_terms(const Call& call, Combine combine, const Tensors& tensors);

/// Checks and records a call between whole tensors and this rank's parts of them.
/// `whole_is_input` tells `scatter` from `gather`. The wholes may be absent.
Split use_split(Call& call, const Arguments& arguments, const Sharding* sharding, int dim,
                bool whole_is_input);

}  // namespace riffle::detail
