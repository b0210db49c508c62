#include "comm/src/agreement/reminders.hpp"

#include "comm/src/agreement/connections.hpp"

namespace riffle::detail {
namespace {

struct Reminder {
  Channel channel;
  std::uint32_t number;
  Signature signature;
};

}  // namespace

void Reminders::send(MPI_Comm control, Channel channel, int to, std::uint32_t number,
                     const Signature& signature) {
  const auto reminder = std::make_shared<Reminder>(Reminder{channel, number, {}});
  signature.copy_to(reminder->signature);
  // Nobody waits for it.
  keep_for_good(reminder);
  MPI_Request request = MPI_REQUEST_NULL;
  RIFFLE_MPI(MPI_Isend, reminder.get(), sizeof(Reminder), MPI_BYTE, to, reminder_tag, control,
             &request);
  RIFFLE_MPI(MPI_Request_free, &request);
}

const Signature* Reminders::find(MPI_Comm control, Channel channel, int from,
                                 std::uint32_t number) {
  Reminder reminder;
  while (const auto source = receive_if_any(control, reminder_tag, &reminder, sizeof reminder)) {
    heard_[{reminder.channel, *source, reminder.number}] = reminder.signature;
  }
  const auto found = heard_.find({channel, from, number});
  return found == heard_.end() ? nullptr : &found->second;
}

}  // namespace riffle::detail
