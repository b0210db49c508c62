#include "comm/src/transport/mpi/uniform_reduction.hpp"

#include <cstring>

#include "core/src/arithmetic.hpp"
#include "kernels/src/host/reduce.hpp"

namespace riffle::detail {
namespace {

struct Block {
  static constexpr Index capacity = 504;

  Scalar scalar;  ///< `opaque` in a block that is only padding.
  Op op;
  std::uint16_t count;
  alignas(8) std::array<std::byte, capacity> numbers;
};
static_assert(sizeof(Block) == 512);

/// More reductions than this take longer than the padding of the next length does.
constexpr Index most_short_reductions = 8;

Index size_of_number(Scalar scalar) {
  Index size = 0;
  visit_real(scalar, [&](auto number) { size = sizeof number; });
  return size;
}

// Blocks of calls that differ are left alone. The ranks' verdict sees to it that nobody reads them.
void combine_blocks(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  for (int i = 0; i < *count; ++i) {
    Block a;  // MPI does not promise that its buffers are aligned.
    Block b;
    std::memcpy(&a, static_cast<char*>(in) + i * sizeof a, sizeof a);
    std::memcpy(&b, static_cast<char*>(in_out) + i * sizeof b, sizeof b);
    if (a.scalar == Scalar::opaque || a.scalar != b.scalar || a.op != b.op) continue;
    reduce_kernel(b.scalar, b.op)({a.numbers.data(), b.numbers.data()}, b.numbers.data(), b.count);
    std::memcpy(static_cast<char*>(in_out) + i * sizeof b, &b, sizeof b);
  }
}

}  // namespace

UniformHandles::UniformHandles(const SetupComm& ranks)
    : block(make_opaque_type(sizeof(Block))), combine(make_operator(combine_blocks)) {
  for (Communicator& comm : comms) comm = ranks.duplicate();
}

void UniformHandles::abandon() {
  for (Communicator& comm : comms) comm.abandon();
  block.abandon();
  combine.abandon();
}

UniformReduction::UniformReduction(const UniformHandles& handles, RecycledVector<Array> arrays,
                                   Pool& pool)
    : handles_(handles), arrays_(std::move(arrays)) {
  for (const Array& array : arrays_) used_blocks_ += divide_up(array.bytes, Block::capacity);
  while (length_index_ + 1 < UniformHandles::lengths.size() &&
         used_blocks_ > most_short_reductions * UniformHandles::lengths[length_index_]) {
    ++length_index_;
  }
  blocks_ = round_up(used_blocks_, UniformHandles::lengths[length_index_]);
  staging_ = pool.lease(checked_product(blocks_, sizeof(Block)));
}

template <class Visitor>
void UniformReduction::for_each_block(const Visitor& visit) const {
  auto* block = reinterpret_cast<Block*>(staging_.data());
  for (const Array& array : arrays_) {
    for (Index at = 0; at < array.bytes; at += Block::capacity) {
      visit(*block++, array, at, std::min(Block::capacity, array.bytes - at));
    }
  }
}

void UniformReduction::post(RecycledVector<MPI_Request>& requests) const {
  for_each_block([](Block& block, const Array& array, Index at, Index bytes) {
    const auto count = static_cast<std::uint16_t>(bytes / size_of_number(array.scalar));
    block = {array.scalar, array.op, count, {}};
    if (array.in != nullptr) std::memcpy(block.numbers.data(), array.in + at, bytes);
  });
  auto* const blocks = reinterpret_cast<Block*>(staging_.data());
  std::fill(blocks + used_blocks_, blocks + blocks_, Block{});
  const int length = UniformHandles::lengths[length_index_];
  for (Index first = 0; first < blocks_; first += length) {
    RIFFLE_MPI(MPI_Iallreduce, MPI_IN_PLACE, blocks + first, length, handles_.block.get(),
               handles_.combine.get(), handles_.comms[length_index_].get(),
               &requests.emplace_back(MPI_REQUEST_NULL));
  }
}

void UniformReduction::deliver() const {
  for_each_block([](const Block& block, const Array& array, Index at, Index bytes) {
    if (array.out != nullptr) std::memcpy(array.out + at, block.numbers.data(), bytes);
  });
}

}  // namespace riffle::detail
