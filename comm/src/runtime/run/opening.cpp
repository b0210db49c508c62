#include "comm/src/runtime/run/opening.hpp"

#include "comm/src/runtime/run/activity.hpp"
#include "comm/src/runtime/run/staged_pass.hpp"

namespace riffle::detail {
namespace {

class OpeningRun final : public Activity {
 public:
  using Activity::Activity;

  /// Returns the flags of all ranks. Unless there is trouble, `receive` gets the parcels.
  template <class Receiver>
  std::uint8_t run(const Invocation& invocation, Span<std::byte> parcels, const Receiver& receive) {
    return guarded([&] {
      begin_as(invocation);
      note_for_inquiries();
      ticket_ = group_.history.begin(sequence(), call_->operation, call_->memory, call_->mode);
      StagedPass& pass = pass_.emplace(*call_, StagedPass::opening);
      pass.relay().take(parcels);
      pass.begin(invocation);
      poll_until([&] { return pass.advance(); });
      if ((pass.flags() & trouble_flag) == 0) receive(pass.relay().delivered());
      pass.end();
      poll_until([&] { return progress_of(pass.delivered(), false); });
      group_.history.end(ticket_, History::done);
      return pass.flags();
    });
  }

 private:
  Stall stall() override {
    Stall found;
    if (pass_) pass_->add_awaited(found.ranks);
    return found;
  }
  void cancel(bool withdraw) noexcept override {
    group_.history.end(ticket_, History::failed);
    if (pass_) pass_->cancel(withdraw);
  }

  std::optional<StagedPass> pass_;
  std::uint64_t ticket_ = 0;
};

}  // namespace

// A long note goes as several parcels, which stay in order.
void Opening::send(int to, Span<std::byte> note) {
  for (Index at = 0; at < size_of(note); at += Relay::longest_parcel) {
    const Index bytes = std::min(Relay::longest_parcel, size_of(note) - at);
    const std::size_t place = parcels_.size();
    parcels_.resize(place + Relay::room_for(bytes));
    std::copy_n(&note[at], bytes, Relay::label(&parcels_[place], me_, to, bytes));
  }
}

bool Opening::run(const std::shared_ptr<Call>& call, std::uint64_t sequence,
                  const Problem& refusal) {
  raise(trouble_flag, static_cast<bool>(refusal));
  const auto join_and_receive = [&](Span<const Relay::Parcel*> parcels) {
    RecycledVector<std::byte> note;
    for (std::size_t i = 0; i < parcels.size(); ++i) {
      const Span<std::byte> data = parcels[i]->data();
      const bool is_last =
          i + 1 == parcels.size() || parcels[i + 1]->source() != parcels[i]->source();
      if (!is_last || !note.empty()) note.insert(note.end(), data.begin(), data.end());
      if (!is_last) continue;
      receive(parcels[i]->source(), note.empty() ? data : Span<std::byte>(note));
      note.clear();
    }
  };
  const Activity::Pointer<OpeningRun> activity(new OpeningRun(call));
  flags_ = activity->run({sequence, Purpose::opening, false, flags_},
                         refusal ? Span<std::byte>() : Span<std::byte>(parcels_), join_and_receive);
  return !has(trouble_flag);
}

}  // namespace riffle::detail
