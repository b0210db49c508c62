#pragma once

#include "kernels/src/gpu/simple_jobs.hpp"
#include "kernels/src/gpu/words.hpp"

namespace riffle::detail::gpu {

/// The jobs for one launch of a simple kernel.
template <class Job>
struct SimpleJobs {
  RecycledVector<Job> jobs;
  Index tiles = 0;
};

/// Deals copies and merges to the simple kernels.
class SimpleJobBuilder {
 public:
  /// False if none of them can do it.
  bool add(const Words& words);
  bool add(const Merge& merge, Arithmetic arithmetic);

  SimpleJobs<BoxJob> boxes;
  SimpleJobs<RowsJob> rows;
  SimpleJobs<TwoListsJob> two_lists;
  SimpleJobs<TransposeJob> transposes;
  SimpleJobs<BoxMergeJob> merges;  ///< They do not yet point to their terms.
  RecycledVector<BoxTerm> terms;   ///< Of each merge in turn.

 private:
  bool add_transpose(const Words& words, const Matrix& matrix, BoxSide from, BoxSide to);
};

}  // namespace riffle::detail::gpu
