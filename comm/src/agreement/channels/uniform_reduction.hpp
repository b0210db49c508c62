#pragma once

#include <array>

#include <riffle/element_type.hpp>

#include "comm/src/node/header.hpp"
#include "comm/src/system/backoff.hpp"
#include "comm/src/system/mpi.hpp"
#include "core/src/containers.hpp"
#include "core/src/pool.hpp"

// In a large group, a call that does not block can reach everybody only by one of MPI's
// non-blocking collectives. It must start that before the ranks have compared their calls, and MPI
// may overrun a buffer if its arguments differ between ranks. So here they cannot differ. Every
// call is cut into reductions of one of two lengths, each length has its own communicator, and all
// have one datatype and one operator. Each block of data says what to do with it, and which call it
// belongs to.
namespace riffle::detail {

/// What a group needs for uniform reductions.
struct UniformHandles {
  UniformHandles(MPI_Comm for_short, MPI_Comm for_long);
  /// For a group that has failed, whose requests may still use them.
  void abandon();

  MPI_Comm short_comm;
  MPI_Comm long_comm;
  Datatype block;
  Operator combine;
};

/// The lowest and the highest of the ranks' headers. If those two agree, all do.
struct HeaderRange {
  void include(const HeaderRange& other);

  Header low;
  Header high;
};

/// Compares the ranks' headers, and may reduce some arrays on the way. All ranks get the results.
class UniformReduction : public RecycledObject {
 public:
  struct Array {
    Scalar scalar;  ///< A real type, other than a 16-bit float.
    Op op;
    Index bytes;
    std::byte* out;  ///< Null drops the result.
    /// This rank's term is zeros but for these bytes, which lie from `offset` on.
    Span<std::byte> in;
    Index offset = 0;
  };
  struct Block {
    static constexpr Index capacity = 960;  ///< A multiple of the widest number.

    HeaderRange headers;
    Scalar scalar;  ///< `opaque` in a block that has no numbers.
    Op op;
    std::uint16_t count;
    alignas(8) std::array<std::byte, capacity> numbers;
  };

  explicit UniformReduction(const UniformHandles& handles) : handles_(handles) {}

  /// Before any `begin`. `pool` may be null for one array that fits a block.
  void carry(RecycledVector<Array> arrays, Pool* pool);
  bool carries_data() const { return !arrays_.empty(); }

  void begin(const Header& header);
  /// Copies the inputs, and starts all of the reduction.
  void post();
  /// Done once it is over, or has shown that the ranks differ.
  Progress poll();
  const HeaderRange& headers() const { return headers_; }
  /// After that, if they do not: writes the outputs.
  void deliver();

 private:
  template <class Visitor>
  void for_each_block(const Visitor& visit);
  Block* blocks() { return staging_.data() ? reinterpret_cast<Block*>(staging_.data()) : &only_; }
  /// Where the blocks of the n-th of MPI's reductions start.
  Index first_block_of(Index reduction) const;

  const UniformHandles& handles_;
  RecycledVector<Array> arrays_;
  Index short_reductions_ = 1;
  Index long_reductions_ = 0;
  Block only_;
  Pool::Lease staging_;
  HeaderRange headers_{};
  SmallVector<MPI_Request, 1> requests_;
  Index completed_ = 0;
};

}  // namespace riffle::detail
