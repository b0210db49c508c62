#include "comm/src/agreement/channels/header_messages.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// Every receive of a short message has room for this, since a rank in another call may send it.
constexpr Index longest_short_message = Index{16} << 10;
/// In step, one send in so many is synchronous. The others cost no answer from the receiver.
constexpr std::uint32_t longest_lead_in_step = 16;
constexpr Index room_beside_data = longest_short_message - HeaderMessages::most_in_short;

}  // namespace

Index HeaderMessages::short_piggyback() {
  static_assert(sizeof(Envelope) == 32 &&
                sizeof(Envelope) + 8 + sizeof(Signature) <= room_beside_data);
  return std::min(tuning().small_bytes, most_in_short);
}

HeaderMessages::~HeaderMessages() {
  for (auto* const ends : {&out_, &in_}) {
    for (End& end : *ends) {
      for (MPI_Request* const request : {&end.request, &end.other_request}) {
        if (*request != MPI_REQUEST_NULL && mpi_is_running()) MPI_Request_free(request);
      }
      if (end.message != nullptr && !end.is_long) return_block(end.message, end.room);
    }
  }
}

// It is long if it has a pool.
void HeaderMessages::make_room(End& end, Index bytes, Pool* pool) {
  if (bytes <= end.room) return;
  if (end.message != nullptr) return_block(std::exchange(end.message, nullptr), end.room);
  end.is_long = pool != nullptr;
  void* const memory =
      end.is_long ? long_messages_.emplace_back(pool->lease(bytes)).data() : take_block(bytes);
  end.message = new (memory) Envelope{};
  end.room = bytes;
}

void HeaderMessages::make_message(End& out, Index piggyback, Pool* pool) {
  const Envelope envelope{{}, static_cast<std::uint32_t>(piggyback), with_facts_};
  const Index facts = with_facts_ ? static_cast<Index>(out.own->used_bytes()) : 0;
  out.bytes = static_cast<int>(Index{sizeof(Envelope)} + round_up(piggyback, 8) + facts);
  make_room(out, out.bytes, pool);
  *out.message = envelope;
}

std::byte* HeaderMessages::make_piggyback(int rank, Index bytes, Pool& pool) {
  End& out = out_[place_of(out_, rank)];
  make_message(out, bytes, bytes > most_in_short ? &pool : nullptr);
  return out.message->data();
}

std::size_t HeaderMessages::expect(int rank, Index bytes, Pool& pool) {
  const std::size_t place = place_of(in_, rank);
  if (bytes > most_in_short) make_room(in_[place], room_beside_data + bytes, &pool);
  return place;
}

void HeaderMessages::make_the_rest() {
  for (End& out : out_) {
    if (out.message == nullptr) make_message(out, 0, nullptr);
  }
  for (End& in : in_) make_room(in, longest_short_message, nullptr);
}

// Calls that share a tag by chance still match, since their messages keep their order.
int HeaderMessages::tag_of(const End& end) const {
  const auto channel = static_cast<int>(channel_);
  if (!end.is_long) return channel;
  const Signature& own = *end.own;
  const std::uint64_t name =
      own.prepared_as != 0 ? own.prepared_as : mix(own.header.call, own.header.shape);
  return first_long_tag + channels * static_cast<int>(name % long_tags) + channel;
}

void HeaderMessages::make_persistent() {
  make_the_rest();
  is_persistent_ = true;
  for (const auto* const ends : {&out_, &in_}) {
    for (const End& end : *ends) connections_.inquiries.make_room_to_count(end.rank);
  }
  for (End& in : in_) {
    RIFFLE_MPI(MPI_Recv_init, in.message, static_cast<int>(in.room), MPI_BYTE, in.rank, tag_of(in),
               connections_.control, &in.request);
  }
  for (End& out : out_) {
    RIFFLE_MPI(MPI_Send_init, out.message, out.bytes, MPI_BYTE, out.rank, tag_of(out),
               connections_.control, &out.request);
    if (!in_step_) continue;
    RIFFLE_MPI(MPI_Ssend_init, out.message, out.bytes, MPI_BYTE, out.rank, tag_of(out),
               connections_.control, &out.other_request);
  }
}

