#include "comm/src/transport/relay_transfer.hpp"

namespace riffle::detail {
namespace {

class RelayTransfer final : public Transfer {
 public:
  RelayTransfer(Work& work, Relay& relay, const Legs& sends, const Legs& receives, Pool& pool)
      : work_(work), relay_(relay), sends_(sends), receives_(receives) {
    for (const Leg& leg : sends) bytes_ += Relay::room_for(leg.bytes);
    parcels_ = pool.lease(bytes_);
  }

  void begin(const CallHeaders& /*call_headers*/) override {
    std::byte* at = parcels_.data();
    for (const Leg& leg : sends_) {
      work_.pack(leg, Relay::label(at, work_.plan.me, leg.peer, leg.bytes));
      at += Relay::room_for(leg.bytes);
    }
    relay_.take({parcels_.data(), static_cast<std::size_t>(bytes_)});
    unpacked_ = 0;
  }

  Progress post() override { return Progress::done; }

  Progress advance(bool agreed) override {
    if (!agreed) return Progress::idle;
    const std::size_t before = unpacked_;
    if (unpacked_ == 0) arrived_ = relay_.delivered();
    for (; unpacked_ < receives_.size(); ++unpacked_) {
      const Leg& leg = receives_[unpacked_];
      if (!work_.may_write(leg.peer)) break;
      const bool has_come =
          unpacked_ < arrived_.size() && arrived_[unpacked_]->source() == leg.peer;
      work_.unpack(leg, has_come ? arrived_[unpacked_]->data() : Span<std::byte>());
    }
    return progress_of(unpacked_ == receives_.size(), unpacked_ > before);
  }

 private:
  Work& work_;
  Relay& relay_;
  const Legs& sends_;
  const Legs& receives_;  ///< By ascending peer.
  Index bytes_ = 0;
  Pool::Lease parcels_;
  Span<const Relay::Parcel*> arrived_;
  std::size_t unpacked_ = 0;
};

}  // namespace

std::unique_ptr<Transfer> by_relay(Work& work, Relay& relay, const Legs& sends,
                                   const Legs& receives, Pool& pool) {
  return std::make_unique<RelayTransfer>(work, relay, sends, receives, pool);
}

}  // namespace riffle::detail
