#pragma once

#include <algorithm>

namespace riffle::detail {

/// The recent trials of one way of moving data against its rival, which is ahead at first.
class Votes {
 public:
  bool is_ahead() const { return votes_ > 0; }
  bool is_settled() const { return votes_ == -most_votes || votes_ == most_votes + 1; }
  /// `trial` is the cost of whichever is behind. This way wins at under `bar` of its rival's cost.
  void count(double trial, double usual, double bar) {
    const bool has_won = is_ahead() ? usual < bar * trial : trial < bar * usual;
    votes_ = std::clamp(votes_ + (has_won ? 1 : -1), -most_votes, most_votes + 1);
  }

 private:
  /// So that one interrupted trial changes nothing.
  static constexpr int most_votes = 5;

  int votes_ = 0;
};

}  // namespace riffle::detail
