#pragma once

#include <vector>

#include "core/src/gpu/runtime.hpp"
#include "core/src/pool.hpp"
#include "kernels/src/engine.hpp"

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

/// Queues kernels on one stream.
class DeviceEngine final : public Engine {
 public:
  DeviceEngine(DeviceResources& resources, void* stream) : resources_(resources), stream_(stream) {}
  DeviceEngine(const DeviceEngine&) = delete;
  DeviceEngine& operator=(const DeviceEngine&) = delete;
  ~DeviceEngine() override;

  void copy(Span<Copy> batch) override;
  void fold(const std::vector<Fold>& batch);
  int mark() override;
  bool reached(int mark) override { return gpu::reached(events_[mark].get()); }

  void* stream() const { return stream_; }
  /// Orders this engine's later work after what is queued on another stream now.
  void follow(void* other);
  /// Orders another stream's later work after a mark.
  void lead(void* other, int mark) { gpu::wait(other, events_[mark].get()); }

 private:
  void* take_event();
  template <class Job>
  void launch(const gpu::JobBuilder& builder, const std::vector<Job>& jobs);

  DeviceResources& resources_;
  void* stream_;
  std::vector<Pool::Lease> tables_;
  std::vector<gpu::Handle> events_;
};

}  // namespace riffle::detail