void HeaderMessages::begin(const Invocation& invocation) {
  if (!is_persistent_) make_the_rest();
  invocation_ = &invocation;
  has_inquired_ = false;
  for (End& in : in_) {
    if (channel_ == Channel::point_to_point)
      in.number = connections_.inquiries.count_expected(in.rank);
    if (is_persistent_) {
      RIFFLE_MPI(MPI_Start, &in.request);
    } else {
      RIFFLE_MPI(MPI_Irecv, in.message, static_cast<int>(in.room), MPI_BYTE, in.rank, tag_of(in),
                 connections_.control, &in.request);
    }
    in.is_active = true;
    in.is_accepted = false;
  }
}

// Other nodes come first, since their messages take longest. Each rank starts at another peer, so
// that none gets everybody's at once.
void HeaderMessages::post() {
  const NodeMap& nodes = connections_.nodes;
  if (out_.size() == 1) return post(out_[0]);
  for (const bool on_node : {false, true}) {
    const std::size_t next =
        place_of(out_, (nodes.rank + (on_node ? 0 : nodes.node_size())) % nodes.size);
    for (std::size_t i = next; i < next + out_.size(); ++i) {
      End& out = out_[i < out_.size() ? i : i - out_.size()];
      if (nodes.on_node(out.rank) == on_node) post(out);
    }
  }
}

void HeaderMessages::post(End& out) {
  out.message->header = invocation_->stamp(*out.own);
  if (with_facts_) std::memcpy(out.message->facts(), out.own, out.own->used_bytes());
  if (channel_ == Channel::point_to_point) out.number = connections_.inquiries.count_sent(out.rank);
  if (is_persistent_) {
    const bool must_wait = in_step_ && ++out.runs % longest_lead_in_step == 0;
    if (std::exchange(out.is_synchronous, must_wait) != must_wait)
      std::swap(out.request, out.other_request);
    RIFFLE_MPI(MPI_Start, &out.request);
  } else {
    RIFFLE_MPI(MPI_Isend, out.message, out.bytes, MPI_BYTE, out.rank, tag_of(out),
               connections_.control, &out.request);
  }
  out.is_active = true;
}

Progress HeaderMessages::listen(Verdict& verdict) {
  bool all = true;
  bool moved = false;
  for (End& in : in_) {
    if (!in.is_active) continue;
    if (test(in.request)) {
      Envelope& message = *in.message;
      const auto* const facts = reinterpret_cast<const Signature*>(message.facts());
      in.is_accepted = verdict.hear(
          *in.own, Party::behind(message.header, in.rank, message.has_facts ? facts : nullptr));
      in.is_active = false;
      moved = true;
      continue;
    }
    all = false;
    if (!has_inquired_) continue;
    if (const Signature* stated = connections_.inquiries.signature_of_message(in.rank, in.number)) {
      verdict.hear(*in.own, {in.rank, stated->header, stated});
    }
  }
  return progress_of(all, moved);
}

std::optional<Span<std::byte>> HeaderMessages::accepted(std::size_t writer) const {
  const End& in = in_[writer];
  if (!in.is_accepted) return std::nullopt;
  return Span<std::byte>(in.message->data(), in.message->data_bytes);
}

bool HeaderMessages::delivered() {
  return std::all_of(out_.begin(), out_.end(), [](End& out) {
    out.is_active = out.is_active && !test(out.request);
    return !out.is_active;
  });
}

void HeaderMessages::add_absent(std::vector<int>& ranks) const {
  for (const End& in : in_) {
    if (in.is_active) ranks.push_back(in.rank);
  }
}

void HeaderMessages::add_undelivered(std::vector<int>& ranks) const {
  for (const End& out : out_) {
    if (out.is_active) ranks.push_back(out.rank);
  }
}

void HeaderMessages::inquire() {
  has_inquired_ = true;
  for (const End& out : out_) {
    if (!out.is_long) continue;
    Statement statement{Protocol::run, out.number, *out.own};
    statement.signature.header = out.message->header;
    connections_.inquiries.ask(out.rank, statement);
  }
}

void HeaderMessages::cancel() noexcept {
  for (End& in : in_) {
    if (std::exchange(in.is_active, false)) cancel_receive(in.request);
  }
}

}  // namespace riffle::detail
