#pragma once

#include <unordered_map>
#include <vector>

#include "kernels/src/engine.hpp"
#include "kernels/src/gpu/jobs.hpp"

namespace riffle::detail::gpu {

/// Turns copies, or folds, into the tables of one launch. Picks each job's word and path.
class JobBuilder {
 public:
  void add(const Copy& copy);
  void add(const Fold& fold);

  std::vector<CopyJob> copies;
  std::vector<FoldJob> folds;
  std::vector<Axis> axes;
  std::vector<Span> spans;
  Index tiles = 0;

 private:
  Side side(const Place& place, int word_bytes);

  std::unordered_map<const Selection*, Index> first_span_;
};

}  // namespace riffle::detail::gpu
