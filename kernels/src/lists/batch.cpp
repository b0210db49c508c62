#include "kernels/src/lists/batch.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include <riffle/error.hpp>

#include "core/src/gpu/device_guard.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/process.hpp"

namespace riffle::detail {
namespace {

struct QueuedBatches {
  struct Entry {
    std::shared_ptr<BatchEnd> end;
    std::vector<std::shared_ptr<const Owner>> lists;
  };

  std::mutex mutex;
  std::list<Entry> entries;
};

/// Never destroyed: the GPU runtime may be gone by the time that statics are.
QueuedBatches& queued_batches() {
  static auto& all = *new QueuedBatches;
  return all;
}

}  // namespace

Batch::~Batch() {
  if (!end_) return;
  try {
    const DeviceGuard guard(device_);
    void* const stream = usable_stream(stream_);
    if (is_recording || std::uncaught_exceptions() > exceptions_at_start_) {
      gpu::synchronize(stream);
      end_->is_reached = true;
      return;
    }
    gpu::record(end_->event.get(), stream);
    QueuedBatches& queued = queued_batches();
    const std::lock_guard lock(queued.mutex);
    queued.entries.push_back({end_, std::move(lists_)});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The GPU has failed, which the next call on it reports.
  }
}

void Batch::begin() {
  if (end_) return;
  retire_finished();
  end_ = std::make_shared<BatchEnd>();
}

std::shared_ptr<LeaseOwner> Batch::lease(Pool& pool, Index bytes) {
  begin();
  auto list = std::make_shared<LeaseOwner>(pool.lease(bytes));
  list->written_by = end_;
  lists_.push_back(list);
  return list;
}

void Batch::keep(std::shared_ptr<const Owner> list) {
  begin();
  lists_.push_back(std::move(list));
}

void Batch::forget_unused() {
  const auto is_unused = [](const auto& list) { return list.use_count() == 1; };
  lists_.erase(std::remove_if(lists_.begin(), lists_.end(), is_unused), lists_.end());
}

void Batch::retire_finished() {
  QueuedBatches& queued = queued_batches();
  const std::lock_guard lock(queued.mutex);
  queued.entries.remove_if([](const QueuedBatches::Entry& entry) {
    const DeviceGuard guard(entry.end->event.get_deleter().device);
    return entry.end->is_reached = gpu::reached(entry.end->event.get());
  });
}

}  // namespace riffle::detail
