#include "comm/src/runtime/run/staged_pass.hpp"

#include "comm/src/stages/itineraries.hpp"

namespace riffle::detail {
namespace {

SmallVector<int, 4> peers_of(Span<Hop> hops) {
  SmallVector<int, 4> peers;
  for (const Hop& hop : hops) peers.push_back(hop.peer);
  std::sort(peers.begin(), peers.end());
  return peers;
}

}  // namespace

StagedPass::StagedPass(const Call& call, Kind kind)
    : call_(call),
      group_(call.group),
      relay_(group_.nodes.all, call.lattice ? &*call.lattice : nullptr) {
  if (kind != plans) {
    rounds_ = rounds_for(kind);
  } else if (call.sweeps) {
    add_plans(*call.sweeps);
  } else {
    add_plans(stages_ = make_stages(call.plan, group_.nodes.all, group_.host_pool));
  }
  for (const Round& round : rounds_) {
    Step& step = add_step(peers_of(round.sends), peers_of(round.receives));
    step.bundles.emplace(group_.connections, step.comparison, round, group_.host_pool);
  }
  current_ = steps_.end();
}

StagedPass::Step& StagedPass::add_step(Span<int> to, Span<int> from) {
  const Signature* const common = &call_.identity.facts.signature();
  return steps_.emplace_back(group_.connections,
                             Participants{Channel::collective, Participants::listed, common, to,
                                          common, from, common, false});
}

void StagedPass::add_plans(const Stages& stages) {
  for (const Stage& stage : stages.list) {
    const Plan& plan = stage.plan;
    const CallTraits traits{{}, Memory::host, CallTraits::stage, true};
    Step& step = add_step(stage.to, stage.from);
    const Schedule& schedule = step.schedule.emplace(plan, choose_path(traits, group_.abilities),
                                                     group_.sharing_ranks(), group_.host_pool);
    step.pass.emplace(group_, schedule, step.comparison, call_.stream);
    if (call_.mode == Mode::prepared) step.comparison.make_persistent();
  }
}

Rounds StagedPass::rounds_for(Kind kind) const {
  if (call_.lattice) return call_.lattice->rounds();
  const Nodes& nodes = group_.nodes.all;
  const int all = nodes.ranks();
  if (!group_.abilities.has_stages())
    return backward_rounds(nodes, call_.rank(), {Itinerary::lanes_first, all, all});
  // A device's legs all go straight, so its rounds carry only headers.
  const bool has_legs = kind == parcels && call_.memory == Memory::host;
  return backward_rounds(
      nodes, call_.rank(),
      itinerary_for_legs(nodes, has_legs ? call_.plan.collective : Collective()));
}

void StagedPass::begin(const Invocation& invocation) {
  invocation_ = invocation;
  current_ = steps_.begin();
  if (current_ != steps_.end()) begin(*current_);
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): a step has a pass or else bundles.
void StagedPass::begin(Step& step) {
  step.comparison.begin(invocation_);
  if (step.pass) {
    const Header header = invocation_.stamp(call_.identity.facts.signature());
    step.pass->begin({header, header}, false);
    step.pass->send_long_legs();
  } else {
    step.bundles->send(relay_);
  }
  step.comparison.post();
}

Progress StagedPass::advance(Step& step) {
  Comparison& comparison = step.comparison;
  const Progress heard = comparison.listen();
  const bool agreed = heard == Progress::done;
  if (agreed) {
    if (comparison.verdict().difference() != nullptr) {
      throw Mismatch(comparison.explain(call_.labels()));
    }
    comparison.require_no_quitter();
  }
  const Progress progress =
      both(heard, step.pass ? step.pass->move(agreed) : step.bundles->receive(relay_));
  if (progress != Progress::done) return progress;
  if (step.pass) {
    step.pass->finish();
    comparison.end();
  }
  invocation_.flags |= comparison.verdict().flags();
  if (const Party* const witness = comparison.verdict().witness()) {
    invocation_.borrowed_shape = witness->header.shape;
    invocation_.lender = witness->rank;
  }
  return progress;
}

Progress StagedPass::advance() {
  for (bool moved = false; current_ != steps_.end(); moved = true) {
    const Progress progress = advance(*current_);
    if (progress != Progress::done) return moved ? Progress::moved : progress;
    if (++current_ != steps_.end()) begin(*current_);
  }
  return Progress::done;
}

void StagedPass::end() {
  relay_.clear();
  for (Step& step : steps_) step.comparison.end();
}

bool StagedPass::delivered() {
  return std::all_of(steps_.begin(), steps_.end(), [](Step& step) {
    return step.comparison.delivered() && (step.pass || step.bundles->delivered());
  });
}

void StagedPass::visit_addresses(const AddressVisitor& visitor) {
  Stages& stages = call_.sweeps ? *call_.sweeps : stages_;
  for (Stage& stage : stages.list) detail::visit_addresses(stage.plan, visitor);
  for (const Pool::Lease& lease : stages.scratch) visitor.scratch(lease.bytes());
  for (Step& step : steps_) {
    if (step.pass) step.pass->visit_addresses(visitor);
  }
}

void StagedPass::add_awaited(std::vector<int>& ranks) const {
  if (current_ == steps_.end()) {
    for (const Step& step : steps_) {
      step.comparison.add_undelivered(ranks);
      if (step.bundles) step.bundles->add_awaited(ranks);
    }
  } else if (!current_->comparison.is_decided()) {
    current_->comparison.add_absent(ranks);
  } else {
    current_->pass ? current_->pass->add_awaited(ranks) : current_->bundles->add_awaited(ranks);
  }
}

void StagedPass::cancel(bool withdraw) noexcept {
  Notices& notices = group_.connections.notices;
  for (const Step& step : steps_) {
    for (const int rank : step.told) notices.concerns(rank);
  }
  if (current_ == steps_.end()) return;
  current_->comparison.cancel(withdraw);
  current_->pass ? current_->pass->cancel() : current_->bundles->cancel();
}
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace riffle::detail
