#include "comm/src/agreement/channels/uniform_reduction.hpp"

#include <cstring>
#include <tuple>

#include "comm/src/agreement/signature/signature.hpp"
#include "core/src/arithmetic.hpp"
#include "kernels/src/host/reduce.hpp"

namespace riffle::detail {
namespace {

using UniformBlock = UniformReduction::Block;
static_assert(sizeof(UniformBlock) <= 1024);

/// The blocks in a long reduction. A short one has one.
constexpr Index long_length = 128;
/// More than this take longer than a long one that is mostly padding.
constexpr Index most_short_reductions = 17;

// A rank without a shape comes last both ways, so it is kept only if no rank has one. The purpose
// comes first, so that the low one is a rank that is moving data if any is. Among equals, the
// lowest rank is kept.
auto low_key(const Header& h) {
  return std::make_tuple(Purpose{h.purpose}, h.sequence, h.call, bool{h.is_started}, h.shape - 1,
                         std::uint32_t{h.remark});
}

auto high_key(const Header& h) {
  return std::make_tuple(-static_cast<int>(h.purpose), ~h.sequence, ~h.call, !h.is_started,
                         ~h.shape, std::uint32_t{h.remark});
}

// The numbers of calls that differ are left alone, and nobody reads them.
void combine_blocks(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  for (int i = 0; i < *count; ++i) {
    UniformBlock a;  // MPI does not promise that its buffers are aligned.
    UniformBlock b;
    std::memcpy(&a, static_cast<char*>(in) + i * sizeof a, sizeof a);
    std::memcpy(&b, static_cast<char*>(in_out) + i * sizeof b, sizeof b);
    b.headers.include(a.headers);
    if (a.scalar != Scalar::opaque && a.scalar == b.scalar && a.op == b.op) {
      reduce_kernel(b.scalar, b.op)({a.numbers.data(), b.numbers.data()}, b.numbers.data(),
                                    b.count);
    }
    std::memcpy(static_cast<char*>(in_out) + i * sizeof b, &b, sizeof b);
  }
}

}  // namespace

UniformHandles::UniformHandles(MPI_Comm for_short, MPI_Comm for_long)
    : short_comm(for_short),
      long_comm(for_long),
      block(make_opaque_type(sizeof(UniformBlock))),
      combine(make_operator(combine_blocks)) {}

void UniformHandles::abandon() {
  block.abandon();
  combine.abandon();
}

void HeaderRange::include(const HeaderRange& other) {
  if (low_key(other.low) < low_key(low)) low = other.low;
  if (high_key(other.high) < high_key(high)) high = other.high;
}

// The first is always short, so that calls of any two lengths meet.
void UniformReduction::carry(RecycledVector<Array> arrays, Pool* pool) {
  arrays_ = std::move(arrays);
  Index used = 0;
  for (const Array& array : arrays_) used += divide_up(array.bytes, Block::capacity);
  if (used <= 1) return;
  short_reductions_ = used <= most_short_reductions ? used : 1;
  long_reductions_ = divide_up(used - short_reductions_, long_length);
  const Index reductions = short_reductions_ + long_reductions_;
  staging_ = pool->lease(checked_product(first_block_of(reductions), sizeof(Block)));
  requests_.reserve(reductions);
}

Index UniformReduction::first_block_of(Index reduction) const {
  return reduction + std::max<Index>(reduction - short_reductions_, 0) * (long_length - 1);
}

template <class Visitor>
void UniformReduction::for_each_block(const Visitor& visit) {
  Block* block = blocks();
  for (const Array& array : arrays_) {
    for (Index at = 0; at < array.bytes; at += Block::capacity) {
      visit(*block++, array, at, std::min(Block::capacity, array.bytes - at));
    }
  }
}

void UniformReduction::begin(const Header& header) {
  headers_ = {header, header};
  requests_.clear();
  completed_ = 0;
}

void UniformReduction::post() {
  const Index reductions = short_reductions_ + long_reductions_;
  const Block empty{headers_, Scalar::opaque, Op::sum, 0, {}};
  Block* unused = blocks();
  for_each_block([&](Block& block, const Array& array, Index at, Index bytes) {
    block = empty;
    block.scalar = array.scalar;
    block.op = array.op;
    block.count = static_cast<std::uint16_t>(bytes / bytes_of(array.scalar));
    const Index begin = std::max(at, array.offset);
    const Index end = std::min(at + bytes, array.offset + size_of(array.in));
    if (begin < end) {
      std::memcpy(&block.numbers[begin - at], &array.in[begin - array.offset], end - begin);
    }
    ++unused;
  });
  std::fill(unused, blocks() + first_block_of(reductions), empty);
  for (Index i = 0; i < reductions; ++i) {
    const bool is_short = i < short_reductions_;
    RIFFLE_MPI(MPI_Iallreduce, MPI_IN_PLACE, blocks() + first_block_of(i),
               is_short ? 1 : static_cast<int>(long_length), handles_.block.get(),
               handles_.combine.get(), is_short ? handles_.short_comm : handles_.long_comm,
               &requests_.emplace_back(MPI_REQUEST_NULL));
  }
}

Progress UniformReduction::poll() {
  const Index before = completed_;
  const auto is_over = [&] {
    return completed_ == short_reductions_ + long_reductions_ ||
           conflict(headers_.low, headers_.high);
  };
  while (!is_over() && completed_ < size_of(requests_) && test(requests_[completed_])) {
    headers_.include(blocks()[first_block_of(completed_++)].headers);
  }
  return is_over() ? Progress::done : completed_ > before ? Progress::moved : Progress::idle;
}

void UniformReduction::deliver() {
  for_each_block([](const Block& block, const Array& array, Index at, Index bytes) {
    if (array.out != nullptr) std::memcpy(array.out + at, block.numbers.data(), bytes);
  });
}

}  // namespace riffle::detail
