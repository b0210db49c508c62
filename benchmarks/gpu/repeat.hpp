#pragma once

#include "benchmarks/gpu/graph.hpp"
#include "benchmarks/gpu/timings.hpp"
#include "core/src/gpu/runtime.hpp"

namespace riffle::bench {

/// A contender that queues `step` on a stream `steps_per_fence` times, and waits for the stream.
inline Contender repeated(const char* name, const std::shared_ptr<void>& stream, bool in_graph,
                          const std::function<void()>& step) {
  const auto steps = [step] {
    for (int i = 0; i < steps_per_fence; ++i) step();
  };
  if (!in_graph) return {name, [=] { steps(), detail::gpu::synchronize(stream.get()); }};
  // What the step holds must outlive the graph.
  struct Captured {
    Captured(std::function<void()> all, void* on) : steps(std::move(all)), graph(on, steps) {}
    std::function<void()> steps;
    Graph graph;
  };
  step();  // A first call may connect or allocate, which a capture forbids.
  detail::gpu::synchronize(stream.get());
  const auto captured = std::make_shared<Captured>(steps, stream.get());
  return {name, [=] { captured->graph.replay(), detail::gpu::synchronize(stream.get()); }};
}

}  // namespace riffle::bench
