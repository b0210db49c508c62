#pragma once

#include <algorithm>
#include <vector>

#include "comm/src/transport/mpi_reduction.hpp"
#include "comm/src/transport/native_buffers.hpp"
#include "comm/src/transport/transfer.hpp"
#include "core/src/settings.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {

/// Calls `post(offset, count)` for stretches that an `int` can count.
template <class Post>
void in_stretches(Index count, const Post& post) {
  for (Index at = 0; at < count; at += tuning().mpi_count) {
    post(at, static_cast<int>(std::min(tuning().mpi_count, count - at)));
  }
}

/// One tensor's reduction as one round of messages: every rank sends its term to each rank that
/// gets a result, and those combine the terms themselves.
class OneRound {
 public:
  /// `in` has the item's numbers, widened to `size` bytes each.
  OneRound(const Context& context, const NativeBuffers::Item& item, const std::byte* in, Index size,
           MpiReduction how);

  void post(const Native& native, std::vector<MPI_Request>& sends,
            std::vector<MPI_Request>& receives);
  /// Once all messages are done. In rank order, so that every rank gets the same bits.
  void combine(std::byte* result) const;

 private:
  std::byte* staged_term(int peer) const;

  const Context& context_;
  const NativeBuffers::Item& item_;
  const std::byte* in_;
  const std::byte* own_term_ = nullptr;
  Index size_;
  Index count_;
  MpiReduction how_;
  Pool::Lease staging_;
};

}  // namespace riffle::detail
