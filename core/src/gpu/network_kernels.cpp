#include "core/src/gpu/network_kernels.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "core/src/gpu/runtime.hpp"

namespace riffle::detail::gpu {
namespace {

struct LastLaunch {
  bool is_over() const { return !is_on_its_way && (!event || reached(event.get())); }

  std::shared_ptr<void> event;
  bool is_on_its_way = false;
};

struct Launches {
  std::mutex mutex;
  std::map<int, LastLaunch> by_device;
  std::vector<std::function<void()>> cleanups;
};

/// Never destroyed: the GPU runtime may be gone by the time that statics are.
Launches& launches() {
  static auto& all = *new Launches;
  return all;
}

}  // namespace

void begin_network_launch(void* stream) {
  const std::lock_guard lock(launches().mutex);
  LastLaunch& last = launches().by_device[current_device()];
  if (last.event) wait(stream, last.event.get());
  last.is_on_its_way = true;
}

void end_network_launch(void* stream, const std::shared_ptr<void>& event) {
  const std::lock_guard lock(launches().mutex);
  launches().by_device[current_device()] = {event, false};
  record(event.get(), stream);
}

void when_quiet(std::function<void()> cleanup) noexcept try {
  Launches& all = launches();
  std::vector<std::function<void()>> due;
  {
    const std::lock_guard lock(all.mutex);
    all.cleanups.push_back(std::move(cleanup));
    const auto is_over = [](const auto& device) { return device.second.is_over(); };
    if (!std::all_of(all.by_device.begin(), all.by_device.end(), is_over)) return;
    due.swap(all.cleanups);
  }
  for (const std::function<void()>& one : due) one();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // The runtime has failed or shut down, and takes its memory with it.
}

}  // namespace riffle::detail::gpu
