#pragma once

#include <array>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "comm/src/agreement/signature/signature.hpp"
#include "comm/src/system/mpi.hpp"

namespace riffle::detail {

/// What a rank says of a call, when it asks a peer or answers one.
struct Statement {
  /// Whether the two are of one collective, and show that it cannot end.
  bool contradicts(const Statement& other) const;

  /// How the call began. A check or an opening settles any difference between the ranks that share
  /// it.
  Protocol first = Protocol::run;
  /// For a point-to-point call: the number of its message among those between the two ranks.
  std::uint32_t message = 0;
  Signature signature;  ///< With the header of this run.
};

/// How a rank finds out why a peer is late. Calls that differ may wait for messages that never
/// come, and a peer that should hand something on may itself be waiting.
///
/// So a rank that has waited for a while states its call to those that it waits for. A peer that is
/// waiting in the same call answers with its own statement, and with whom it is waiting for in the
/// end. One that has had another call in that place answers with that. A peer that is merely busy
/// says nothing, and is not asked again, so a long wait costs a few messages.
class Inquiries {
 public:
  Inquiries(MPI_Comm control, std::uint64_t group) : control_(control), group_(group) {}
  Inquiries(const Inquiries&) = delete;
  Inquiries& operator=(const Inquiries&) = delete;
  ~Inquiries();

  /// Remembers a collective, for the next few dozen, and returns how it began.
  Protocol note(const Signature& signature, const Invocation& invocation) {
    Statement& entry = log_[invocation.sequence % log_.size()];
    const Header header = invocation.stamp(signature);
    if (entry.signature.header.sequence != header.sequence)
      entry.first = protocol_of(invocation.purpose);
    signature.copy_to(entry.signature);
    entry.signature.header = header;
    // A rank that is always the late one never looks for questions, and they would pile up.
    if (invocation.sequence % collecting_period == 0) collect();
    return entry.first;
  }
  /// So that counting that peer's messages will allocate nothing.
  void make_room_to_count(int peer) { counts_.try_emplace(peer); }
  /// These number the point-to-point messages to, and from, a rank. The numbers wrap round.
  std::uint32_t count_sent(int to) { return ++counts_[to][0]; }
  std::uint32_t count_expected(int from) {
    if (++expected_ % collecting_period == 0) collect();
    return ++counts_[from][1];
  }

  /// Takes what peers have sent. That also lets MPI move all other requests along.
  void collect();

  void ask(int rank, const Statement& mine);
  bool has_questions() const { return unanswered_ > 0; }
  /// For a rank that is waiting for those peers in that call: answers what it can.
  void answer(const Statement& mine, const std::function<std::vector<int>()>& awaited);
  /// A peer's statement that contradicts this rank's, or null.
  const Statement* contradiction_of(const Statement& mine) const;
  /// The awaited peers, each replaced by those whom it has said that it is waiting for.
  std::vector<int> culprits(std::uint32_t sequence, const std::vector<int>& awaited) const;
  /// What a rank has stated of one of its point-to-point messages, or null.
  const Signature* signature_of_message(int from, std::uint32_t number) const;

  /// Asks a rank for the facts behind a header of its own, and states this rank's call to it.
  void ask_for_facts(int rank, const Header& header, std::uint64_t own_sequence);
  /// Null until they have come.
  const Signature* facts_of(int rank, const Header& header) const;

 private:
  static constexpr std::uint32_t collecting_period = 1024;
  static constexpr int most_culprits = 8;

  struct Letter {
    std::uint64_t group;
    bool is_question;
    std::optional<Header> wanted;
    int culprit_count;
    std::array<int, most_culprits> culprits;
    Statement statement;  ///< Last, since only the facts in use are sent.
  };
  struct Peer {
    std::optional<Letter> question;
    bool is_answered = true;
    std::optional<Letter> answer;
    /// The call and message that it has been asked about, until it answers.
    std::optional<std::pair<std::uint32_t, std::uint32_t>> asked;
  };
  struct Sent {
    Letter letter;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  Letter letter_of(const Statement& statement) const {
    return {group_, false, {}, 0, {}, statement};
  }
  void send(int rank, const Letter& letter);
  /// Null if it has been forgotten, or has not been made.
  const Statement* logged(std::uint32_t sequence) const;
  void tell_facts(int rank, const Header& wanted);

  MPI_Comm control_;
  std::uint64_t group_;
  std::array<Statement, 32> log_{};
  std::map<int, Peer> peers_;
  int unanswered_ = 0;
  std::list<Sent> sent_;
  std::map<int, std::array<std::uint32_t, 2>> counts_;
  std::uint32_t expected_ = 0;
};

}  // namespace riffle::detail
