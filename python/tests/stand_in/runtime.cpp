// The few calls of the GPU stand-in that cupy.py makes through ctypes. Only a module that is built
// on the stand-in has them.
#include <chrono>

#include "unit_tests/stand_in/streams.hpp"

#pragma GCC visibility push(default)
extern "C" {

void* stand_in_allocate(std::size_t bytes) {
  void* data = nullptr;
  cudaMalloc(&data, bytes);
  return data;
}

void stand_in_copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}

cudaStream_t stand_in_make_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0);
  return stream;
}

void stand_in_synchronize(cudaStream_t stream) { cudaStreamSynchronize(stream); }

bool stand_in_is_done(cudaStream_t stream) { return stand_in::stream_of(stream).steps.empty(); }

void stand_in_delay(cudaStream_t stream, int milliseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
  stand_in::enqueue(stream, [end] { return std::chrono::steady_clock::now() > end; });
}

void stand_in_order(cudaStream_t first, cudaStream_t second) {
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event, 0);
}

void stand_in_begin_capture(cudaStream_t stream) {
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
}

cudaGraphExec_t stand_in_end_capture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  if (cudaStreamEndCapture(stream, &graph) != cudaSuccess) stand_in::fail("a capture was broken");
  cudaGraphInstantiateWithFlags(&executable, graph, 0);
  cudaGraphDestroy(graph);
  return executable;
}

void stand_in_launch(cudaGraphExec_t graph, cudaStream_t stream) { cudaGraphLaunch(graph, stream); }

void stand_in_destroy(cudaGraphExec_t graph) { cudaGraphExecDestroy(graph); }

/// While it is full, every allocation fails.
void stand_in_set_full(bool is_full) { stand_in::is_full = is_full; }
}
#pragma GCC visibility pop
