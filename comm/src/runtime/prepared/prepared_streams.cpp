#include "comm/src/runtime/prepared/prepared_streams.hpp"

namespace riffle::detail {
namespace {

/// A launch with an event of its own, since the tasks that share it may end in any order.
struct SharedLaunch {
  SharedLaunch(StreamRun run, QueuedNetwork* network)
      : launch(std::move(run), network, finished.get()) {}

  gpu::Handle finished = gpu::make_event();
  Launch launch;
};

bool is_message(const NetworkCall& call) {
  return call.kind == NetworkCall::send || call.kind == NetworkCall::receive;
}

/// Calls that make NCCL connect as the real ones would, but touch only scratch, which is never
/// read. A message of any size connects its two ends. A collective's size chooses its algorithm,
/// and each algorithm has its own connections.
struct Rehearsal {
  Rehearsal(NetworkCalls calls, int ranks, QueuedNetwork* network)
      : scratch(Space::device, bytes_for(calls, ranks)),
        shared({{}, on_scratch(std::move(calls))}, network) {}

  static Index bytes_for(const NetworkCalls& calls, int ranks) {
    Index bytes = nccl_alignment;
    for (const NetworkCall& call : calls) {
      const bool has_all_parts =
          call.kind == NetworkCall::all_gather || call.kind == NetworkCall::reduce_scatter;
      if (!is_message(call)) bytes = std::max(bytes, call.bytes * (has_all_parts ? ranks : 1));
    }
    return bytes;
  }

  NetworkCalls on_scratch(NetworkCalls calls) const {
    for (NetworkCall& call : calls) {
      call.in = call.out = scratch.data();
      if (is_message(call)) call.bytes = 1;
    }
    return calls;
  }

  /// Not from the pool, which would go on holding what may be as large as the tensors.
  Buffer scratch;
  SharedLaunch shared;
};

}  // namespace

PreparedStreams::PreparedStreams(std::vector<std::shared_ptr<Run>> runs) : runs_(std::move(runs)) {
  Run& first = *runs_.front();
  StreamRun all;
  for (const auto& run : runs_) all.append(run->as_stream_task()->stream_run());
  first.guarded([&] {
    const auto shared =
        std::make_shared<SharedLaunch>(all, first.call().group.device.network.get());
    for (const auto& run : runs_) run->as_stream_task()->share({shared, &shared->launch});
    enqueued_ = Activity::share(
        Activity::Pointer<EnqueuedRuns>(new EnqueuedRuns(first.shared_call(), all, runs_)));
  });
}

void PreparedStreams::connect() const {
  Run& first = *runs_.front();
  const DevicePath& device = first.call().group.device;
  const NetworkCalls& calls = first.as_stream_task()->stream_run().calls;
  if (calls.empty()) return;
  // A failure takes the launch out of the queue before it is destroyed here.
  std::optional<Rehearsal> rehearsal;
  Launch& launch = *first.guarded([&] {
    Launch* const made =
        &rehearsal.emplace(calls, first.call().ranks(), device.network.get()).shared.launch;
    made->begin(device.stream.get());
    return made;
  });
  first.wait_until([&] { return launch.has_finished(); });
}

// A run that does not block queues behind the last one, on the same stream.
void PreparedStreams::retire(bool next_is_async) const {
  for (const auto& run : runs_) next_is_async ? run->as_stream_task()->stop_waiting() : run->wait();
}

}  // namespace riffle::detail
