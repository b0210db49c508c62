#pragma once

// Captures what a function queues in a CUDA or HIP graph, and replays it.
#include <Kokkos_Core.hpp>
#include <stdexcept>

using Space = Kokkos::DefaultExecutionSpace;

/// Kokkos may otherwise pass a large kernel through constant memory, which a graph cannot record.
template <class Policy>
auto capturable(const Policy& policy) {
  return Kokkos::Experimental::require(policy,
                                       Kokkos::Experimental::WorkItemProperty::HintLightWeight);
}

#if defined(KOKKOS_ENABLE_CUDA)
#define GPU(name) cuda##name
#elif defined(KOKKOS_ENABLE_HIP)
#define GPU(name) hip##name
#endif

/// Has `body(exec)` run that many times, after all earlier work, and waits for the last.
template <class Body>
void repeat_as_graph(int times, const Body& body) {
#ifdef GPU
  const auto check = [](GPU(Error_t) status) {
    if (status != GPU(Success)) throw std::runtime_error(GPU(GetErrorString)(status));
  };
  Kokkos::fence();
  GPU(Stream_t) stream = nullptr;
  check(GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking)));
  {
    const Space exec(stream);
    // A first reduction allocates, which a capture forbids, so the first time is not captured.
    body(exec);
    GPU(Graph_t) graph = nullptr;
    GPU(GraphExec_t) executable = nullptr;
    check(GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeGlobal)));
    body(exec);
    check(GPU(StreamEndCapture)(stream, &graph));
    check(GPU(GraphInstantiateWithFlags)(&executable, graph, 0));
    for (int time = 1; time < times; ++time) check(GPU(GraphLaunch)(executable, stream));
    exec.fence();
    check(GPU(GraphExecDestroy)(executable));
    check(GPU(GraphDestroy)(graph));
  }
  check(GPU(StreamDestroy)(stream));
#else
  for (int time = 0; time < times; ++time) body(Space());
#endif
}
