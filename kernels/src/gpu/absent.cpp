// The kernels of a build without a GPU back end. Device memory is refused before any is reached.
#include <riffle/error.hpp>

#include "kernels/src/gpu/jobs.hpp"
#include "kernels/src/gpu/simple_jobs.hpp"

namespace riffle::detail::gpu {

void preload_kernels() { throw Unsupported("this build has no GPU kernels"); }
void launch(const Table<CopyJob>& /*table*/, void* /*stream*/) { preload_kernels(); }
void launch(const Table<FoldJob>& /*table*/, void* /*stream*/) { preload_kernels(); }
void launch(const Table<MergeJob>& /*table*/, void* /*stream*/) { preload_kernels(); }
void launch(const SimpleTable<BoxJob>& /*table*/, void* /*stream*/) { preload_kernels(); }
void launch(const SimpleTable<RowsJob>& /*table*/, void* /*stream*/) { preload_kernels(); }
void launch(const SimpleTable<TwoListsJob>& /*table*/, void* /*stream*/) { preload_kernels(); }
void launch(const SimpleTable<TransposeJob>& /*table*/, void* /*stream*/) { preload_kernels(); }
void launch(const SimpleTable<BoxMergeJob>& /*table*/, void* /*stream*/) { preload_kernels(); }
void launch(const SumRows& /*job*/, void* /*stream*/) { preload_kernels(); }
void launch_step(std::size_t /*number*/, const void* /*step*/, Index /*size*/, void* /*stream*/) {
  preload_kernels();
}
void sort(const SortJob& /*job*/, std::byte* /*scratch*/, void* /*stream*/) { preload_kernels(); }
std::size_t sort_scratch_bytes(const SortJob& /*job*/) { return 0; }
void scan(Index* /*values*/, Index /*size*/, std::byte* /*scratch*/, void* /*stream*/) {
  preload_kernels();
}
std::size_t scan_scratch_bytes(Index /*size*/) { return 0; }

}  // namespace riffle::detail::gpu
