#include "comm/src/system/overflow.hpp"

#include <algorithm>

namespace riffle::detail {
namespace {

/// More than the one send that each poll can add, so that the list shrinks.
constexpr int sends_per_poll = 4;

int letter_tag(int channel) { return 2 * channel; }
int parcel_tag(int channel) { return 2 * channel + 1; }

}  // namespace

Overflow::Overflow(MPI_Comm node, int channels, Pool& pool)
    : node_(node), channels_(channels), pool_(pool), sources_(size_of_comm(node) * channels) {}

// A reader may want a letter after its writer's group has gone, so sends are left to MPI.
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
  for (Source& source : sources_) {
    if (source.arriving) source.by_number[0] = std::move(source.arriving);
    for (auto& [number, received] : source.by_number) {
      cancel_receive(received->request);
      if (received->request != MPI_REQUEST_NULL) keep_for_good(std::move(received));
    }
  }
}

Letter& Overflow::draft() { return sent_.emplace_back().letter; }

void Overflow::send(int channel, int reader, std::shared_ptr<const Pool::Lease> parcel) {
  Sent& sent = sent_.back();
  sent.parcel = std::move(parcel);
  RIFFLE_MPI(MPI_Isend, &sent.letter, sizeof(Letter), MPI_BYTE, reader, letter_tag(channel), node_,
             sent.requests.data());
  if (sent.parcel) {
    RIFFLE_MPI(MPI_Isend, sent.parcel->data(), static_cast<int>(sent.letter.parcel_bytes()),
               MPI_BYTE, reader, parcel_tag(channel), node_, &sent.requests[1]);
  }
}

void Overflow::poll_sends() {
  for (int i = 0; i < sends_per_poll && !sent_.empty(); ++i) {
    Sent& oldest = sent_.front();
    if (!std::all_of(oldest.requests.begin(), oldest.requests.end(), test)) {
      return sent_.splice(sent_.end(), sent_, sent_.begin());
    }
    sent_.pop_front();
  }
}

// Letters are opened in the order in which they were sent, so each parcel meets the right receive.
const Overflow::Received* Overflow::receive(int channel, int writer, std::uint32_t number,
                                            std::uint64_t diverted) {
  Source& source = sources_[writer * channels_ + channel];
  while (source.opened < diverted) {
    if (!source.arriving) {
      source.arriving = make_recycled<Received>();
      RIFFLE_MPI(MPI_Irecv, &source.arriving->letter, sizeof(Letter), MPI_BYTE, writer,
                 letter_tag(channel), node_, &source.arriving->request);
    }
    if (!test(source.arriving->request)) break;
    Received& received = *source.arriving;
    if (received.letter.enclosure == Enclosure::by_message) {
      const Index bytes = received.letter.parcel_bytes();
      received.parcel = pool_.lease(bytes);
      RIFFLE_MPI(MPI_Irecv, received.parcel.data(), static_cast<int>(bytes), MPI_BYTE, writer,
                 parcel_tag(channel), node_, &received.request);
    }
    source.by_number[received.letter.stamp.load()] = std::exchange(source.arriving, nullptr);
    ++source.opened;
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
