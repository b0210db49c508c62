// Streams run as late as the contract allows: only when something waits for them, only that far,
// and no stream waits for another unless told to.
#include <cuda_runtime.h>
#include <ucontext.h>

#include <chrono>
#include <cstdio>
#include <deque>
#include <thread>
#include <utility>
#include <vector>

dim3 threadIdx, blockIdx, gridDim;

struct StandInStream {
  /// Runs steps until `count` are done, or one must wait.
  bool run_to(std::size_t count) {
    for (; done < count && !running; ++done) {
      running = true;
      const bool finished = steps.front()();
      running = false;
      if (!finished) break;
      steps.pop_front();
    }
    return done >= count;
  }
  std::size_t queued() const { return done + steps.size(); }

  std::deque<std::function<bool()>> steps;
  std::size_t done = 0;
  std::size_t last_talk = 0;
  bool running = false;
};

struct StandInEvent {
  bool reached() const { return stream == nullptr || stream->run_to(count); }

  StandInStream* stream = nullptr;
  std::size_t count = 0;
  bool asked = false;
};

namespace stand_in {
namespace {

int current_device = -1;
cudaStream_t capturing = nullptr;
/// Set on a thread that only watches. The stand-in lets it look, and run nothing.
thread_local bool only_watches = false;
int launch_count = 0;

/// The first are the null stream, this thread's own, and another thread's. None is ever freed,
/// since events may outlive it.
std::deque<StandInStream>& streams() {
  static auto& all = *new std::deque<StandInStream>(3);
  return all;
}

StandInStream& stream_of(cudaStream_t stream) {
  return stream != nullptr ? *stream : streams().front();
}

/// A block's threads, as coroutines that take turns between barriers.
struct Block {
  struct Thread {
    ucontext_t context;
    std::vector<char> stack = std::vector<char>(std::size_t{32} << 10);
    bool finished;
  };

  void start(unsigned i) {
    Thread& thread = threads[i];
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
    thread.context.uc_link = &scheduler;
    thread.finished = false;
    makecontext(
        &thread.context, [] { (*block().body)(), block().threads[threadIdx.x].finished = true; },
        0);
  }

  bool resume(unsigned i) {
    threadIdx.x = i;
    swapcontext(&scheduler, &threads[i].context);
    return threads[i].finished;
  }

  // If the first thread meets no barrier, the rest must not either, and need no coroutine.
  void run(unsigned size) {
    threads.resize(size);
    start(0);
    plain = resume(0);
    for (threadIdx.x = size - 1; plain && threadIdx.x > 0; --threadIdx.x) (*body)();
    if (std::exchange(plain, false)) return;
    for (unsigned i = 1; i < size; ++i) start(i);
    for (bool finished = false, first = true; !finished; first = false) {
      finished = !first && resume(0);
      for (unsigned i = size - 1; i > 0; --i) {
        if (resume(i) != finished) fail("the threads of a block disagree on a barrier");
      }
    }
  }

  static Block& block() {
    static auto& instance = *new Block;
    return instance;
  }

  const std::function<void()>* body = nullptr;
  std::deque<Thread> threads;
  ucontext_t scheduler{};
  bool plain = false;
};

}  // namespace

void enqueue(cudaStream_t stream, std::function<bool()> step, bool talks) {
  if (stream != nullptr && stream == capturing) fail("work was queued on a capturing stream");
  StandInStream& queue = stream_of(stream);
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
int device_at_mpi_init = -1;

cudaStream_t on_another_thread(cudaStream_t stream) {
  return stream == cudaStreamPerThread ? &streams()[2] : stream;
}

void capture(cudaStream_t stream) { capturing = stream; }
int chosen_device() { return current_device; }

int launches() { return launch_count; }

cudaError_t launch(dim3 grid, dim3 block, std::function<void()> thread, cudaStream_t stream) {
  if (grid.x == 0 || block.x > 1024) return cudaErrorInvalidValue;
  ++launch_count;
  enqueue(stream, [=, thread = std::move(thread)] {
    Block::block().body = &thread;
    gridDim = grid;
    // Backwards, since nothing may depend on their order.
    for (blockIdx.x = grid.x; blockIdx.x-- > 0;) Block::block().run(block.x);
    return true;
  });
  return cudaSuccess;
}

}  // namespace stand_in

using namespace stand_in;

StandInStream* const cudaStreamPerThread = &streams()[1];

void __syncthreads() {  // NOLINT(bugprone-reserved-identifier)
  Block& block = Block::block();
  if (block.plain) fail("the threads of a block disagree on a barrier");
  swapcontext(&block.threads[threadIdx.x].context, &block.scheduler);
}

cudaError_t cudaGetLastError() {
  STAND_IN_CALL;
  return cudaSuccess;
}
const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "invalid value";
}
cudaError_t cudaGetDeviceCount(int* count) {
  STAND_IN_CALL;
  return *count = asked_for("one-gpu") ? 1 : 8, cudaSuccess;
}
cudaError_t cudaGetDevice(int* device) {
  STAND_IN_CALL;
  return *device = std::max(current_device, 0), cudaSuccess;
}
cudaError_t cudaSetDevice(int device) {
  STAND_IN_CALL;
  return current_device = device, cudaSuccess;
}
cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  STAND_IN_CALL;
  return *lowest = *highest = 0, cudaSuccess;
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, const void* /*kernel*/) {
  STAND_IN_CALL;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device) {
  STAND_IN_CALL;
  return std::snprintf(id, length, "0000:e%d:00.0", device), cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/,
                                         int /*priority*/) {
  STAND_IN_CALL;
  return *stream = &streams().emplace_back(), cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) {
  STAND_IN_CALL;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  STAND_IN_CALL;
  const bool is_it = stream != nullptr && stream == capturing;
  return *status = is_it ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone, cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return only_watches = *mode == cudaStreamCaptureModeRelaxed, cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  STAND_IN_CALL;
  if (capturing != nullptr) return cudaErrorStreamCaptureUnsupported;
  for (StandInStream& queue = stream_of(stream); !queue.run_to(queue.queued()); keep_talking())
    std::this_thread::yield();
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  STAND_IN_CALL;
  enqueue(stream, [as_it_is_now = *event] { return as_it_is_now.reached(); });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  STAND_IN_CALL;
  return *event = new StandInEvent, cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  STAND_IN_CALL;
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  STAND_IN_CALL;
  return *event = {&stream_of(stream), stream_of(stream).queued(), false}, cudaSuccess;
}

// The first query runs nothing, so that code which ignores the answer is caught.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  if (only_watches) return event->stream->done >= event->count ? cudaSuccess : cudaErrorNotReady;
  STAND_IN_CALL;
  if (capturing != nullptr) return cudaErrorStreamCaptureUnsupported;
  if (event->stream == nullptr || event->stream->done >= event->count) return cudaSuccess;
  return std::exchange(event->asked, true) && event->reached() ? cudaSuccess : cudaErrorNotReady;
}
