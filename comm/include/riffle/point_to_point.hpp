#pragma once

#include <riffle/group.hpp>
#include <riffle/task.hpp>
#include <riffle/tensor_list.hpp>

// Messages between two ranks match in the order of the calls. Types and shapes must agree, and
// layouts need not. All of these take `partial` tensors.
namespace riffle {

/// In place of a peer, skips that side of a call. Any other negative peer is refused.
inline constexpr int no_rank = MPI_PROC_NULL;

/// May wait for the matching `recv`, so ranks that send to each other use `send_recv`.
Task send(const Group& group, const In& in, int to);
Task recv(const Group& group, const Out& out, int from);
Task send_recv(const Group& group, const In& in, int to, const Out& out, int from);

/// Collective: every rank sends to rank + `by`, round the ring. Extents may differ from rank to
/// rank; an output has those of the input that it receives.
Task shift(const Group& group, const In& in, const Out& out, int by = 1);

}  // namespace riffle
