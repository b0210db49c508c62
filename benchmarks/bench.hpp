#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <riffle/prepared.hpp>

namespace riffle::bench {

/// One way to do a workload.
struct Contender {
  std::string name;
  std::function<void()> run;
  /// If set, it goes before each run, outside the time.
  std::function<void()> untimed = nullptr;
};

/// How Riffle is called.
struct Caller {
  Caller as(bool is_prepared, bool is_async) const { return {group, is_prepared, is_async}; }

  /// Riffle's contender, from a function that makes the call on a group and returns its task.
  template <class Call>
  Contender of(const Call& call) const {
    if (!prepared) return {"riffle", [call, g = async ? group.async() : group] { call(g).wait(); }};
    const Prepared step = prepare(group, call);
    if (async) return {"riffle", [step] { step.start().wait(); }};
    return {"riffle", [step] { step.run(); }};
  }

  Group group;
  bool prepared;
  bool async;
};

struct Workload {
  Index output_bytes = 0;
  Contender riffle;
  /// What an expert would write without Riffle. The first gives the result that all must match.
  std::vector<Contender> baselines;
  /// Timed beside the rest, with no result to compare. Names that start with "copy" are references.
  std::vector<Contender> extras;
  /// Resets the outputs; and hashes them.
  std::function<void()> reset;
  std::function<std::uint64_t()> digest;
  bool on_host = true;
};

struct Timing {
  std::string name;
  double seconds;
};

struct Result {
  std::string name;
  Index bytes;
  double riffle;
  double copy;
  Timing best;
  std::vector<Timing> all;
};

/// Interleaves the contenders, and takes for each the median of the slowest rank's time. Throws if
/// any gives another result than the first baseline.
Result measure(const std::string& name, const Workload& workload, int rounds);

/// Host memory aligned to a cache line, as a View's is, and filled with noise.
class Bytes {
 public:
  Bytes(Index size, std::uint64_t seed);
  std::byte* data() const { return memory_.get() + offset_; }
  Index size() const { return size_; }
  void clear() const;
  std::uint64_t digest() const;

 private:
  std::shared_ptr<std::byte[]> memory_;
  Index offset_;
  Index size_;
};

/// `memcpy` with streaming stores, where the processor has them. End a series with `stream_fence`.
void stream_copy(std::byte* to, const std::byte* from, Index bytes);
void stream_fence();

/// A sweep's point: outputs of about `bytes`, made of runs or rows of `run_bytes`.
struct Point {
  Index bytes;
  Index run_bytes;
  bool left;
};

Workload zigzag_unshard(const Caller& caller, Index sequence);
Workload ulysses(const Caller& caller, Index sequence);
Workload box_sweep(const Caller& caller, const std::string& operation, const Point& point);
Workload splats(const Caller& caller, Index rows);
Workload particles(const Caller& caller, Index rows);
Workload row_sweep(const Caller& caller, bool back, const Point& point);
/// Ulysses with runs of 4 KiB and that many bytes per rank, with `MPI_Ialltoall` among the
/// baselines.
Workload overlapped_ulysses(const Caller& caller, Index bytes);
Workload pencils(const Caller& caller);
Workload halo(const Caller& caller);
Workload deposit(const Caller& caller);
Workload small_halo(const Caller& caller);
Workload blocks(const Caller& caller);
Workload small_blocks(const Caller& caller);
Workload refined(const Caller& caller);
Workload exact_summation(const Group& group, Index count);
/// `halo`, on fields whose axes lie in memory in the opposite order.
Workload permuted_halo(const Caller& caller);
/// Each rank asks for `count` of the rows that the others hold, of which each has `rows`.
Workload ghosts(const Caller& caller, Index rows, Index count);
Workload migration(const Caller& caller, Index rows);
/// These have that many particles on each rank.
Workload reneighbouring(const Group& group, Index count);
Workload idle_rehoming(const Group& group, Index count);
Workload ghost_update(const Caller& caller, Index count);
/// Of four doubles.
Workload tiny_gather(const Caller& caller);
Workload tiny_reduce(const Caller& caller);
Workload counts(const Group& group);
Workload reduction(const Caller& caller, Index bytes);
Workload broadcasting(const Caller& caller, Index bytes);
Workload threaded_shard();

using Maker = std::pair<std::string, std::function<Workload()>>;
/// The collectives by which a cluster is judged, as in "all_to_all-512", with the bytes of a leg.
std::vector<Maker> cluster_workloads(const Caller& caller);
/// Small plain calls, on arrays that take turns.
std::vector<Maker> time_step_workloads(const Group& group);
/// In a build with NCCL or RCCL: "unshard", "ulysses" or "splats".
Workload device_workload(const Group& group, const std::string& name);

/// Prints how planning alone grows with ranks and documents.
void time_planning();
/// Collective. Prints how time grows with pending tasks, and with tensors, up to `most` of them.
void time_growth(const Group& world, Index most);
/// Collective. The same for building routes, with up to `most` rows on each rank.
void time_routes(const Group& world, Index most);

}  // namespace riffle::bench
