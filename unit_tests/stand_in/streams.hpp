#pragma once

#include <cuda_runtime.h>

#include <deque>
#include <vector>

// What the parts of the stand-in for the CUDA runtime know of each other.
namespace stand_in {

/// The work that has been captured for a graph, in the order of the calls.
struct Capture {
  struct Node {
    cudaStream_t stream;
    std::function<bool()> step;  ///< Empty for the record of an event, and for a wait.
    bool talks;
    int waits_for;  ///< The number of another node, or -1.
  };

  unsigned long long id = 0;
  cudaStream_t origin = nullptr;
  bool is_broken = false;
  std::vector<Node> nodes;
  std::vector<std::shared_ptr<void>> objects;
};

inline thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
/// For a call that CUDA forbids during any capture, unless this thread's mode is relaxed and the
/// call does not concern that capture. If there is one, it is now broken.
bool breaks_a_capture(bool concerns_it = false);
/// The GPU of the kernel that is running, or -1.
inline int running_device = -1;

StandInStream& stream_of(cudaStream_t stream);
/// They are never freed, since events may outlive them.
std::deque<StandInStream>& streams();

}  // namespace stand_in

struct StandInStream {
  /// Runs steps until `count` are done, or one must wait.
  bool run_to(std::size_t count);
  std::size_t queued() const { return done + steps.size(); }
  bool is_on(int gpu) const { return device < 0 || device == gpu; }

  int device = -1;  ///< The null stream and the per-thread ones serve every GPU.
  std::deque<std::function<bool()>> steps;
  std::size_t done = 0;
  std::size_t last_talk = 0;
  bool running = false;
  std::shared_ptr<stand_in::Capture> capture;
};

/// A place in a stream, or a node of a capture.
struct StandInEvent {
  bool reached() const { return stream == nullptr || stream->run_to(count); }

  StandInStream* stream = nullptr;
  std::size_t count = 0;
  int device = -1;
  bool asked = false;
  std::weak_ptr<stand_in::Capture> capture{};  // NOLINT(readability-redundant-member-init)
  int node = -1;
};
