#pragma once

#include <memory>
#include <vector>

#include "core/src/gpu/runtime.hpp"
#include "core/src/pool.hpp"
#include "kernels/src/engine.hpp"
#include "kernels/src/gpu/jobs.hpp"
#include "kernels/src/gpu/simple_job_builder.hpp"

namespace riffle::detail {
namespace gpu {
class JobBuilder;
}

/// What device calls reuse.
struct DeviceResources {
  Pool device{Space::device};
  Pool pinned{Space::pinned};
  std::vector<gpu::Handle> events;
};

/// A batch of copies as at most one launch of each kernel.
struct CopyLaunches {
  gpu::SimpleTable<gpu::BoxJob> boxes;
  gpu::SimpleTable<gpu::RowsJob> rows;
  gpu::SimpleTable<gpu::TwoListsJob> two_lists;
  gpu::SimpleTable<gpu::TransposeJob> transposes;
  gpu::Table<gpu::CopyJob> others;
};

/// The same for merges.
struct MergeLaunches {
  CopyLaunches replacements;
  gpu::SimpleTable<gpu::BoxMergeJob> boxes;
  gpu::Table<gpu::MergeJob> others;
};

/// Queues kernels, and owns their tables and events. It must live until they are done.
class DeviceEngine {
 public:
  DeviceEngine(DeviceResources& resources, void* stream) : resources_(resources), stream_(stream) {}
  DeviceEngine(const DeviceEngine&) = delete;
  DeviceEngine& operator=(const DeviceEngine&) = delete;
  ~DeviceEngine();

  void* stream() const { return stream_; }
  /// If not, the kernels that it has launched have all that they need as parameters.
  bool has_tables() const { return !tables_.empty(); }

  /// Makes the tables for a batch, and queues the upload of those that do not go as parameters.
  /// They can then be launched any number of times. What is in a batch must be independent.
  CopyLaunches upload(Span<Copy> batch);
  gpu::Table<gpu::FoldJob> upload(Span<Fold> batch);
  MergeLaunches upload(Span<Merge> batch);

  void copy(Span<Copy> batch) { launch(upload(batch), stream_); }

  /// On any stream that is ordered after the uploads.
  static void launch(const CopyLaunches& launches, void* stream);
  static void launch(const MergeLaunches& launches, void* stream);
  template <class Table>
  static void launch(const Table& table, void* stream) {
    if (table.count > 0) gpu::launch(table, stream);
  }

  /// Pinned memory that lasts as long as the engine.
  std::byte* take_pinned(Index bytes) {
    return tables_.emplace_back(resources_.pinned.lease(bytes)).data();
  }
  /// An event that lasts as long as the engine.
  void* take_event();

 private:
  template <class Job>
  gpu::Table<Job> upload(const gpu::JobBuilder& builder, const std::vector<Job>& jobs);
  template <class Job>
  gpu::SimpleTable<Job> upload(gpu::SimpleJobs<Job>& list);
  template <class T>
  const T* upload_all(const RecycledVector<T>& list);
  /// `fill(host)` writes the bytes. Returns where they will be on the device.
  template <class Fill>
  const std::byte* upload_bytes(std::size_t bytes, const Fill& fill);

  DeviceResources& resources_;
  void* stream_;
  RecycledVector<Pool::Lease> tables_;
  RecycledVector<std::shared_ptr<const void>> parameters_;
  RecycledVector<gpu::Handle> events_;
};

}  // namespace riffle::detail
