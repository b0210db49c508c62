#pragma once

#include <map>
#include <memory>

#include "comm/src/system/mpi.hpp"
#include "comm/src/transport/native_buffers.hpp"
#include "comm/src/transport/transfer.hpp"
#include "comm/src/transport/wire.hpp"

namespace riffle::detail {

/// Only what MPI says of itself counts: a wrong guess is a crash, and staging always works.
bool mpi_takes_device_pointers();

struct MpiReduction {
  MPI_Datatype type;
  MPI_Op op;
};

/// Moves data with MPI, between any ranks: legs as messages, and collectives as MPI's own.
class MpiTransport {
 public:
  /// Collective. Works on a duplicate of `comm`.
  explicit MpiTransport(MPI_Comm comm);

  std::unique_ptr<Transfer> by_messages(Work& work, const Wire& out, const Wire& in);

  enum Style : std::uint8_t {
    /// The better tuned. It starts only once every rank has agreed to the call.
    blocking,
    nonblocking,
    /// Also on a communicator of its own, where it can meet no other call. Making it is collective.
    nonblocking_alone
  };
  /// `host_pool` is for 16-bit floats, which are reduced as `float`.
  std::unique_ptr<Transfer> by_collective(Work& work, const NativeBuffers& buffers, Style style,
                                          Pool& host_pool);

  /// How to reduce a real type. `avg` sums, and 16-bit floats travel as `float`.
  MpiReduction reduction(Scalar scalar, Op op);
  /// The tag for a call's messages.
  int tag_for(const Header& header) const;
  MPI_Comm comm() const { return comm_.get(); }
  /// For a group that has failed, whose requests may still use the handles.
  void abandon();

  int highest_tag;

 private:
  Communicator comm_;
  std::map<MPI_User_function*, Operator> reducers_;
};

}  // namespace riffle::detail
