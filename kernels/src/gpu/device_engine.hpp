#pragma once

#include <vector>

#include "core/src/gpu/runtime.hpp"
#include "core/src/pool.hpp"
#include "kernels/src/engine.hpp"
#include "kernels/src/gpu/jobs.hpp"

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

/// Queues kernels, and owns their tables and events. It must live until they are done.
class DeviceEngine {
 public:
  DeviceEngine(DeviceResources& resources, void* stream) : resources_(resources), stream_(stream) {}
  DeviceEngine(const DeviceEngine&) = delete;
  DeviceEngine& operator=(const DeviceEngine&) = delete;
  ~DeviceEngine();

  void* stream() const { return stream_; }
  /// The new stream must already be ordered after the uploads on the old one.
  void use_stream(void* stream) { stream_ = stream; }

  /// Queues the upload of a table, which can then be launched any number of times. Its copies, or
  /// folds, run at once, and so must be independent.
  gpu::Table<gpu::CopyJob> upload(Span<Copy> batch);
  gpu::Table<gpu::FoldJob> upload(Span<Fold> batch);
  template <class Job>
  void launch(const gpu::Table<Job>& table) const {
    if (table.count > 0) gpu::launch(table, stream_);
  }

  void copy(Span<Copy> batch) { launch(upload(batch)); }
  void fold(Span<Fold> batch) { launch(upload(batch)); }

  /// An event that lasts as long as the engine.
  void* take_event();

 private:
  template <class Job>
  gpu::Table<Job> upload(const gpu::JobBuilder& builder, const std::vector<Job>& jobs);

  DeviceResources& resources_;
  void* stream_;
  RecycledVector<Pool::Lease> tables_;
  RecycledVector<gpu::Handle> events_;
};

}  // namespace riffle::detail
