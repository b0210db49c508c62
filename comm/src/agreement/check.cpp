#include "comm/src/agreement/check.hpp"

#include <cstring>

#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// What a rank says once it has compared a collective. The least that any says holds for all.
enum Outcome : std::uint8_t { left, found_problem, agreed };

/// A rank's messages to itself meet in separate calls, so they cannot wait for each other here.
Span<int> others(Span<int> ranks, int me) {
  return ranks.empty() || ranks[0] == me ? Span<int>() : ranks;
}

// A call among neighbours is checked with the whole group, so that every rank learns of a problem.
Participants first_participants(const Identity& identity, const Connections& connections) {
  const int me = connections.nodes.rank;
  Participants participants = identity.participants();
  if (identity.channel == Channel::collective) {
    const bool are_few = connections.nodes.size <= std::max(tuning().one_round_ranks, 1);
    participants.reach =
        are_few || connections.writes_to_all() ? Participants::everyone : Participants::reduction;
    participants.common = &identity.facts.signature();
    participants.to = participants.from = {};
  } else {
    participants.to = others(participants.to, me);
    participants.from = others(participants.from, me);
  }
  return participants;
}

}  // namespace

Check::Check(Connections& connections, const Identity& identity, Problem refusal, Wait wait)
    : connections_(connections),
      identity_(identity),
      refusal_(std::move(refusal)),
      wait_(std::move(wait)),
      first_(connections, first_participants(identity, connections)) {
  if (identity.channel == Channel::collective) return;
  const Participants first = first_participants(identity, connections);
  second_.emplace(connections, Participants{Channel::reply, Participants::listed, nullptr,
                                            first.from, first.expected, first.to, first.told});
}

void Check::begin(Invocation invocation) {
  if (refusal_) invocation.purpose = Purpose::refusing;
  invocation_ = invocation;
  for (Comparison* comparison : {&first_, second_ ? &*second_ : nullptr}) {
    if (comparison == nullptr) continue;
    comparison->begin(invocation_);
    comparison->post();
  }
}

Check::Result Check::finish(const std::function<std::string()>& subject, const Tensors* tensors) {
  await(first_, tensors);
  if (second_) {
    Comparison& second = *second_;
    await(second, tensors);
    return finish_in_pairs(second);
  }
  Result result = settle_in_group(first_, subject, tensors);
  if (result.problem || result.was_left || !identity_.ends) return result;
  // Only now is it certain that the ranks agree on who their peers are.
  Participants peers = identity_.participants();
  peers.common = nullptr;
  Comparison& in_pairs = second_.emplace(connections_, peers);
  in_pairs.begin(invocation_);
  in_pairs.post();
  await(in_pairs, tensors);
  return settle_in_group(in_pairs, subject, tensors);
}

void Check::leave() {
  if (!second_) offer(left);
}

bool Check::poll(const Tensors* tensors) {
  if (hear(first_, tensors) != Progress::done) return false;
  if (!second_) return has_smallest() == Progress::done;
  Comparison& second = *second_;
  if (hear(second, tensors) != Progress::done) return false;
  finish_in_pairs(second).problem.raise();
  return true;
}

Progress Check::hear(Comparison& comparison, const Tensors* tensors) {
  const Progress progress = comparison.listen();
  if (progress != Progress::done) return progress;
  if (comparison.verdict().is_fatal()) throw Mismatch(comparison.explain(tensors));
  comparison.require_no_quitter();
  return comparison.delivered() ? Progress::done : Progress::idle;
}

void Check::await(Comparison& comparison, const Tensors* tensors) {
  wait_([&] { return hear(comparison, tensors); });
}

void Check::await_request() {
  wait_([&] { return test(request_) ? Progress::done : Progress::idle; });
}

// A rank that leaves offers its outcome before it knows what the others are doing.
void Check::offer(int value) {
  number_ = value;
  if (!least_) {
    auto* const number = reinterpret_cast<std::byte*>(&number_);
    least_ = std::make_unique<UniformReduction>(connections_.uniform);
    least_->carry({{Scalar::int32, Op::min, sizeof number_, number, {number, sizeof number_}}},
                  nullptr);
  }
  Signature nothing{};
  nothing.rank = connections_.nodes.rank;
  least_->begin(Invocation{invocation_.sequence, Purpose::checking}.stamp(nothing));
  least_->post();
}

