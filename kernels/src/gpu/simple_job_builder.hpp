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

/// Deals copies to the simple kernels.
class SimpleJobBuilder {
 public:
  /// False if none of them can do it.
  bool add(const Words& words);

  SimpleJobs<BoxJob> boxes;
  SimpleJobs<RowsJob> rows;
  SimpleJobs<TransposeJob> transposes;

 private:
  bool add_transpose(const Words& words, const Matrix& matrix, BoxSide from, BoxSide to);
};

}  // namespace riffle::detail::gpu
