#pragma once

#include <memory>

#include "comm/src/agreement/channels/header_messages.hpp"

#include "comm/src/transport/native_buffers.hpp"
#include "comm/src/transport/transfer.hpp"
#include "comm/src/transport/wire.hpp"

namespace riffle::detail {

/// Only what MPI says of itself counts: a wrong guess is a crash, and staging always works.
bool mpi_takes_device_pointers();

/// Moves data with MPI, between any ranks.
class MpiTransport {
 public:
  /// `comm` is the group's for data.
  explicit MpiTransport(MPI_Comm comm);

  static std::unique_ptr<Transfer> by_piggyback(Work& work, HeaderMessages& messages,
                                                const Legs& sends, const Legs& receives,
                                                Pool& pool);
  /// After its data, a rank confirms to the first list that it had not given up while MPI read its
  /// tensors, and waits for the same from the second.
  std::unique_ptr<Transfer> by_messages(Work& work, const Wire& out, const Wire& in,
                                        Span<int> confirms_to, Span<int> confirmed_by);
  /// A reduction, a broadcast or an all-gather, in the reduction that compares the call.
  static std::unique_ptr<Transfer> by_reduction(Work& work, UniformReduction& reduction,
                                                const NativeBuffers& buffers, Pool& host_pool);

  /// The tag for a call's messages.
  int tag_for(const Header& header) const;
  MPI_Comm comm() const { return comm_; }

  /// How many tags there are for calls.
  int tags;

 private:
  MPI_Comm comm_;
};

}  // namespace riffle::detail
