#include "core/src/gpu/cleanups.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "core/src/gpu/device_guard.hpp"

namespace riffle::detail::gpu {
namespace {

using Cleanups = std::vector<std::function<void()>>;

std::atomic<bool (*)(int)> test_for_quiet{nullptr};

}  // namespace

void set_test_for_quiet(bool (*is_quiet)(int device)) { test_for_quiet = is_quiet; }

void when_quiet(int device, std::function<void()> cleanup) noexcept try {
  // Never destroyed: the GPU runtime may be gone by the time that statics are.
  static auto& mutex = *new std::mutex;
  static auto& by_device = *new std::map<int, Cleanups>;
  const DeviceGuard guard(device);
  const Relaxed relaxed;
  const auto is_quiet = test_for_quiet.load();
  const bool runs_now = is_quiet == nullptr || is_quiet(device);
  Cleanups due;
  {
    const std::lock_guard lock(mutex);
    by_device[device].push_back(std::move(cleanup));
    if (runs_now) due.swap(by_device[device]);
  }
  for (const std::function<void()>& one : due) one();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // The runtime has failed or shut down, and takes its memory with it.
}

}  // namespace riffle::detail::gpu
