#pragma once

#include <unordered_map>
#include <vector>

#include "kernels/src/engine.hpp"
#include "kernels/src/gpu/jobs.hpp"
#include "kernels/src/gpu/simple_job_builder.hpp"

namespace riffle::detail::gpu {

/// Turns copies, folds or merges into tables of jobs. Each goes to a simple kernel if one can do
/// it, and otherwise to a general one.
class JobBuilder {
 public:
  void add(Copy copy);
  void add(const Fold& fold);
  /// It must have an operator.
  void add(const Merge& merge);

  SimpleJobBuilder simple;
  // For the general kernels.
  std::vector<CopyJob> copies;
  std::vector<FoldJob> folds;
  std::vector<MergeJob> merges;
  std::vector<Axis> axes;
  std::vector<Span> spans;
  Index tiles = 0;

 private:
  void add(const Words& words);
  Side side(const Place& place, int word_bytes);

  std::unordered_map<const Selection*, Index> first_span_;
};

}  // namespace riffle::detail::gpu
