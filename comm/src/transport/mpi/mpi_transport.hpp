#pragma once

#include <map>
#include <memory>
#include <optional>

#include "comm/src/agreement/signature_messages.hpp"
#include "comm/src/system/setup_comm.hpp"
#include "comm/src/transport/mpi/uniform_reduction.hpp"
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
  /// Collective. Works on duplicates of the ranks' communicator.
  explicit MpiTransport(const SetupComm& ranks);
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() { retire(std::move(comm_)); }

  static std::unique_ptr<Transfer> by_piggyback(Work& work, SignatureMessages& messages,
                                                const Legs& sends, const Legs& receives,
                                                Pool& pool);
  /// After its data, a rank confirms to the first list that it had not given up while MPI read its
  /// tensors, and waits for the same from the second.
  std::unique_ptr<Transfer> by_messages(Work& work, const Wire& out, const Wire& in,
                                        Span<int> confirms_to, Span<int> confirmed_by);

  /// How a collective is kept from meeting one that differs from it, which MPI does not survive.
  enum Style : std::uint8_t {
    blocking,  ///< It starts only once every rank has agreed to the call.
    uniform,   ///< It is a `UniformReduction`, all of which are alike.
    alone      ///< It has a communicator of its own. Making that is collective.
  };
  struct Manner {
    Style style;
    bool is_zero_copy;  ///< Whether MPI may be reading the tensors themselves, on any rank.
    Seconds timeout;
  };
  /// `host_pool` is for copies, such as 16-bit floats as `float`.
  std::unique_ptr<Transfer> by_collective(Work& work, const NativeBuffers& buffers,
                                          const Manner& manner, Pool& host_pool);
  /// A blocking `all_reduce` among a few ranks. `is_zero_copy` is as in `Manner`.
  std::unique_ptr<Transfer> in_two_rounds(Work& work, const NativeBuffers& buffers,
                                          bool is_zero_copy, Pool& host_pool) const;
  /// Only a group that is too large for one round of messages has them.
  bool has_uniform_handles() const { return uniform_ != nullptr; }
  const UniformHandles& uniform_handles() const { return *uniform_; }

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
  std::unique_ptr<UniformHandles> uniform_;
  std::map<MPI_User_function*, Operator> reducers_;
};

}  // namespace riffle::detail
