// Legs to other nodes, in the same message as the call's signature.
#include "comm/src/transport/mpi/mpi_transport.hpp"

namespace riffle::detail {
namespace {

class PiggybackTransfer final : public Transfer {
 public:
  PiggybackTransfer(Work& work, SignatureMessages& messages, const Legs& sends,
                    const Legs& receives, Pool& pool)
      : work_(work), plan_(work.plan), messages_(messages) {
    for (const Leg& leg : sends)
      out_.emplace_back(&leg, messages.make_piggyback(leg.peer, leg.bytes, pool));
    for (const Leg& leg : receives)
      in_.emplace_back(&leg, messages.expect(leg.peer, leg.bytes, pool));
  }

  void begin(const CallHeaders& /*call_headers*/) override {
    for (const Out& out : out_) {
      for (const Piece& piece : plan_.pieces_of(*out.leg)) {
        work_.host.copy(
            {Place::in(piece.region), Place::at(out.data + piece.offset), piece.region.bytes});
      }
    }
    for (In& in : in_) in.is_done = false;
    awaited_ = in_.size();
  }

  Progress post() override { return Progress::done; }

  Progress advance(bool /*agreed*/) override {
    const std::size_t before = awaited_;
    for (In& in : in_) {
      if (in.is_done || !work_.may_write(in.leg->peer)) continue;
      const std::optional<Span<std::byte>> data = messages_.accepted(in.writer);
      if (!data) continue;
      unpack(*in.leg, *data);
      in.is_done = true;
      --awaited_;
      work_.received();
    }
    return progress_of(awaited_ == 0, awaited_ < before);
  }

 private:
  struct Out {
    const Leg* leg;
    std::byte* data;
  };
  struct In {
    const Leg* leg;
    std::size_t writer;
    bool is_done = false;
  };

  void unpack(const Leg& leg, Span<std::byte> data) {
    if (size_of(data) != leg.bytes) {
      throw Mismatch(text("rank ", leg.peer, " sends ", data.size(),
                          " bytes with its signature, but this rank expects ", leg.bytes));
    }
    if (plan_.collective.reduces()) {
      work_.terms[leg.peer] = data.begin();
      return;
    }
    for (const Piece& piece : plan_.pieces_of(leg)) {
      work_.host.copy({Place::at(data.begin() + piece.offset), Place::in(piece.region),
                       piece.region.bytes, plan_.write});
    }
  }

  Work& work_;
  const Plan& plan_;
  SignatureMessages& messages_;
  SmallVector<Out, 4> out_;
  SmallVector<In, 4> in_;
  std::size_t awaited_ = 0;
};

}  // namespace

std::unique_ptr<Transfer> MpiTransport::by_piggyback(Work& work, SignatureMessages& messages,
                                                     const Legs& sends, const Legs& receives,
                                                     Pool& pool) {
  return std::make_unique<PiggybackTransfer>(work, messages, sends, receives, pool);
}

}  // namespace riffle::detail
