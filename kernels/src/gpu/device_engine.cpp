#include "kernels/src/gpu/device_engine.hpp"

#include <cstring>

#include "core/src/arithmetic.hpp"
#include "kernels/src/gpu/job_builder.hpp"

namespace riffle::detail {

DeviceEngine::~DeviceEngine() {
  for (gpu::Handle& event : events_) resources_.events.push_back(std::move(event));
}

template <class Fill>
const std::byte* DeviceEngine::upload_bytes(std::size_t bytes, const Fill& fill) {
  const auto size = static_cast<Index>(bytes);
  std::byte* const host = take_pinned(size);
  std::byte* const device = tables_.emplace_back(resources_.device.lease(size)).data();
  fill(host);
  gpu::copy(device, host, bytes, stream_);
  return device;
}

template <class T>
const T* DeviceEngine::upload_all(const RecycledVector<T>& list) {
  if (list.empty()) return nullptr;
  const std::size_t bytes = list.size() * sizeof(T);
  return reinterpret_cast<const T*>(
      upload_bytes(bytes, [&](std::byte* host) { std::memcpy(host, list.data(), bytes); }));
}

template <class Job>
gpu::Table<Job> DeviceEngine::upload(const gpu::JobBuilder& builder, const std::vector<Job>& jobs) {
  if (jobs.empty()) return {};
  const std::size_t axes_at = jobs.size() * sizeof(Job);
  const std::size_t spans_at = axes_at + builder.axes.size() * sizeof(gpu::Axis);
  const std::size_t bytes = spans_at + builder.spans.size() * sizeof(gpu::Span);
  const std::byte* const device = upload_bytes(bytes, [&](std::byte* host) {
    std::memcpy(host, jobs.data(), axes_at);
    std::memcpy(host + axes_at, builder.axes.data(), spans_at - axes_at);
    if (bytes > spans_at) std::memcpy(host + spans_at, builder.spans.data(), bytes - spans_at);
  });
  return {reinterpret_cast<const Job*>(device),
          reinterpret_cast<const gpu::Axis*>(device + axes_at),
          reinterpret_cast<const gpu::Span*>(device + spans_at), static_cast<int>(jobs.size()),
          builder.tiles};
}

template <class Job>
gpu::SimpleTable<Job> DeviceEngine::upload(gpu::SimpleJobs<Job>& list) {
  gpu::SimpleTable<Job> table{list.jobs.data(), static_cast<int>(list.jobs.size()), list.tiles};
  if (table.count > gpu::most_jobs_as_parameters) {
    table.jobs = upload_all(list.jobs);
  } else if (table.count > 0) {
    parameters_.push_back(make_recycled<RecycledVector<Job>>(std::move(list.jobs)));
  }
  return table;
}

CopyLaunches DeviceEngine::upload(Span<Copy> batch) {
  gpu::JobBuilder builder;
  for (const Copy& one : batch) builder.add(one);
  return {upload(builder.simple.boxes), upload(builder.simple.rows),
          upload(builder.simple.two_lists), upload(builder.simple.transposes),
          upload(builder, builder.copies)};
}

void DeviceEngine::launch(const CopyLaunches& launches, void* stream) {
  launch(launches.boxes, stream);
  launch(launches.rows, stream);
  launch(launches.two_lists, stream);
  launch(launches.transposes, stream);
  launch(launches.others, stream);
}

gpu::Table<gpu::FoldJob> DeviceEngine::upload(Span<Fold> batch) {
  gpu::JobBuilder builder;
  for (const Fold& one : batch) builder.add(one);
  return upload(builder, builder.folds);
}

MergeLaunches DeviceEngine::upload(Span<Merge> batch) {
  gpu::JobBuilder builder;
  RecycledVector<Copy> replacements;
  for (const Merge& one : batch) {
    if (one.op) {
      builder.add(one);
    } else {
      replacements.push_back({Place::in(one.terms.back()), Place::in(one.to), one.to.bytes});
    }
  }
  const gpu::BoxTerm* terms = upload_all(builder.simple.terms);
  for (gpu::BoxMergeJob& job : builder.simple.merges.jobs) {
    job.terms = std::exchange(terms, terms + job.count);
  }
  return {upload(replacements), upload(builder.simple.merges), upload(builder, builder.merges)};
}

void DeviceEngine::launch(const MergeLaunches& launches, void* stream) {
  launch(launches.replacements, stream);
  launch(launches.boxes, stream);
  launch(launches.others, stream);
}

void* DeviceEngine::take_event() {
  if (resources_.events.empty()) resources_.events.push_back(gpu::make_event());
  events_.push_back(std::move(resources_.events.back()));
  resources_.events.pop_back();
  return events_.back().get();
}

}  // namespace riffle::detail
