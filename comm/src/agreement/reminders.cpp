#include "comm/src/agreement/reminders.hpp"

#include "comm/src/agreement/connections.hpp"

namespace riffle::detail {

// Nobody waits for a reminder.
Reminders::~Reminders() {
  if (sent_.empty() || !mpi_is_running()) return;
  for (Sent& sent : sent_) MPI_Request_free(&sent.request);
  keep_for_good(std::make_shared<std::list<Sent>>(std::move(sent_)));
}

void Reminders::send(MPI_Comm control, Channel channel, int to, std::uint32_t number,
                     const Signature& signature) {
  sent_.remove_if([](Sent& sent) { return test(sent.request); });
  Sent& sent = sent_.emplace_back(Sent{{channel, number, {}}});
  signature.copy_to(sent.reminder.signature);
  RIFFLE_MPI(MPI_Isend, &sent.reminder, sizeof(Reminder), MPI_BYTE, to, reminder_tag, control,
             &sent.request);
  if (test(sent.request)) sent_.pop_back();
}

void Reminders::collect(MPI_Comm control) {
  Reminder reminder;
  while (const auto source = receive_if_any(control, reminder_tag, &reminder, sizeof reminder)) {
    heard_[{reminder.channel, *source, reminder.number}] = reminder.signature;
  }
  for (auto it = heard_.begin(); it != heard_.end();) {
    const auto [channel, from, number] = it->first;
    const auto age = static_cast<std::int32_t>(count(channel, 2 * Index{from} + 1) - number);
    it = age > lifetime ? heard_.erase(it) : std::next(it);
  }
}

const Signature* Reminders::find(MPI_Comm control, Channel channel, int from,
                                 std::uint32_t number) {
  collect(control);
  const auto found = heard_.find({channel, from, number});
  return found == heard_.end() ? nullptr : &found->second;
}

}  // namespace riffle::detail
