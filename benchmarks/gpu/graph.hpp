#pragma once

#include <functional>

#include "core/src/gpu/vendor.hpp"

namespace riffle::bench {

/// What `body` queues on a stream, captured in the strictest mode and ready to be replayed.
class Graph {
 public:
  Graph(void* stream, const std::function<void()>& body) : stream_(detail::gpu::as_stream(stream)) {
    using detail::gpu::check;
    check(RIFFLE_GPU(StreamBeginCapture)(stream_, RIFFLE_GPU(StreamCaptureModeGlobal)),
          "beginning a capture");
    body();
    RIFFLE_GPU(Graph_t) graph = nullptr;
    check(RIFFLE_GPU(StreamEndCapture)(stream_, &graph), "ending a capture");
    check(RIFFLE_GPU(GraphInstantiateWithFlags)(&executable_, graph, 0), "instantiating a graph");
    check(RIFFLE_GPU(GraphDestroy)(graph), "destroying a graph");
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { detail::gpu::ignore(RIFFLE_GPU(GraphExecDestroy)(executable_)); }

  void replay() const {
    detail::gpu::check(RIFFLE_GPU(GraphLaunch)(executable_, stream_), "replaying a graph");
  }

 private:
  RIFFLE_GPU(Stream_t) stream_;
  RIFFLE_GPU(GraphExec_t) executable_ = nullptr;
};

}  // namespace riffle::bench
