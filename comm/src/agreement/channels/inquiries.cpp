#include "comm/src/agreement/channels/inquiries.hpp"

#include "comm/src/agreement/channels/connections.hpp"

namespace riffle::detail {
namespace {

bool has_hashes(const Signature& signature, const Header& header) {
  return signature.header.call == header.call && signature.header.shape == header.shape;
}

}  // namespace

bool Statement::contradicts(const Statement& other) const {
  const Header& mine = signature.header;
  const Header& theirs = other.signature.header;
  if (mine.sequence == 0 || mine.sequence != theirs.sequence) return false;
  const bool both_move = mine.purpose == Purpose::moving && theirs.purpose == Purpose::moving;
  return first != other.first || (both_move && conflict(mine, theirs));
}

// Nobody waits for a letter.
Inquiries::~Inquiries() {
  if (sent_.empty() || !mpi_is_running()) return;
  for (Sent& sent : sent_) MPI_Request_free(&sent.request);
  keep_for_good(std::make_shared<std::list<Sent>>(std::move(sent_)));
}

void Inquiries::send(int rank, const Letter& letter) {
  sent_.remove_if([](Sent& sent) { return test(sent.request); });
  Sent& sent = sent_.emplace_back(Sent{letter});
  const std::size_t unused = sizeof(Signature) - letter.statement.signature.used_bytes();
  RIFFLE_MPI(MPI_Isend, &sent.letter, static_cast<int>(sizeof(Letter) - unused), MPI_BYTE, rank,
             inquiry_tag, control_, &sent.request);
  if (test(sent.request)) sent_.pop_back();
}

const Statement* Inquiries::logged(std::uint32_t sequence) const {
  const Statement& entry = log_[sequence % log_.size()];
  return sequence != 0 && entry.signature.header.sequence == sequence ? &entry : nullptr;
}

void Inquiries::collect() {
  Letter letter;
  while (const auto source = receive_if_any(control_, inquiry_tag, &letter, sizeof letter)) {
    if (letter.group != group_) continue;
    Peer& peer = peers_[*source];
    if (!letter.is_question) {
      peer.answer = letter;
      peer.asked.reset();
      continue;
    }
    peer.question = letter;
    if (std::exchange(peer.is_answered, false)) ++unanswered_;
    if (letter.wanted) tell_facts(*source, *letter.wanted);
  }
}

void Inquiries::tell_facts(int rank, const Header& wanted) {
  const Statement* const entry = logged(wanted.sequence);
  if (entry != nullptr && has_hashes(entry->signature, wanted)) send(rank, letter_of(*entry));
}

void Inquiries::ask(int rank, const Statement& mine) {
  const std::pair subject(mine.signature.header.sequence, mine.message);
  if (std::exchange(peers_[rank].asked, subject) == subject) return;
  Letter letter = letter_of(mine);
  letter.is_question = true;
  send(rank, letter);
}

void Inquiries::ask_for_facts(int rank, const Header& header, std::uint64_t own_sequence) {
  const Statement* const mine = logged(static_cast<std::uint32_t>(own_sequence));
  Letter letter = letter_of(mine != nullptr ? *mine : Statement{Protocol::run, 0, {}});
  letter.is_question = true;
  letter.wanted = header;
  send(rank, letter);
}

void Inquiries::answer(const Statement& mine, const std::function<std::vector<int>()>& awaited) {
  const std::uint32_t current = mine.signature.header.sequence;
  for (auto& [rank, peer] : peers_) {
    if (peer.is_answered || !peer.question) continue;
    const Statement& theirs = peer.question->statement;
    const std::uint32_t sequence = theirs.signature.header.sequence;
    const Statement* const earlier = logged(sequence);
    if (sequence != 0 && sequence == current) {
      // What the asker has told this rank would come back to it, and go round for ever.
      std::vector<int> others = awaited();
      others.erase(std::remove(others.begin(), others.end(), rank), others.end());
      const std::vector<int> named = culprits(current, others);
      Letter letter = letter_of(mine);
      letter.culprit_count = std::min(static_cast<int>(named.size()), most_culprits);
      std::copy_n(named.begin(), letter.culprit_count, letter.culprits.begin());
      send(rank, letter);
    } else if (earlier != nullptr && earlier->contradicts(theirs)) {
      send(rank, letter_of(*earlier));
    } else if (const std::uint32_t in_its_place =
                   log_[sequence % log_.size()].signature.header.sequence;
               sequence != 0 && static_cast<std::int32_t>(in_its_place - sequence) <= 0) {
      continue;  // This rank may yet wait in that call.
    }
    peer.is_answered = true;
    --unanswered_;
  }
}

const Statement* Inquiries::contradiction_of(const Statement& mine) const {
  for (const auto& [rank, peer] : peers_) {
    for (const std::optional<Letter>* letter : {&peer.question, &peer.answer}) {
      if (*letter && mine.contradicts((*letter)->statement)) return &(*letter)->statement;
    }
  }
  return nullptr;
}

std::vector<int> Inquiries::culprits(std::uint32_t sequence,
                                     const std::vector<int>& awaited) const {
  std::vector<int> named;
  for (const int rank : awaited) {
    const auto found = peers_.find(rank);
    const Letter* const answer =
        found != peers_.end() && found->second.answer ? &*found->second.answer : nullptr;
    if (answer == nullptr || answer->statement.signature.header.sequence != sequence) {
      named.push_back(rank);
    } else {
      named.insert(named.end(), answer->culprits.begin(),
                   answer->culprits.begin() + answer->culprit_count);
    }
  }
  std::sort(named.begin(), named.end());
  named.erase(std::unique(named.begin(), named.end()), named.end());
  return named;
}

const Signature* Inquiries::signature_of_message(int from, std::uint32_t number) const {
  const auto found = peers_.find(from);
  if (found == peers_.end()) return nullptr;
  const auto& question = found->second.question;
  if (!question) return nullptr;
  const Statement& statement = question->statement;
  const bool is_it = statement.signature.header.sequence == 0 && statement.message == number;
  return is_it ? &statement.signature : nullptr;
}

const Signature* Inquiries::facts_of(int rank, const Header& header) const {
  const auto found = peers_.find(rank);
  if (found == peers_.end()) return nullptr;
  for (const std::optional<Letter>* letter : {&found->second.question, &found->second.answer}) {
    if (*letter && has_hashes((*letter)->statement.signature, header)) {
      return &(*letter)->statement.signature;
    }
  }
  return nullptr;
}

}  // namespace riffle::detail
