#pragma once

#include "kernels/src/engine.hpp"

namespace riffle::detail {

/// A schedule's copies, in numbered batches. On a device, a batch is one launch for each kind of
/// shape in it.
///
/// The first job can run as soon as the call begins, and the last runs when all data has arrived.
class Jobs {
 public:
  static constexpr int first = 0;

  /// Adds to the job that is open.
  void add(const Copy& copy) { copies_.push_back(copy); }
  /// Returns its number, and opens the next.
  int close() {
    ends_.push_back(copies_.size());
    return count() - 1;
  }

  /// Whether no job has a copy.
  bool empty() const { return copies_.empty(); }
  int count() const { return static_cast<int>(ends_.size()); }
  int last() const { return count() - 1; }
  Span<Copy> operator[](int job) const {
    const std::size_t begin = job == 0 ? 0 : ends_[job - 1];
    return {copies_.data() + begin, ends_[job] - begin};
  }

 private:
  SmallVector<Copy, 2> copies_;
  SmallVector<std::size_t, 4> ends_;
};

}  // namespace riffle::detail
