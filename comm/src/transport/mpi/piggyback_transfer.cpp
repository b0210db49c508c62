// Legs to other nodes, in the same message as the call's header.
#include "comm/src/transport/mpi/mpi_transport.hpp"

namespace riffle::detail {
namespace {

class PiggybackTransfer final : public Transfer {
 public:
  PiggybackTransfer(Work& work, HeaderMessages& messages, const Legs& sends, const Legs& receives,
                    Pool& pool)
      : work_(work), messages_(messages) {
    for (const Leg& leg : sends)
      out_.emplace_back(&leg, messages.make_piggyback(leg.peer, leg.bytes, pool));
    for (const Leg& leg : receives)
      in_.emplace_back(&leg, messages.expect(leg.peer, leg.bytes, pool));
  }

  void begin(const CallHeaders& /*call_headers*/) override {
    for (const Out& out : out_) work_.pack(*out.leg, out.data);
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
      work_.unpack(*in.leg, *data);
      in.is_done = true;
      --awaited_;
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

  Work& work_;

  HeaderMessages& messages_;
  SmallVector<Out, 4> out_;
  SmallVector<In, 4> in_;
  std::size_t awaited_ = 0;
};

}  // namespace

std::unique_ptr<Transfer> MpiTransport::by_piggyback(Work& work, HeaderMessages& messages,
                                                     const Legs& sends, const Legs& receives,
                                                     Pool& pool) {
  return std::make_unique<PiggybackTransfer>(work, messages, sends, receives, pool);
}

}  // namespace riffle::detail
