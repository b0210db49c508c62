#include "kernels/src/gpu/device_engine.hpp"

#include <cstring>

#include "core/src/arithmetic.hpp"
#include "kernels/src/gpu/job_builder.hpp"

namespace riffle::detail {

DeviceEngine::~DeviceEngine() {
  for (gpu::Handle& event : events_) resources_.events.push_back(std::move(event));
}

// Kernel parameters hold 4 KiB, and a call's tables can be any size, so they go through memory.
template <class Job>
gpu::Table<Job> DeviceEngine::upload(const gpu::JobBuilder& builder, const std::vector<Job>& jobs) {
  if (jobs.empty()) return {};
  const std::size_t axes_at = jobs.size() * sizeof(Job);
  const std::size_t spans_at = axes_at + builder.axes.size() * sizeof(gpu::Axis);
  const auto bytes = static_cast<Index>(spans_at + builder.spans.size() * sizeof(gpu::Span));
  std::byte* const host = tables_.emplace_back(resources_.pinned.lease(bytes)).data();
  std::byte* const device = tables_.emplace_back(resources_.device.lease(bytes)).data();
  std::memcpy(host, jobs.data(), axes_at);
  std::memcpy(host + axes_at, builder.axes.data(), spans_at - axes_at);
  if (!builder.spans.empty()) std::memcpy(host + spans_at, builder.spans.data(), bytes - spans_at);
  gpu::copy(device, host, bytes, stream_);
  return {reinterpret_cast<const Job*>(device),
          reinterpret_cast<const gpu::Axis*>(device + axes_at),
          reinterpret_cast<const gpu::Span*>(device + spans_at), static_cast<int>(jobs.size()),
          builder.tiles};
}

gpu::Table<gpu::CopyJob> DeviceEngine::upload(Span<Copy> batch) {
  gpu::JobBuilder builder;
  for (const Copy& one : batch) builder.add(one);
  return upload(builder, builder.copies);
}

gpu::Table<gpu::FoldJob> DeviceEngine::upload(Span<Fold> batch) {
  gpu::JobBuilder builder;
  for (const Fold& one : batch) builder.add(one);
  return upload(builder, builder.folds);
}

void* DeviceEngine::take_event() {
  if (resources_.events.empty()) resources_.events.push_back(gpu::make_event());
  events_.push_back(std::move(resources_.events.back()));
  resources_.events.pop_back();
  return events_.back().get();
}

}  // namespace riffle::detail
