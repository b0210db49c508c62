#pragma once

#include <array>

#include <riffle/element_type.hpp>

#include "comm/src/system/setup_comm.hpp"
#include "core/src/containers.hpp"
#include "core/src/pool.hpp"

// A collective that does not block must start before the ranks have compared their calls, and MPI
// may overrun a buffer if its arguments differ between ranks. So here they cannot differ. Every
// call is cut into reductions of a few fixed lengths, each length has its own communicator, and
// all have one datatype and one operator. What to do with a block is written in the block.
namespace riffle::detail {

/// What a group needs for uniform reductions.
struct UniformHandles {
  /// Collective.
  explicit UniformHandles(const SetupComm& ranks);
  /// For a group that has failed, whose requests may still use them.
  void abandon();

  /// In blocks. Each is 32 times the last, so that padding stays within a factor of about four.
  static constexpr std::array<int, 3> lengths{1, 32, 1024};

  std::array<Communicator, lengths.size()> comms;
  Datatype block;
  Operator combine;
};

/// Reduces some arrays, and gives the results to all ranks.
class UniformReduction {
 public:
  struct Array {
    Scalar scalar;  ///< A real type, other than a 16-bit float.
    Op op;
    const std::byte* in;  ///< Null stands for zeros.
    std::byte* out;       ///< Null drops the result.
    Index bytes;
  };

  UniformReduction(const UniformHandles& handles, RecycledVector<Array> arrays, Pool& pool);

  /// Copies the inputs, and starts all of the reduction.
  void post(RecycledVector<MPI_Request>& requests) const;
  /// Once those requests are complete: writes the outputs.
  void deliver() const;

 private:
  template <class Visitor>
  void for_each_block(const Visitor& visit) const;

  const UniformHandles& handles_;
  RecycledVector<Array> arrays_;
  std::size_t length_index_ = 0;
  Index used_blocks_ = 0;
  Index blocks_ = 0;
  Pool::Lease staging_;
};

}  // namespace riffle::detail
