#include "comm/src/transport/shared_memory/direct_read.hpp"

#include <unistd.h>

#include <chrono>
#include <new>
#include <numeric>
#include <random>

#include "comm/src/node/ring.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// The receiver's runs may be this many times shorter than the sender's, since they need no
/// pinning.
constexpr Index shorter_at_receiver = 8;

std::uint64_t& secret_of_this_process() {
  static std::uint64_t secret = [] {
    std::random_device random;
    return std::uint64_t{random()} << 32 | random();
  }();
  return secret;
}

std::size_t bytes_of(Span<iovec> runs) {
  return std::accumulate(runs.begin(), runs.end(), std::size_t{0},
                         [](std::size_t sum, const iovec& run) { return sum + run.iov_len; });
}

bool read_process([[maybe_unused]] int process, Span<iovec> here, Span<iovec> there) {
  const std::size_t bytes = bytes_of(there);
  if (bytes_of(here) != bytes) return false;
#ifdef __linux__
  return process_vm_readv(process, here.begin(), here.size(), there.begin(), there.size(), 0) ==
         static_cast<ssize_t>(bytes);
#else
  return false;
#endif
}

}  // namespace

std::size_t DirectRead::list_runs(const Plan& plan, const Leg& leg, Index least_bytes, Runs& runs) {
  const std::size_t most = std::min<std::size_t>(1 + leg.bytes / least_bytes, runs.size());
  std::size_t count = 1;
  for (const Piece& piece : plan.pieces_of(leg)) {
    for (Index offset = 0; offset < piece.region.bytes;) {
      const Region::Run run = piece.region.run_at(offset);
      if (run.address == nullptr || count == most) return 0;
      const Index bytes = std::min(run.bytes, piece.region.bytes - offset);
      runs[count++] = {run.address, static_cast<std::size_t>(bytes)};
      offset += bytes;
    }
  }
  return count;
}

DirectRead* DirectRead::offer(std::byte* buffer, const Plan& plan, const Leg& leg) {
  static_assert(sizeof(DirectRead) <= Ring::buffer_bytes);
  static const int process = getpid();
  auto* const read = new (buffer) DirectRead;
  read->process_ = process;
  read->secret_ = secret_of_this_process();
  read->runs_[0] = {&secret_of_this_process(), sizeof(secret_)};
  read->count_ = list_runs(plan, leg, tuning().direct_run_bytes, read->runs_);
  return read->count_ > 0 ? read : nullptr;
}

std::optional<double> DirectRead::take(const Plan& plan, const Leg& leg) const {
  if (plan.write > Write::stream) return std::nullopt;
  const auto start = std::chrono::steady_clock::now();
  std::uint64_t seen = ~secret_;
  Runs here;
  here[0] = {&seen, sizeof(seen)};
  const std::size_t count =
      list_runs(plan, leg, divide_up(tuning().direct_run_bytes, shorter_at_receiver), here);
  if (!read_process(process_, {here.data(), count}, {runs_.data(), count_}) || seen != secret_) {
    return std::nullopt;
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace riffle::detail
