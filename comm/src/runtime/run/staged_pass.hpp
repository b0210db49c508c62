#pragma once

#include <list>
#include <optional>

#include "comm/src/runtime/call/call.hpp"
#include "comm/src/runtime/run/host_pass.hpp"
#include "comm/src/stages/stages.hpp"
#include "comm/src/transport/bundles.hpp"

namespace riffle::detail {

/// Takes a blocking collective through its stages, any number of times.
///
/// Each stage compares the call with its own peers, and nothing of it is handed on before they have
/// agreed. So a rank that has finished the last knows that all whom it depends on agree. The stages
/// either are plans that do all of the call, or carry whatever parcels the relay has been given.
class StagedPass : public RecycledObject {
 public:
  enum Kind : std::uint8_t { plans, parcels, opening };

  StagedPass(const Call& call, Kind kind);

  Relay& relay() { return relay_; }

  /// After the relay has been given this run's parcels.
  void begin(const Invocation& invocation);
  /// Done after the last stage. Throws if the ranks disagree.
  Progress advance();
  /// After that, for an opening: those that any rank has raised.
  std::uint8_t flags() const { return invocation_.flags; }
  /// Once the parcels have been unpacked: lets go of them.
  void end();
  /// Whether all that this rank has sent is on its way, so that it may begin again.
  bool delivered();

  void visit_addresses(const AddressVisitor& visitor);
  void add_awaited(std::vector<int>& ranks) const;
  void cancel(bool withdraw) noexcept;

 private:
  struct Step {
    Step(Connections& connections, const Participants& participants)
        : comparison(connections, participants),
          told(participants.to.begin(), participants.to.end()) {}

    Comparison comparison;
    SmallVector<int, 4> told;

    // Either these two,
    std::optional<Schedule> schedule;
    std::optional<HostPass> pass;
    // or this.
    std::optional<Bundles> bundles;
  };
  using Steps = std::list<Step, Recycling<Step>>;

  Step& add_step(Span<int> to, Span<int> from);
  void add_plans(const Stages& stages);
  Rounds rounds_for(Kind kind) const;
  void begin(Step& step);
  Progress advance(Step& step);

  const Call& call_;
  GroupState& group_;
  Stages stages_;  ///< Unless the call has its own.
  Rounds rounds_;
  Relay relay_;
  Steps steps_;
  Steps::iterator current_;
  Invocation invocation_;
};

}  // namespace riffle::detail
