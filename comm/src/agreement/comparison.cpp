#include "comm/src/agreement/comparison.hpp"

#include <thread>

namespace riffle::detail {
namespace {

/// A rank that is waiting in the call tells its facts at once. One that is not may never.
constexpr Seconds longest_wait_for_facts(1);
/// After this, a notice is as good as the facts, since its rank will not answer any more.
constexpr Seconds notices_instead_after(0.05);
/// The children of a rank in the tree along which ranks ask who is missing from a reduction.
constexpr int inquiry_radix = 4;

}  // namespace

Comparison::Comparison(Connections& connections, const Participants& participants)
    : connections_(connections),
      channel_(participants.channel),
      with_facts_(participants.with_facts),
      common_(participants.common),
      headers_(connections, participants.channel) {
  if (participants.reach != Participants::everyone) {
    for (std::size_t i = 0; !participants.pair_hashes.empty() && i < participants.to.size(); ++i) {
      in_pairs_.emplace_back(*participants.told).header.shape = participants.pair_hashes[i];
    }
    const auto for_peer = [&](std::size_t i, const Signature* all) {
      return in_pairs_.empty() ? all : &in_pairs_[i];
    };
    for (std::size_t i = 0; i < participants.to.size(); ++i)
      tell(participants.to[i], *for_peer(i, participants.told));
    for (std::size_t i = 0; i < participants.from.size(); ++i)
      hear(participants.from[i], *for_peer(i, participants.expected));
    if (participants.in_step) headers_.keep_in_step();
    if (participants.in_step && messages_) messages_->keep_in_step();
    if (participants.reach == Participants::reduction) {
      reduction_ = std::make_unique<UniformReduction>(connections.uniform);
    }
    return;
  }
  if (connections.writes_to_all() && participants.to.empty() && participants.from.empty()) {
    headers_.compare_with_node(*common_);
    return;
  }
  const auto has = [](Span<int> ranks, int rank) {
    return std::binary_search(ranks.begin(), ranks.end(), rank);
  };
  for (int rank = 0; rank < connections.nodes.size; ++rank) {
    if (rank == connections.nodes.rank) continue;
    tell(rank, has(participants.to, rank) ? *participants.told : *common_);
    hear(rank, has(participants.from, rank) ? *participants.expected : *common_);
  }
}

HeaderMessages& Comparison::messages() {
  if (!messages_) messages_ = std::make_unique<HeaderMessages>(connections_, channel_, with_facts_);
  return *messages_;
}

void Comparison::tell(int rank, const Signature& signature) {
  connections_.writes_to(rank) ? headers_.tell(rank, signature) : messages().tell(rank, signature);
}

void Comparison::hear(int rank, const Signature& expected) {
  connections_.writes_to(rank) ? headers_.hear(rank, expected) : messages().hear(rank, expected);
}

void Comparison::begin(const Invocation& invocation) {
  sequence_ = invocation.sequence;
  decided_ = false;
  verdict_.begin(common_, invocation);
  headers_.begin(invocation);
  if (messages_) messages_->begin(invocation);
  if (reduction_) reduction_->begin(invocation.stamp(*common_));
}

Progress Comparison::listen_to_reduction() {
  const Progress progress = reduction_->poll();
  if (progress != Progress::done) return progress;
  const auto& [low, high] = reduction_->headers();
  verdict_.compare(Party::behind(low, 0, nullptr), Party::behind(high, 0, nullptr));
  return progress;
}

Progress Comparison::listen() {
  if (decided_) return Progress::done;
  Progress progress = headers_.listen(verdict_);
  if (messages_) progress = both(progress, messages_->listen(verdict_));
  if (reduction_) progress = both(progress, listen_to_reduction());
  if (progress != Progress::done) return verdict_.is_fatal() ? Progress::done : progress;
  decided_ = true;
  quitter_ = headers_.quitter();
  if (channel_ != Channel::collective) {
    const Header* const header = messages_ ? messages_->first_heard() : nullptr;
    heard_ = header != nullptr ? *header : headers_.first_heard();
  }
  if (!headers_.has_payloads()) headers_.release();
  return Progress::done;
}

void Comparison::report_quitter() const {
  throw TransportError(
      text("rank ", quitter_, " gave up on the call before all ranks had made it"));
}

Account Comparison::account_of(const Party& party) const {
  const NodeMap& nodes = connections_.nodes;
  const auto with = [&](const Signature* facts) {
    return Account::of(party.rank, party.header, facts);
  };
  if (party.signature != nullptr) return with(party.signature);
  if (party.rank == nodes.rank && common_ != nullptr) return with(common_);
  if (connections_.writes_to(party.rank)) {
    const auto shown = connections_.statuses->find(nodes.local_rank_of[party.rank], party.header);
    if (shown) return with(&*shown);
  }
  if (channel_ != Channel::collective) return with(nullptr);

  Inquiries& inquiries = connections_.inquiries;
  inquiries.ask_for_facts(party.rank, party.header, sequence_);
  for (const auto start = Backoff::Clock::now();; std::this_thread::yield()) {
    inquiries.collect();
    const Seconds waited = Backoff::Clock::now() - start;
    const Signature* const facts = inquiries.facts_of(party.rank, party.header);
    if (facts != nullptr || waited > longest_wait_for_facts) return with(facts);
    if (waited < notices_instead_after) continue;
    for (const auto& [rank, notice] : connections_.notices.collect(connections_)) {
      if (notice.is_mismatch || rank == party.rank) connections_.notices.give_up_for(notice);
    }
  }
}

std::string Comparison::explain(const Tensors* tensors) const {
  const Difference difference = *verdict_.difference();
  Header but_for_shape = difference.second.header;
  but_for_shape.shape = 0;
  if (!in_pairs_.empty() && !conflict(difference.first.header, but_for_shape)) {
    const auto [a, b] = std::minmax(difference.first.rank, difference.second.rank);
    return text("ranks ", a, " and ", b,
                " disagree on the arrays of a copy between them: on the element type, on the axes "
                "after the box, or on the layout type");
  }
  const Account first = account_of(difference.first);
  return describe_difference(first, account_of(difference.second), tensors);
}

void Comparison::add_absent(std::vector<int>& ranks) const {
  headers_.add_absent(ranks);
  if (messages_) messages_->add_absent(ranks);
  if (!reduction_ || decided_) return;
  // MPI does not say whom a reduction is waiting for, so the ranks find out along a tree.
  const Index me = connections_.nodes.rank;
  if (me > 0) ranks.push_back(static_cast<int>((me - 1) / inquiry_radix));
  const Index end = std::min<Index>((me + 1) * inquiry_radix + 1, connections_.nodes.size);
  for (Index child = me * inquiry_radix + 1; child < end; ++child) {
    ranks.push_back(static_cast<int>(child));
  }
}

void Comparison::cancel(bool withdraw) noexcept {
  if (withdraw && !decided_) headers_.withdraw();
  if (messages_ && mpi_is_running()) messages_->cancel();
}

}  // namespace riffle::detail
