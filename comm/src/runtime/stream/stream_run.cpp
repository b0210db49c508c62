#include "comm/src/runtime/stream/stream_run.hpp"

#include "comm/src/runtime/stream/launch_queue.hpp"

namespace riffle::detail {

void StreamRun::append(const StreamRun& other) {
  kernels.insert(kernels.end(), other.kernels.begin(), other.kernels.end());
  calls.insert(calls.end(), other.calls.begin(), other.calls.end());
}

void StreamRun::pack(void* stream) const {
  for (const auto& [copies, keys] : kernels) {
    copies->launch(Jobs::first, stream);
    keys->encode(stream);
  }
}

void StreamRun::unpack(void* stream) const {
  for (const auto& [copies, keys] : kernels) {
    keys->decode(stream);
    copies->launch_last(stream);
  }
}

void Graphs::add(std::weak_ptr<void> graph) {
  const auto has_gone = std::mem_fn(&std::weak_ptr<void>::expired);
  graphs_.erase(std::remove_if(graphs_.begin(), graphs_.end(), has_gone), graphs_.end());
  graphs_.push_back(std::move(graph));
}

void Graphs::add(const Graphs& others) {
  for (const std::weak_ptr<void>& graph : others.graphs_) add(graph);
}

bool Graphs::any() const {
  return !std::all_of(graphs_.begin(), graphs_.end(), std::mem_fn(&std::weak_ptr<void>::expired));
}

void Launch::begin(void* stream, std::uint64_t capture) {
  if (state_ != State::idle) return;
  if (capture != 0 && capture != capture_) {
    const std::shared_ptr<void> graph = std::make_shared<char>();
    gpu::give_to_graph(stream, graph);
    graphs_.add(graph);
  }
  stream_ = stream;
  capture_ = capture;
  if (!run.calls.empty()) return network_->queue().push(*this);
  run.pack(stream);
  complete();
}

void Launch::complete() {
  run.unpack(stream_);
  if (capture_ == 0) gpu::record(finished_, stream_);
  state_ = State::on_stream;
}

Launch::State Launch::poll() {
  if (state_ == State::waiting || state_ == State::on_its_way) network_->queue().poll();
  if (error_) std::rethrow_exception(error_);
  return state_;
}

// Kernels also finish when they are aborted, so the network is asked after they have.
bool Launch::has_finished() {
  if (!is_on_stream()) return false;
  const bool is_reached = gpu::reached(finished_);
  if (!run.calls.empty()) network_->require_healthy();
  return is_reached;
}

}  // namespace riffle::detail
