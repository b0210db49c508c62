#pragma once

#include <memory>
#include <vector>

#include "comm/src/agreement/signature/problem.hpp"

#include "comm/src/runtime/prepared/held_views.hpp"
#include "comm/src/runtime/prepared/prepared_streams.hpp"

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
    std::shared_ptr<Run> run;
    /// What `run()` takes in its place, where a collective has a faster way if it blocks.
    Activity::Pointer<Run> blocking;
  };

  /// Point-to-point calls come first.
  PreparedCalls(std::shared_ptr<GroupState> group, std::vector<Step> steps);
  PreparedCalls(const PreparedCalls&) = delete;
  PreparedCalls& operator=(const PreparedCalls&) = delete;

  const std::shared_ptr<GroupState>& group() const { return group_; }
  /// Later runs of the calls on device data are ordered after that stream.
  void follow(const Stream& stream);
  void run();
  void start();
  bool can_enqueue() const { return host_step_ == nullptr; }
  void enqueue(const Stream& stream);

  void wait() override;
  void wait(const Stream& stream) override;
  bool advance_without_waiting() override;
  bool test() override;
  std::string context() const override;
  void release_tensors() noexcept override;

 private:
  /// Runs `checks`, and those that every way of running has. Errors get the name and the rank.
  template <class Checks>
  void admit(const char* name, const Checks& checks);
  void get_ready(const char* name, bool async);
  /// In a checked group, compares the first collective, which tells which `Prepared` this is.
  void check(bool may_block);
  std::uint64_t next_sequence(const Step& step) const;
  void run_blocking(const Step& step) const;
  /// With `may_block`, collectives that gain from it are done, and not just started, by the time it
  /// returns.
  void start_all(bool may_block) const;
  /// Runs `body`, which may leave runs begun that the group does not know of if it throws.
  template <class Body>
  void abandoning_on_failure(const Body& body);

  std::shared_ptr<GroupState> group_;
  std::vector<Step> steps_;
  HeldViews views_;
  std::vector<Claim> claims_;
  const Step* checked_step_ = nullptr;
  std::uint64_t checked_sequence_ = 0;
  bool uses_streams_ = false;

  std::optional<PreparedStreams> streams_;
  const Step* host_step_ = nullptr;  ///< The first that needs the host.
  /// From `start` until its task has ended.
  bool has_task_ = false;
};

}  // namespace riffle::detail
