#include "comm/src/agreement/signature_messages.hpp"

#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// Every receive of a short message has room for this, since a rank in another call may send it.
constexpr Index longest_short_message = Index{16} << 10;
/// In step, one send in so many is synchronous. The others cost no answer from the receiver.
constexpr std::uint32_t longest_lead_in_step = 16;
constexpr Index signature_room = 512;
static_assert(sizeof(Signature) <= signature_room);

/// It is aligned for any type of number.
Index piggyback_offset(const Signature& signature) {
  return round_up(static_cast<Index>(signature.used_bytes()), 16);
}

std::byte* piggyback_of(Signature* message) {
  return reinterpret_cast<std::byte*>(message) + piggyback_offset(*message);
}

}  // namespace

Index SignatureMessages::short_piggyback() {
  return std::min(tuning().small_bytes, longest_short_message - signature_room);
}

SignatureMessages::~SignatureMessages() {
  for (auto* const ends : {&out_, &in_}) {
    for (End& end : *ends) {
      for (MPI_Request* const request : {&end.request, &end.other_request}) {
        if (*request != MPI_REQUEST_NULL && mpi_is_running()) MPI_Request_free(request);
      }
      if (end.message != nullptr && !end.is_long) return_block(end.message, end.room);
    }
  }
}

void SignatureMessages::make_room(End& end, Index piggyback, Pool* pool) {
  end.is_long = piggyback > short_piggyback();
  end.room = signature_room + piggyback;
  void* const memory = end.is_long ? long_messages_.emplace_back(pool->lease(end.room)).data()
                                   : take_block(end.room);
  end.message = new (memory) Signature;
}

void SignatureMessages::make_message(End& out, Index piggyback, Pool* pool) {
  make_room(out, piggyback, pool);
  out.own->copy_to(*out.message);
  out.bytes = static_cast<int>(piggyback_offset(*out.message) + piggyback);
}

std::byte* SignatureMessages::make_piggyback(int rank, Index bytes, Pool& pool) {
  End& out = out_[place_of(out_, rank)];
  make_message(out, bytes, &pool);
  return piggyback_of(out.message);
}

std::size_t SignatureMessages::expect(int rank, Index bytes, Pool& pool) {
  const std::size_t place = place_of(in_, rank);
  if (bytes > short_piggyback()) make_room(in_[place], bytes, &pool);
  return place;
}

void SignatureMessages::make_the_rest() {
  for (End& out : out_) {
    if (out.message == nullptr) make_message(out, 0, nullptr);
  }
  for (End& in : in_) {
    if (in.message != nullptr) continue;
    in.message = new (take_block(longest_short_message)) Signature;
    in.room = longest_short_message;
  }
}

// Prepared calls that share a tag by chance still match, since their messages keep their order.
int SignatureMessages::tag_of(const End& end) const {
  const auto channel = static_cast<int>(channel_);
  if (!end.is_long) return channel;
  return first_prepared_tag + channels * static_cast<int>(end.own->prepared_as % prepared_tags) +
         channel;
}

void SignatureMessages::make_persistent() {
  make_the_rest();
  is_persistent_ = true;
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

void SignatureMessages::begin(Occasion occasion) {
  if (!is_persistent_) make_the_rest();
  has_reminded_ = false;
  for (End& out : out_) {
    out.message->header = occasion.stamp(*out.own);
    out.number = connections_.reminders.count_sent(channel_, out.rank);
  }
  for (End& in : in_) {
    in.bytes = 0;
    in.number = connections_.reminders.count_expected(connections_.control, channel_, in.rank);
    if (is_persistent_) {
      RIFFLE_MPI(MPI_Start, &in.request);
    } else {
      RIFFLE_MPI(MPI_Irecv, in.message, static_cast<int>(in.room), MPI_BYTE, in.rank, tag_of(in),
                 connections_.control, &in.request);
    }
    in.is_active = true;
  }
}

void SignatureMessages::post() {
  for (End& out : out_) {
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
}

Progress SignatureMessages::listen(Verdict& verdict) {
  bool all = true;
  bool moved = false;
  for (End& in : in_) {
    if (!in.is_active) continue;
    const std::optional<int> bytes = test_receive(in.request);
    const Signature* const heard =
        bytes ? in.message
        : has_reminded_
            ? connections_.reminders.find(connections_.control, channel_, in.rank, in.number)
            : nullptr;
    if (heard != nullptr && verdict.hear(*in.own, {in.rank, heard->header, heard}))
      in.bytes = bytes.value_or(0);
    in.is_active = !bytes;
    moved = moved || bytes;
    all = all && bytes;
  }
  return all ? Progress::done : moved ? Progress::moved : Progress::idle;
}

std::optional<Span<std::byte>> SignatureMessages::accepted(std::size_t writer) const {
  const End& in = in_[writer];
  if (in.bytes == 0) return std::nullopt;
  return Span<std::byte>(piggyback_of(in.message), in.bytes - piggyback_offset(*in.message));
}

bool SignatureMessages::delivered() {
  return std::all_of(out_.begin(), out_.end(), [](End& out) {
    out.is_active = out.is_active && !test(out.request);
    return !out.is_active;
  });
}

void SignatureMessages::add_absent(std::vector<int>& ranks) const {
  for (const End& in : in_) {
    if (in.is_active) ranks.push_back(in.rank);
  }
}

void SignatureMessages::add_undelivered(std::vector<int>& ranks) const {
  for (const End& out : out_) {
    if (out.is_active) ranks.push_back(out.rank);
  }
}

void SignatureMessages::remind() {
  has_reminded_ = true;
  for (const End& out : out_) {
    if (out.is_long)
      connections_.reminders.send(connections_.control, channel_, out.rank, out.number,
                                  *out.message);
  }
}

void SignatureMessages::cancel() noexcept {
  for (End& in : in_) {
    if (std::exchange(in.is_active, false)) cancel_receive(in.request);
  }
}

}  // namespace riffle::detail
