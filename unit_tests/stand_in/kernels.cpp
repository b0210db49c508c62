// Runs a kernel's blocks one after another, when its stream gets to it.
#include <cuda_runtime.h>
#include <ucontext.h>

#include <deque>
#include <set>
#include <utility>
#include <vector>

#include "unit_tests/stand_in/streams.hpp"

dim3 threadIdx, blockIdx, gridDim;

namespace stand_in {
namespace {

int launch_count = 0;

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

int launches() { return launch_count; }

// CUDA loads a kernel when it is first used on a GPU, and that waits for the kernels running there.
void load(const void* kernel) {
  static auto& loaded = *new std::set<std::pair<int, const void*>>;
  if (loaded.emplace(use_context(), kernel).second) wait_for_talk("loading a kernel");
}

cudaError_t launch(dim3 grid, dim3 block, std::function<void()> thread, cudaStream_t stream) {
  if (grid.x == 0 || block.x > 1024) return cudaErrorInvalidValue;
  const int device = use_context();
  if (!stream_of(stream).is_on(device)) return cudaErrorInvalidResourceHandle;
  ++launch_count;
  enqueue(stream, [=, thread = std::move(thread)] {
    Block::block().body = &thread;
    gridDim = grid;
    running_device = device;
    // Backwards, since nothing may depend on their order.
    for (blockIdx.x = grid.x; blockIdx.x-- > 0;) Block::block().run(block.x);
    running_device = -1;
    return true;
  });
  return cudaSuccess;
}

}  // namespace stand_in

using namespace stand_in;

void __syncthreads() {  // NOLINT(bugprone-reserved-identifier)
  Block& block = Block::block();
  if (block.plain) fail("the threads of a block disagree on a barrier");
  swapcontext(&block.threads[threadIdx.x].context, &block.scheduler);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, const void* kernel) {
  STAND_IN_CALL;
  return load(kernel), cudaSuccess;
}
