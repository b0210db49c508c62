#pragma once

#include "kernels/src/host/host_engine.hpp"

namespace riffle::detail {

/// Copies that are made a little at a time and in order, any number of times over.
class SteppedCopies {
 public:
  /// Both must outlive this.
  SteppedCopies(const HostEngine& engine, Span<Copy> copies) : engine_(engine), copies_(copies) {
    for (const Copy& copy : copies) total_ += copy.bytes;
    if (copies.size() > 1) find_blocks();
  }

  Index total_bytes() const { return total_; }
  Index bytes_done() const { return done_; }
  void restart() { done_ = offset_ = 0, next_ = 0; }
  /// Those that it has taken from the copies' regions.
  template <class Visitor>
  void visit_addresses(const Visitor& visit) {
    for (host::WholeBlock& whole : blocks_) {
      visit(whole.block.from.first);
      visit(whole.block.to.first);
    }
  }

  /// Copies about that much more. False if none was left.
  bool step(Index bytes) {
    if (done_ == total_) return false;
    if (done_ > 0 || bytes < total_ || !blocks_.empty()) return step_through(bytes), true;
    engine_.copy(copies_);
    done_ = total_;
    return true;
  }

 private:
  /// Reading the regions of small copies would take a good part of each run's time, so their loops
  /// are worked out once.
  void find_blocks();
  void step_through(Index bytes);
  Index copy_blocks(Index bytes);
  Index copy_part(Index bytes);

  const HostEngine& engine_;
  Span<Copy> copies_;
  RecycledVector<host::WholeBlock> blocks_;  ///< One for each copy, or none.
  Index total_ = 0;
  Index done_ = 0;
  std::size_t next_ = 0;
  Index offset_ = 0;  ///< Within the next copy.
};

}  // namespace riffle::detail
