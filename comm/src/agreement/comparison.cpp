#include "comm/src/agreement/comparison.hpp"

#include "core/src/tuning.hpp"

namespace riffle::detail {

Comparison::Comparison(Connections& connections, const Audience& audience)
    : connections_(connections),
      channel_(audience.channel),
      common_(audience.common),
      headers_(connections, audience.channel) {
  if (common_ == nullptr) {
    for (const int rank : audience.to) tell(rank, *audience.told);
    for (const int rank : audience.from) hear(rank, *audience.expected);
    if (audience.in_step) headers_.keep_in_step();
    if (audience.in_step && messages_) messages_->keep_in_step();
    return;
  }
  const NodeMap& nodes = connections.nodes;
  if (connections.writes_to_all() && audience.to.empty() && audience.from.empty()) {
    headers_.compare_with_node(*common_);
    return;
  }
  const auto has = [](Span<int> ranks, int rank) {
    return std::binary_search(ranks.begin(), ranks.end(), rank);
  };
  const auto compare_with = [&](int rank) {
    if (rank == nodes.rank) return;
    tell(rank, has(audience.to, rank) ? *audience.told : *common_);
    hear(rank, has(audience.from, rank) ? *audience.expected : *common_);
  };
  if (nodes.size <= std::max(tuning().one_round_ranks, 1) || connections.writes_to_all()) {
    for (int rank = 0; rank < nodes.size; ++rank) compare_with(rank);
    return;
  }
  extremes_ = std::make_unique<Extremes>(connections, *common_);
  if (connections.queues != nullptr)
    std::for_each(nodes.members.begin(), nodes.members.end(), compare_with);
  for (const int rank : audience.to) {
    if (!connections.writes_to(rank)) tell(rank, *audience.told);
  }
  for (const int rank : audience.from) {
    if (!connections.writes_to(rank)) hear(rank, *audience.expected);
  }
}

SignatureMessages& Comparison::messages() {
  if (!messages_) messages_ = std::make_unique<SignatureMessages>(connections_, channel_);
  return *messages_;
}

void Comparison::tell(int rank, const Signature& signature) {
  connections_.writes_to(rank) ? headers_.tell(rank, signature) : messages().tell(rank, signature);
}

void Comparison::hear(int rank, const Signature& expected) {
  connections_.writes_to(rank) ? headers_.hear(rank, expected) : messages().hear(rank, expected);
}

void Comparison::begin(Occasion occasion) {
  occasion_ = occasion;
  decided_ = false;
  verdict_.begin(common_, occasion);
  headers_.begin(occasion);
  if (messages_) messages_->begin(occasion);
  if (extremes_) extremes_->begin(occasion);
}

Progress Comparison::listen() {
  if (decided_) return Progress::done;
  const Progress by_queue = headers_.listen(verdict_);
  const Progress by_message = messages_ ? messages_->listen(verdict_) : Progress::done;
  const bool reduced = !extremes_ || extremes_->listen(verdict_);
  if (by_queue != Progress::done || by_message != Progress::done || !reduced) {
    if (verdict_.is_fatal()) return Progress::done;
    return by_queue == Progress::moved || by_message == Progress::moved ? Progress::moved
                                                                        : Progress::idle;
  }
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
  if (party.signature != nullptr) return Account::of(party.rank, party.header, party.signature);
  const std::optional<Signature> shown =
      connections_.statuses->find(connections_.nodes.local_rank_of[party.rank], party.header);
  return Account::of(party.rank, party.header, shown ? &*shown : nullptr);
}

void Comparison::add_absent(std::vector<int>& ranks) {
  headers_.add_absent(ranks);
  if (messages_) messages_->add_absent(ranks);
  if (extremes_ && !decided_)
    connections_.roll_call.add_absent(connections_, occasion_.sequence, ranks);
}

void Comparison::overdue() {
  if (extremes_ && !decided_) connections_.roll_call.announce(connections_, occasion_.sequence);
}

void Comparison::cancel(bool withdraw) noexcept {
  if (withdraw && !decided_) headers_.withdraw();
  if (messages_ && mpi_is_running()) messages_->cancel();
}

}  // namespace riffle::detail
