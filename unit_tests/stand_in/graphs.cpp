// Captures, in the strictest of CUDA's modes, and the graphs that replay them.
#include <algorithm>
#include <map>
#include <utility>

#include "unit_tests/stand_in/streams.hpp"

using namespace stand_in;

struct StandInGraph {
  std::shared_ptr<Capture> capture;
  /// The streams on which a replay runs what was not captured on the first stream.
  std::map<cudaStream_t, cudaStream_t> branches;
};

struct StandInUserObject {
  std::shared_ptr<void> held;
};

namespace {

/// The capture that is under way. There is at most one.
StandInGraph* recording = nullptr;

/// Whether the first stream has waited, directly or not, for all that the others were given.
bool is_joined(const Capture& capture) {
  std::map<cudaStream_t, int> waited_up_to{
      {capture.origin, static_cast<int>(capture.nodes.size())}};
  for (int number = static_cast<int>(capture.nodes.size()); number-- > 0;) {
    const Capture::Node& node = capture.nodes[number];
    const auto covered = waited_up_to.find(node.stream);
    if (covered == waited_up_to.end() || covered->second < number) {
      if (node.step) return false;
    } else if (node.waits_for >= 0) {
      int& other = waited_up_to[capture.nodes[node.waits_for].stream];
      other = std::max(other, node.waits_for);
    }
  }
  return true;
}

}  // namespace

bool stand_in::breaks_a_capture(bool concerns_it) {
  if (capture_mode == cudaStreamCaptureModeRelaxed && !concerns_it) return false;
  if (recording != nullptr) recording->capture->is_broken = true;
  return recording != nullptr;
}

bool stand_in::add_to_graph(cudaStream_t stream, std::shared_ptr<void> object) {
  Capture* const capture = stream_of(stream).capture.get();
  if (capture != nullptr) capture->objects.push_back(std::move(object));
  return capture != nullptr;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  STAND_IN_CALL;
  static unsigned long long captures = 0;
  use_context();
  if (stream == nullptr || recording != nullptr) return cudaErrorStreamCaptureUnsupported;
  stream->capture = std::make_shared<Capture>();
  stream->capture->id = ++captures;
  stream->capture->origin = stream;
  recording = new StandInGraph{stream->capture, {}};
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  STAND_IN_CALL;
  if (recording == nullptr || recording->capture->origin != stream) return cudaErrorInvalidValue;
  std::unique_ptr<StandInGraph> made(std::exchange(recording, nullptr));
  for (StandInStream& any : streams()) any.capture = nullptr;
  *graph = nullptr;
  if (made->capture->is_broken) return cudaErrorStreamCaptureInvalidated;
  if (!is_joined(*made->capture)) return cudaErrorStreamCaptureUnjoined;
  return *graph = made.release(), cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  STAND_IN_CALL;
  unsigned long long id = 0;
  return cudaStreamGetCaptureInfo(stream, status, &id);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph) {
  STAND_IN_CALL;
  use_context();
  const Capture* const capture = stream_of(stream).capture.get();
  *status = capture != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  if (capture != nullptr) *id = capture->id;
  if (capture != nullptr && graph != nullptr) *graph = recording;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  STAND_IN_CALL;
  return *executable = new StandInGraph{graph->capture, {}}, cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  STAND_IN_CALL;
  const Capture& capture = *executable->capture;
  executable->branches[capture.origin] = &stream_of(stream);
  std::vector<StandInEvent> places;
  for (const Capture::Node& node : capture.nodes) {
    cudaStream_t& branch = executable->branches[node.stream];
    if (branch == nullptr) branch = &streams().emplace_back();
    if (node.step) enqueue(branch, node.step, node.talks);
    if (node.waits_for >= 0) {
      enqueue(branch, [event = places[node.waits_for]] { return event.reached(); });
    }
    places.push_back({branch, branch->queued()});
  }
  // A graph that is destroyed while it runs lets go of its objects when it has finished.
  enqueue(stream, [held = executable->capture] { return true; });
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  STAND_IN_CALL;
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  STAND_IN_CALL;
  return cudaGraphDestroy(executable);
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* pointer, void (*destroy)(void*),
                                 unsigned /*references*/, unsigned /*flags*/) {
  STAND_IN_CALL;
  return *object = new StandInUserObject{{pointer, destroy}}, cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object,
                                      unsigned references, unsigned flags) {
  STAND_IN_CALL;
  if (references != 1 || flags != cudaGraphUserObjectMove) return cudaErrorInvalidValue;
  graph->capture->objects.push_back(std::move(object->held));
  delete object;
  return cudaSuccess;
}
