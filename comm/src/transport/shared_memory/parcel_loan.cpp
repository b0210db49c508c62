#include "comm/src/transport/shared_memory/parcel_loan.hpp"

#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// About how fast a core packs. A sender waits for as long as packing the first chunk would take,
/// so waiting in vain at most doubles that time.
constexpr double packed_bytes_per_second = 8e9;

}  // namespace

std::optional<ParcelLoan> ParcelLoan::consider(const Plan& plan, const Leg& leg, PeerMemory& memory,
                                               Letters& letters, std::size_t reader) {
  // Terms are combined where they land, and a transpose needs many rows at a time.
  const Span<Piece> pieces = plan.pieces_of(leg);
  const auto is_transposed = [](const Piece& piece) { return piece.crossing_pitch > 0; };
  if (plan.overwrites_inputs || plan.collective.reduces() ||
      std::any_of(pieces.begin(), pieces.end(), is_transposed)) {
    return std::nullopt;
  }
  const Index loan_bytes = Loan::bytes_for(plan, leg);
  // What the kernel cannot read would leave the receiver waiting for a further call from this rank.
  if (loan_bytes == 0 || loan_bytes > leg.bytes || !Loan::is_readable(plan, leg, memory)) {
    return std::nullopt;
  }
  const Index offset = (leg.bytes - loan_bytes) / sharing_distance * sharing_distance;
  return ParcelLoan(plan, leg, letters, reader, offset);
}

Index ParcelLoan::take(const Work& work, const Leg& leg, Index begin, const Arrival& arrival,
                       PeerMemory& memory, int sender) {
  const Letter::Slip& slip = arrival.letter->slip();
  Loan& loan = *reinterpret_cast<Loan*>(const_cast<std::byte*>(arrival.data) + slip.loan);
  const Index taken = loan.take(work, leg, begin, memory, sender);
  slip.offer.give_back(taken);
  return taken;
}

void ParcelLoan::post(Parcel parcel) {
  parcel.loan = offset_;
  loan_ = Loan::offer(parcel.data + offset_, *plan_, *leg_);
  letters_->post(reader_, parcel, 0);
}

std::optional<Index> ParcelLoan::settle() {
  const Offer* const offer = letters_->offer_to(reader_);
  const std::optional<Index> taken = offer != nullptr ? offer->returned() : leg_->bytes;
  if (taken) loan_ = nullptr;
  return taken;
}

// Only a chunk at a time, so that a receiver that comes meanwhile can still borrow the rest.
bool ParcelLoan::recall_chunk(Index begin) {
  Offer* const offer = letters_->offer_to(reader_);
  if (offer == nullptr) return false;
  const Index end = begin + tuning().chunk_bytes;
  if (end <= offset_) return offer->recall(begin, end);
  if (!offer->recall_the_rest(begin)) return false;
  loan_ = nullptr;
  return true;
}

void ParcelLoan::withdraw() const {
  if (is_out() && letters_->offer_to(reader_) != nullptr) loan_->withdraw();
}

Seconds ParcelLoan::patience() const {
  const Index first_chunk = std::min(leg_->bytes, tuning().chunk_bytes);
  return Seconds(static_cast<double>(first_chunk) / packed_bytes_per_second);
}

}  // namespace riffle::detail