Progress Check::has_smallest() {
  const Progress progress = least_->poll();
  const auto& [low, high] = least_->headers();
  if (!conflict(low, high)) return progress;
  throw Mismatch(
      text("ranks ", +low.remark, " and ", +high.remark, " disagree on an earlier call"));
}

int Check::smallest(int value) {
  offer(value);
  wait_([&] { return has_smallest(); });
  least_->deliver();
  return number_;
}

template <class Container>
Container Check::share(const Container& values, int root) {
  using Value = typename Container::value_type;
  const auto* const first = reinterpret_cast<const std::byte*>(values.data());
  bytes_.assign(first, first + values.size() * sizeof(Value));
  number_ = static_cast<int>(bytes_.size());
  RIFFLE_MPI(MPI_Ibcast, &number_, 1, MPI_INT, root, connections_.control, &request_);
  await_request();
  bytes_.resize(number_);
  RIFFLE_MPI(MPI_Ibcast, bytes_.data(), number_, MPI_BYTE, root, connections_.control, &request_);
  await_request();
  Container shared(bytes_.size() / sizeof(Value), Value());
  std::copy(bytes_.begin(), bytes_.end(), reinterpret_cast<std::byte*>(shared.data()));
  return shared;
}

Problem Check::share_problem(const Problem& mine, int root) {
  const Problem::Kind kind = share(std::vector{mine.kind}, root)[0];
  return {kind, share(mine.message, root)};
}

Account Check::share_account(int rank, Header header, const Facts& facts) {
  const std::uint64_t prepared_as = share(std::vector{facts.signature().prepared_as}, rank)[0];
  return {rank, header, prepared_as, share(facts.all(), rank)};
}

// A signature holds only the first facts, so the two ranks that differ send all of theirs.
Check::Result Check::settle_in_group(const Comparison& comparison,
                                     const std::function<std::string()>& subject,
                                     const Tensors* tensors) {
  const int me = connections_.nodes.rank;
  const int nobody = connections_.nodes.size;
  const Difference* const mine = comparison.verdict().difference();
  const int outcome = smallest(refusal_ || mine != nullptr ? found_problem : agreed);
  if (outcome != found_problem) return {{}, true, true, std::nullopt, outcome == left};
  if (const int refuser = smallest(refusal_ ? me : nobody); refuser != nobody) {
    return {share_problem(refusal_, refuser)};
  }
  const int witness = smallest(mine != nullptr ? me : nobody);
  const auto [first, second, between_peers] =
      share(std::vector{mine != nullptr ? *mine : Difference{}}, witness)[0];
  const Account a = share_account(first.rank, first.header,
                                  between_peers ? identity_.expected() : identity_.facts);
  const Account b =
      share_account(second.rank, second.header, between_peers ? identity_.told() : identity_.facts);
  const std::string message = subject() + ": " + describe_difference(a, b, tensors);
  return {share_problem({Problem::mismatch, message}, witness)};
}

Check::Result Check::finish_in_pairs(const Comparison& reply) {
  if (refusal_) return {refusal_};
  Result result{{}, true, true};
  if (!others(identity_.from, connections_.nodes.rank).empty()) {
    result.senders_orders = first_.senders_orders();
  }
  for (const Comparison* comparison : {&std::as_const(first_), &reply}) {
    const Difference* const difference = comparison->verdict().difference();
    if (difference == nullptr) continue;
    const bool refused = difference->second.header.purpose == Purpose::refusing;
    result.problem = {refused ? Problem::invalid_argument : Problem::mismatch,
                      "riffle::send and recv: " + comparison->explain(nullptr)};
    (comparison == &first_ ? result.may_receive : result.may_send) = false;
  }
  return result;
}

void Check::add_absent(std::vector<int>& ranks) {
  first_.add_absent(ranks);
  if (second_) second_->add_absent(ranks);
}

void Check::cancel(bool withdraw) noexcept {
  first_.cancel(withdraw);
  if (second_) second_->cancel(withdraw);
}

}  // namespace riffle::detail
