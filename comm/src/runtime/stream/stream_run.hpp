#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "comm/src/transport/device_work.hpp"
#include "comm/src/transport/nccl/ordered_keys.hpp"

namespace riffle::detail {

class QueuedNetwork;

inline constexpr const char* advice_on_messages =
    "\nUnder NCCL a GPU's calls run one at a time, so a recv or send that is started before the "
    "call which its peer waits for can never end. Use send_recv, or record both in one prepare.";

/// What goes on a GPU stream for one call, or for several at once: the kernels that pack, one NCCL
/// group, and the kernels that unpack. Once it is there, it needs nothing of the host.
struct StreamRun {
  void append(const StreamRun& other);
  void pack(void* stream) const;
  void unpack(void* stream) const;

  struct Kernels {
    const DeviceWork* copies;
    const OrderedKeys* keys;
  };

  RecycledVector<Kernels> kernels;
  NetworkCalls calls;
};

/// Counts graphs for as long as they, or the executables made from them, live.
class Graphs {
 public:
  void add(std::weak_ptr<void> graph);
  void add(const Graphs& others);
  bool any() const;

 private:
  std::vector<std::weak_ptr<void>> graphs_;
};

/// Puts a stream run on a stream, any number of times. One with NCCL calls goes through its GPU's
/// `LaunchQueue`.
class Launch : public RecycledObject {
 public:
  /// `finished` is an event. It and the network, which may be null if the run has no NCCL calls,
  /// must outlive this.
  Launch(StreamRun its_run, QueuedNetwork* network, void* finished)
      : run(std::move(its_run)), network_(network), finished_(finished) {}

  /// So that it can begin again. It must have reached its stream.
  void reset() { state_ = State::idle; }
  /// Does nothing if it has begun. `capture` is the stream's `gpu::capture_id`.
  void begin(void* stream, std::uint64_t capture = 0);

  // These poll the queue, and throw if the launch or the network has failed.
  /// Whether NCCL has been given the calls, so that peers need nothing more of this rank.
  bool has_started() { return poll() >= State::on_its_way; }
  bool is_on_stream() { return poll() == State::on_stream; }
  bool has_finished();

  /// The event behind the last launch that was not captured.
  void* finished() const { return finished_; }
  /// The graphs that have captured it.
  const Graphs& graphs() const { return graphs_; }

  const StreamRun run;

 private:
  friend class LaunchQueue;

  enum class State : std::uint8_t {
    idle,
    waiting,     ///< In the queue, behind one that is on its way.
    on_its_way,  ///< Its packing is on the stream, and NCCL's thread has yet to launch.
    on_stream
  };

  State poll();
  /// Queues all that follows the NCCL calls.
  void complete();

  QueuedNetwork* network_;
  void* finished_;
  void* stream_ = nullptr;
  std::uint64_t capture_ = 0;
  State state_ = State::idle;
  std::exception_ptr error_;
  Graphs graphs_;
};

}  // namespace riffle::detail
