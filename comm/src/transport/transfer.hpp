#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include <riffle/group.hpp>

#include "comm/src/plan/plan.hpp"
#include "kernels/src/gpu/device_engine.hpp"
#include "kernels/src/host/host_engine.hpp"

namespace riffle::detail {

struct GroupState;

enum class Progress : std::uint8_t { idle, moved, done };

inline constexpr Index all_bytes = std::numeric_limits<Index>::max();

/// What the transfers of one call work with.
class Context {
 public:
  Context(GroupState& state, Plan& planned, const Stream& stream, Memory memory, bool is_async,
          Seconds limit);

  Engine& engine() { return device ? static_cast<Engine&>(*device) : host; }
  /// Where data is staged for MPI, and whether MPI may be given the tensors' own memory instead.
  Pool& staging_pool() const;
  bool mpi_reads_tensors() const;

  /// On the host, copies up to that much more of this rank's own part. False if none was left.
  bool copy_own(Index bytes);
  Index own_bytes() const { return own_total_; }
  Index own_bytes_copied() const { return own_copied_; }

  GroupState& group;
  Plan& plan;
  bool async;
  Seconds timeout;
  int send_tag = 0;
  int receive_tag = 0;
  HostEngine host;
  /// On the caller's stream, or under `async` on the group's own, behind the caller's.
  std::optional<DeviceEngine> device;

 private:
  std::size_t own_index_ = 0;
  Index own_offset_ = 0;
  Index own_copied_ = 0;
  Index own_total_ = 0;
};

/// One transport's share of a call. A device transfer also queues the own part and the folds.
class Transfer {
 public:
  Transfer() = default;
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  virtual ~Transfer() = default;

  /// Does a bounded amount of work. `agreed` says that the ranks' signatures matched.
  virtual Progress advance(bool agreed) = 0;
  /// Whether peers can now finish without this rank calling `advance` again.
  virtual bool posted() const { return false; }
  /// Makes a stream wait for the transfer, if it can finish without the host.
  virtual bool order(void* /*stream*/) { return false; }
  virtual void add_awaited(std::vector<int>& /*ranks*/) const {}
  virtual void cancel() noexcept {}
};

/// The legs of peers on this node, through shared memory.
std::unique_ptr<Transfer> start_ring(Context& context);
/// The legs of all peers, or of those on other nodes, as MPI messages.
std::unique_ptr<Transfer> start_messages(Context& context, bool other_nodes_only);
/// A native collective, over MPI.
std::unique_ptr<Transfer> start_mpi_collective(Context& context, const Native& native);

/// The legs in the order in which to serve them. Each rank starts at a different peer, so that no
/// rank gets everybody's data at once, unless the plan needs rank order.
std::vector<const Leg*> staggered(const Plan& plan, bool sending);

}  // namespace riffle::detail
