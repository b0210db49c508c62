#include "comm/src/transport/shared_memory/peer_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <numeric>
#include <random>

namespace riffle::detail {
namespace {

/// A single copy is given up only if it takes this many times as long as two. That is how much two
/// copies lose between cores that share no cache, and a virtual machine's cores may come to that
/// after the trial.
constexpr double highest_relative_cost = 2.5;

/// A process id means nothing in another container, so a rank also says what is at an address.
struct Card {
  int process;
  void* address;
  std::uint64_t secret;
};

template <class Body>
double seconds_for(const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

std::optional<PeerMemory> PeerMemory::open(const SetupComm& node, Ring& ring,
                                           std::optional<bool> wanted) {
  const int ranks = node.size();
  if (ranks == 1 || !node.all(wanted.value_or(true))) return std::nullopt;

  std::vector<std::byte> sample(Ring::buffer_bytes);
  std::random_device random;
  const Card mine{getpid(), sample.data(), std::uint64_t{random()} << 32 | random()};
  std::memcpy(sample.data(), &mine.secret, sizeof mine.secret);
  const std::vector<Card> cards = node.all_gather(mine);

  PeerMemory memory;

  memory.to.reserve(most_runs);
  memory.from.reserve(most_runs);
  bool readable = true;
  for (const Card& card : cards) {
    const int rank = static_cast<int>(memory.processes_.size());
    memory.processes_.push_back(card.process);
    std::uint64_t seen = ~card.secret;
    readable =
        readable &&
        memory.read(rank, {{&seen, sizeof seen}}, {{card.address, sizeof seen}}, sizeof seen) &&
        seen == card.secret;
  }
  if (!node.all(readable)) return std::nullopt;
  if (node.all(wanted.has_value())) return memory;

  const std::vector<double> costs = node.all_gather(memory.relative_cost(
      node, ring, sample.data(), cards[(node.rank() + ranks - 1) % ranks].address));
  const double cost = std::accumulate(costs.begin(), costs.end(), 0.0) / ranks;
  return cost < highest_relative_cost ? std::optional(std::move(memory)) : std::nullopt;
}

// Pinning pages costs more than a second copy where cores share a fast cache, and less elsewhere.
// So each rank takes a chunk from the one before it both ways: freshly written, and then unchanged.
double PeerMemory::relative_cost(const SetupComm& node, Ring& ring, std::byte* mine,
                                 void* theirs) const {
  constexpr std::size_t bytes = Ring::buffer_bytes;
  const int ranks = node.size();
  const int next = (node.rank() + 1) % ranks;
  const int previous = (node.rank() + ranks - 1) % ranks;
  double two_copies = 1;
  double one_copy = 1;
  for (int round = 0; round < 4; ++round) {
    std::memset(mine, round, bytes);
    double time = seconds_for([&] { std::memcpy(ring.try_fill(false), mine, bytes); });
    ring.post(&next, 1);
    node.barrier();
    const std::byte* chunk = nullptr;
    while (chunk == nullptr) chunk = ring.peek(previous);
    time += seconds_for([&] { std::memcpy(spare(), chunk, bytes); });
    ring.release(previous);
    two_copies = std::min(two_copies, time);

    const auto take = [&] { read(previous, {{spare(), bytes}}, {{theirs, bytes}}, bytes); };
    one_copy = std::min(one_copy, seconds_for([&] { take(), take(); }) / 2);
    node.barrier();
  }
  return one_copy / two_copies;
}

bool PeerMemory::read([[maybe_unused]] int local_rank,
                      [[maybe_unused]] const std::vector<iovec>& here,
                      [[maybe_unused]] const std::vector<iovec>& there,
                      [[maybe_unused]] std::size_t bytes) const {
#ifdef __linux__
  return process_vm_readv(processes_[local_rank], here.data(), here.size(), there.data(),
                          there.size(), 0) == static_cast<ssize_t>(bytes);
#else
  return false;
#endif
}

}  // namespace riffle::detail
