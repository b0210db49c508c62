#include "comm/src/agreement/signature_messages.hpp"

namespace riffle::detail {
namespace {

static_assert(sizeof(Signature) + SignatureMessages::longest_attachment <=
              SignatureMessages::longest_message);

/// It is aligned for any type of number.
Index attachment_offset(const Signature& signature) {
  return round_up(static_cast<Index>(signature.used_bytes()), 16);
}

std::byte* attachment_of(Signature* message) {
  return reinterpret_cast<std::byte*>(message) + attachment_offset(*message);
}

std::size_t room_for(Index attached) { return round_up(sizeof(Signature), 16) + attached; }

}  // namespace

SignatureMessages::~SignatureMessages() {
  for (const Out& out : out_) {
    if (out.message != nullptr) return_block(out.message, room_for(out.attached));
  }
  for (const In& in : in_) {
    if (in.heard != nullptr) return_block(in.heard, longest_message);
  }
}

void SignatureMessages::hear(int rank, const Signature& expected) {
  In& in = in_.emplace_back(rank, &expected);
  in.heard = new (take_block(longest_message)) Signature;
}

void SignatureMessages::make_message(Out& out, Index attached) {
  out.message = new (take_block(room_for(attached))) Signature;
  out.attached = attached;
  out.original->copy_to(*out.message);
}

std::byte* SignatureMessages::attach(int rank, Index bytes) {
  Out& out = out_[place_of(out_, rank)];
  return_block(std::exchange(out.message, nullptr), room_for(0));
  make_message(out, bytes);
  return attachment_of(out.message);
}

void SignatureMessages::begin(Occasion occasion) {
  for (Out& out : out_) out.message->header = occasion.stamp(*out.original);
  for (In& in : in_) {
    in.accepted_bytes = 0;
    RIFFLE_MPI(MPI_Irecv, in.heard, longest_message, MPI_BYTE, in.rank, tag_, control_,
               &in.request);
  }
}

void SignatureMessages::post() {
  for (Out& out : out_) {
    const Index bytes = out.attached > 0 ? attachment_offset(*out.message) + out.attached
                                         : static_cast<Index>(out.message->used_bytes());
    RIFFLE_MPI(MPI_Isend, out.message, static_cast<int>(bytes), MPI_BYTE, out.rank, tag_, control_,
               &out.request);
  }
}

Progress SignatureMessages::listen(Verdict& verdict) {
  bool all = true;
  bool moved = false;
  for (In& in : in_) {
    if (in.request == MPI_REQUEST_NULL) continue;
    const std::optional<int> bytes = test_receive(in.request);
    if (bytes && verdict.hear(*in.expected, {in.rank, in.heard->header, in.heard})) {
      in.accepted_bytes = *bytes;
    }
    moved = moved || bytes;
    all = all && bytes;
  }
  return all ? Progress::done : moved ? Progress::moved : Progress::idle;
}

std::optional<Span<std::byte>> SignatureMessages::accepted(std::size_t writer) const {
  const In& in = in_[writer];
  if (in.accepted_bytes == 0) return std::nullopt;
  return Span<std::byte>(attachment_of(in.heard),
                         std::max<Index>(in.accepted_bytes - attachment_offset(*in.heard), 0));
}

bool SignatureMessages::delivered() {
  return std::all_of(out_.begin(), out_.end(), [](Out& out) { return test(out.request); });
}

void SignatureMessages::add_absent(std::vector<int>& ranks) const {
  for (const In& in : in_) {
    if (in.request != MPI_REQUEST_NULL) ranks.push_back(in.rank);
  }
}

void SignatureMessages::cancel() noexcept {
  for (In& in : in_) cancel_receive(in.request);
}

}  // namespace riffle::detail
