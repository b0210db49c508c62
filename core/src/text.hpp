#pragma once

#include <atomic>
#include <sstream>
#include <string>

#include <riffle/error.hpp>
#include <riffle/tensor.hpp>

namespace riffle::detail {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

/// Throws `InvalidArgument`. Out of line, so that a call which succeeds builds no message.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject(const Parts&... parts) {
  throw InvalidArgument(text(parts...));
}

/// Rethrows the exception being handled as the same Riffle error, with `context` in front.
/// Running out of memory becomes a `TransportError`.
[[noreturn]] void rethrow_with(const std::string& context, const std::string& appendix = {});

/// This process's rank in `MPI_COMM_WORLD`, once it has made a group.
inline std::atomic<int> world_rank{-1};

/// As in " (on rank 2 of MPI_COMM_WORLD)", for the errors of calls that have no group to name.
std::string on_this_rank();
/// `rethrow_with` and `reject` for such a call.
[[noreturn]] inline void rethrow_from(const std::string& call) {
  rethrow_with(call, on_this_rank());
}
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject_here(const Parts&... parts) {
  reject(parts..., on_this_rank());
}

/// What this thread's caller counts axes and indices from. It is 1 during a call from Fortran.
inline thread_local int first_index = 0;

/// An index as the caller counts it.
inline Index counted(Index index) { return index + first_index; }
/// Likewise. An axis that counts from the end stays as it is.
inline Index counted_axis(Index axis) { return axis < 0 ? axis : counted(axis); }
/// As in `weights[3]`, or in Fortran `weights(4)`.
std::string entry_of(const char* list, Index index);

/// As in `output 1 ("ids")`.
std::string name_of(const char* role, std::size_t index, const ConstTensor& tensor);

/// As in `[2, 3]`.
std::string shape_of(const ConstTensor& tensor);
std::string shape_of(const std::array<Index, max_rank>& extents, int rank);

const char* name_of(Memory memory);
const char* name_of(Op op);

}  // namespace riffle::detail
