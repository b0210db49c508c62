#pragma once

#include <memory>
#include <vector>

#include "comm/src/agreement/problem.hpp"
#include "comm/src/runtime/run.hpp"

namespace riffle::detail {

/// The calls that the body of a `prepare` has made.
struct Recording {
  void add(std::shared_ptr<Call> call, Problem its_refusal) {
    call->keep_tensors();
    calls.push_back(std::move(call));
    if (!refusal) refusal = std::move(its_refusal);
  }

  std::vector<std::shared_ptr<Call>> calls;
  Problem refusal;  ///< The first.
};

/// What a `Prepared` is a handle to.
class PreparedCalls final : public Completion {
 public:
  struct Step {
    std::shared_ptr<Call> call;
    /// Works whether or not each rank blocks.
    std::shared_ptr<Run> run;
    /// For a large collective on one node: the faster way, for when all ranks turn out to block.
    Activity::Pointer<Run> all_blocking;
  };

  /// Point-to-point calls come first.
  PreparedCalls(std::shared_ptr<GroupState> group, std::vector<Step> steps);
  PreparedCalls(const PreparedCalls&) = delete;
  PreparedCalls& operator=(const PreparedCalls&) = delete;
  ~PreparedCalls();

  const std::shared_ptr<GroupState>& group() const { return group_; }
  /// Has NCCL make the connections that runs will need, since a first launch waits for its peers.
  void connect();
  void run();
  void start();

  void wait() override;
  void wait(const Stream& stream) override;
  bool advance_without_waiting() override;
  bool test() override;
  std::string context() const override;

 private:
  void admit(const char* name, bool async);
  /// In a checked group, compares the first collective, which tells which `Prepared` this is.
  void check(bool may_block);
  std::uint64_t number(const Step& step) const;
  void run_blocking(const Step& step) const;
  /// With `may_block`, large collectives are done, and not just started, by the time it returns.
  void start_all(bool may_block) const;

  /// Calls `add(run)` for each run that uses NCCL, such that they all make one launch.
  template <class Add>
  void in_one_batch(const Add& add) const;

  std::shared_ptr<GroupState> group_;
  std::vector<Step> steps_;
  const Step* checked_step_ = nullptr;
  std::uint64_t checked_sequence_ = 0;
  bool uses_streams_ = false;
  bool uses_device_ = false;
  std::vector<Run*> nccl_runs_;
  /// From `start` until its task has ended.
  bool has_task_ = false;
};

}  // namespace riffle::detail
