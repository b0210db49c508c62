#include "comm/src/node/overflow.hpp"

#include <algorithm>

namespace riffle::detail {
namespace {

/// More than the one send that each poll can add, so that the list shrinks.
constexpr int sends_per_poll = 4;

constexpr int entry_tag = 0;
constexpr int payload_tag = 1;

}  // namespace

Overflow::Overflow(MPI_Comm comm, Span<int> members, int channels, Pool& pool)
    : comm_(comm),
      members_(members),
      channels_(channels),
      pool_(pool),
      sources_(members.size() * channels),
      arriving_(members.size()) {}

// A reader may want an entry after its writer's group has gone, so sends are left to MPI.
Overflow::~Overflow() {
  if (!mpi_is_running()) return;
  const auto is_over = [](MPI_Request& request) {
    int done = 0;
    if (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done != 0) return true;
    MPI_Request_free(&request);
    return false;
  };
  sent_.remove_if([&](Sent& sent) {
    return std::count_if(sent.requests.begin(), sent.requests.end(), is_over) == 2;
  });
  if (!sent_.empty()) keep_for_good(std::make_shared<decltype(sent_)>(std::move(sent_)));
  const auto give_up = [](ReceivedPointer& received) {
    if (!received || received->request == MPI_REQUEST_NULL) return;
    cancel_receive(received->request);
    keep_for_good(std::move(received));
  };
  std::for_each(arriving_.begin(), arriving_.end(), give_up);
  for (Source& source : sources_) {
    for (auto& [number, received] : source.by_number) give_up(received);
  }
}

QueueEntry& Overflow::draft() { return sent_.emplace_back().envelope.entry; }

void Overflow::send(int channel, int reader, std::shared_ptr<const Pool::Lease> payload) {
  Sent& sent = sent_.back();
  sent.payload = std::move(payload);
  sent.envelope.channel = channel;
  RIFFLE_MPI(MPI_Isend, &sent.envelope, sizeof(Envelope), MPI_BYTE, members_[reader], entry_tag,
             comm_, sent.requests.data());
  if (sent.payload) {
    RIFFLE_MPI(MPI_Isend, sent.payload->data(),
               static_cast<int>(sent.envelope.entry.payload_bytes()), MPI_BYTE, members_[reader],
               payload_tag, comm_, &sent.requests[1]);
  }
  // Each of MPI's polls looks at all its waiting sends. So a long body must not let them pile up,
  // and must poll ever more seldom if the reader is away.
  const std::size_t waiting = sent_.size();
  if (waiting < next_poll_) return;
  next_poll_ = waiting + waiting / 64;
  poll_sends();
}

void Overflow::poll_sends() {
  for (int i = 0; i < sends_per_poll && !sent_.empty(); ++i) {
    Sent& oldest = sent_.front();
    if (!std::all_of(oldest.requests.begin(), oldest.requests.end(), test)) {
      return sent_.splice(sent_.end(), sent_, sent_.begin());
    }
    sent_.pop_front();
    next_poll_ = 0;
  }
}

// Entries are opened in the order in which they were sent, so each payload meets the right receive.
const Overflow::Received* Overflow::receive(int channel, int writer, std::uint32_t number,
                                            std::uint64_t diverted) {
  Source& source = sources_[writer * channels_ + channel];
  ReceivedPointer& arriving = arriving_[writer];
  while (source.opened < diverted) {
    if (!arriving) {
      arriving = make_recycled<Received>();
      RIFFLE_MPI(MPI_Irecv, &arriving->envelope, sizeof(Envelope), MPI_BYTE, members_[writer],
                 entry_tag, comm_, &arriving->request);
    }
    if (!test(arriving->request)) break;
    Received& received = *arriving;
    const QueueEntry& entry = received.envelope.entry;
    if (entry.payload_place == PayloadPlace::by_message) {
      const Index bytes = entry.payload_bytes();
      received.payload = pool_.lease(bytes);
      RIFFLE_MPI(MPI_Irecv, received.payload.data(), static_cast<int>(bytes), MPI_BYTE,
                 members_[writer], payload_tag, comm_, &received.request);
    }
    Source& its = sources_[writer * channels_ + received.envelope.channel];
    its.by_number[entry.stamp.load()] = std::exchange(arriving, nullptr);
    ++its.opened;
  }
  const auto found = source.by_number.find(number);
  const bool is_whole = found != source.by_number.end() && test(found->second->request);
  return is_whole ? found->second.get() : nullptr;
}

void Overflow::release(int channel, int writer, std::uint32_t number) {
  Source& source = sources_[writer * channels_ + channel];
  source.by_number.erase(number);
  ++source.released;
}

}  // namespace riffle::detail
