// Streams run as late as the contract allows: only when something waits for them, only that far,
// and no stream waits for another unless told to.
#include "unit_tests/stand_in/streams.hpp"

#include <chrono>
#include <thread>
#include <utility>

bool StandInStream::run_to(std::size_t count) {
  for (; done < count && !running; ++done) {
    running = true;
    const bool finished = steps.front()();
    running = false;
    if (!finished) break;
    steps.pop_front();
  }
  return done >= count;
}

namespace stand_in {

// The first are the null stream, this thread's own, and another thread's.
std::deque<StandInStream>& streams() {
  static auto& all = *new std::deque<StandInStream>(3);
  return all;
}

StandInStream& stream_of(cudaStream_t stream) {
  return stream != nullptr ? *stream : streams().front();
}

void enqueue(cudaStream_t stream, std::function<bool()> step, bool talks) {
  StandInStream& queue = stream_of(stream);
  if (queue.capture) return queue.capture->nodes.push_back({stream, std::move(step), talks, -1});
  queue.steps.push_back(std::move(step));
  if (talks) queue.last_talk = queue.queued();
}

void keep_talking() {
  const Call call(nullptr);
  if (background != nullptr) background();
  for (StandInStream& stream : streams()) stream.run_to(stream.last_talk);
}

void wait_for_talk(const char* function) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  for (StandInStream& stream : streams()) {
    while (stream.done < stream.last_talk) {
      keep_talking();
      if (std::chrono::steady_clock::now() < give_up) continue;
      fail((std::string(function) + " waits for ever behind an NCCL kernel").c_str());
    }
  }
}

void (*background)() = nullptr;

cudaStream_t on_another_thread(cudaStream_t stream) {
  return stream == cudaStreamPerThread ? &streams()[2] : stream;
}

}  // namespace stand_in

using namespace stand_in;

StandInStream* const cudaStreamPerThread = &streams()[1];

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/,
                                         int /*priority*/) {
  STAND_IN_CALL;
  *stream = &streams().emplace_back();
  (*stream)->device = use_context();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) {
  STAND_IN_CALL;
  return use_context(), cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return std::swap(*mode, capture_mode), cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  STAND_IN_CALL;
  use_context();
  if (breaks_a_capture(stream_of(stream).capture != nullptr))
    return cudaErrorStreamCaptureUnsupported;
  for (StandInStream& queue = stream_of(stream); !queue.run_to(queue.queued()); keep_talking())
    std::this_thread::yield();
  return cudaSuccess;
}

// A stream that waits for a captured event joins that capture.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  STAND_IN_CALL;
  use_context();
  std::shared_ptr<Capture>& capture = stream_of(stream).capture;
  if (event->node >= 0) {
    const std::shared_ptr<Capture> its = event->capture.lock();
    if (!its || !its->origin->capture || (capture && capture != its)) return cudaErrorCapturedEvent;
    capture = its;
    capture->nodes.push_back({stream, {}, false, event->node});
  } else if (capture && event->stream != nullptr) {
    return capture->is_broken = true, cudaErrorStreamCaptureIsolation;
  } else {
    enqueue(stream, [as_it_is_now = *event] { return as_it_is_now.reached(); });
  }
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  STAND_IN_CALL;
  return *event = new StandInEvent{nullptr, 0, use_context()}, cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  STAND_IN_CALL;
  delete event;
  return use_context(), cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  STAND_IN_CALL;
  use_context();
  StandInStream& queue = stream_of(stream);
  if (!queue.is_on(event->device)) return cudaErrorInvalidResourceHandle;
  *event = {&queue, queue.queued(), event->device};
  if (!queue.capture) return cudaSuccess;
  event->capture = queue.capture;
  event->node = static_cast<int>(queue.capture->nodes.size());
  queue.capture->nodes.push_back({stream, {}, false, -1});
  return cudaSuccess;
}

// The first query runs nothing, so that code which ignores the answer is caught.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  use_context();
  const bool is_done = event->stream == nullptr || event->stream->done >= event->count;
  // The watchdog may look, and run nothing.
  if (Call::is_in_background()) return is_done ? cudaSuccess : cudaErrorNotReady;
  STAND_IN_CALL;
  if (breaks_a_capture()) return cudaErrorStreamCaptureUnsupported;
  if (event->node >= 0) return cudaErrorCapturedEvent;
  if (is_done) return cudaSuccess;
  return std::exchange(event->asked, true) && event->reached() ? cudaSuccess : cudaErrorNotReady;
}
