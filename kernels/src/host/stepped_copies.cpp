#include "kernels/src/host/stepped_copies.hpp"

#include "core/src/arithmetic.hpp"
#include "kernels/src/host/transposition.hpp"

namespace riffle::detail {

void SteppedCopies::find_blocks() {
  blocks_.reserve(copies_.size());
  for (const Copy& copy : copies_) {
    // A large one is better shared among threads, or cut into steps.
    const bool is_small = copy.bytes < 2 * tuning().thread_bytes;
    blocks_.push_back(is_small ? host::whole_block(copy, engine_.kernels()) : host::WholeBlock{});
  }
}

void SteppedCopies::step_through(Index bytes) {
  while (bytes > 0 && next_ < copies_.size()) {
    const bool is_block = !blocks_.empty() && blocks_[next_].kernel != nullptr;
    const Index copied = is_block ? copy_blocks(bytes) : copy_part(bytes);
    bytes -= copied;
    done_ += copied;
  }
}

Index SteppedCopies::copy_blocks(Index bytes) {
  const host::WholeBlock* const first = &blocks_[next_];
  const bool in_order = copies_[next_].write > Write::stream;
  Index copied = 0;
  Index count = 0;
  for (; copied < bytes && next_ < blocks_.size() && blocks_[next_].kernel != nullptr; ++count) {
    copied += blocks_[next_++].bytes;
  }
  engine_.share(in_order ? 0 : copied, [&](int part, int parts) {
    for (Index i = count * part / parts; i < count * (part + 1) / parts; ++i)
      first[i].kernel(first[i].block);
  });
  return copied;
}

Index SteppedCopies::copy_part(Index bytes) {
  Copy part = copies_[next_];
  const Index left = part.bytes - offset_;
  if (bytes < left) {
    // Stopping only between cache lines keeps elements and streamed lines whole. A transpose needs
    // many rows at a time.
    const Index pitch = host::matrix_of(part).pitch;
    part.bytes = std::min(left, round_up(bytes, pitch > 0 ? pitch * host::block_side : 64));
  } else {
    part.bytes = left;
  }
  part.from.offset = part.to.offset = offset_;
  engine_.copy(part);
  offset_ = part.bytes == left ? 0 : offset_ + part.bytes;
  if (offset_ == 0) ++next_;
  return part.bytes;
}

}  // namespace riffle::detail
