#pragma once

#include <array>
#include <deque>

#include "comm/src/agreement/comparison.hpp"

namespace riffle::detail {

/// The comparisons of a prepared call's earlier runs, whose verdicts may not be in yet. They let a
/// rank queue several runs on a stream without waiting for its peers' hosts.
class Backlog {
 public:
  Backlog(Links& links, const Audience& audience) {
    for (Comparison*& place : places_) place = &spares_.emplace_back(links, audience);
  }

  bool empty() const { return pushed_ == popped_; }
  bool full() const { return pushed_ - popped_ == places_.size(); }
  /// Takes a comparison that is under way, and gives an idle one in its place.
  Comparison& push(Comparison& comparison) {
    return *std::exchange(places_[pushed_++ % places_.size()], &comparison);
  }
  Comparison& oldest() const { return *places_[popped_ % places_.size()]; }
  void pop() { ++popped_; }

 private:
  /// With the current run, half of what the shallowest queue of letters holds.
  std::array<Comparison*, 7> places_{};
  std::deque<Comparison> spares_;
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
};

}  // namespace riffle::detail
