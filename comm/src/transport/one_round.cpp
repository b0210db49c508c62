#include "comm/src/transport/one_round.hpp"

#include <array>
#include <cstring>

#include "comm/src/group_state.hpp"

namespace riffle::detail {

OneRound::OneRound(const Context& context, const NativeBuffers::Item& item, const std::byte* in,
                   Index size, MpiReduction how)
    : context_(context),
      item_(item),
      in_(in),
      size_(size),
      count_(item.out_bytes / item.type.size),
      how_(how),
      staging_(context.group.host_pool.lease((context.plan.ranks - 1) * count_ * size)) {}

std::byte* OneRound::staged_term(int peer) const {
  return staging_.data() + (peer < context_.plan.me ? peer : peer - 1) * count_ * size_;
}

void OneRound::post(const Native& native, std::vector<MPI_Request>& sends,
                    std::vector<MPI_Request>& receives) {
  const Plan& plan = context_.plan;
  MPI_Comm comm = context_.group.data.get();
  for (int peer = 0; peer < plan.ranks; ++peer) {
    in_stretches(peer == plan.me ? 0 : count_, [&](Index at, int n) {
      RIFFLE_MPI(MPI_Irecv, staged_term(peer) + at * size_, n, how_.type, peer,
                 context_.receive_tag, comm, &receives.emplace_back(MPI_REQUEST_NULL));
    });
  }
  const bool scatters = native.kind == Native::reduce_scatter;
  const std::byte* term = in_;
  for (int peer = 0; peer < plan.ranks; ++peer) {
    if (native.kind == Native::reduce && peer != native.root) continue;
    const Index count = item_.regions->in[scatters ? peer : 0].bytes / item_.type.size;
    if (peer == plan.me) own_term_ = term;
    in_stretches(peer == plan.me ? 0 : count, [&](Index at, int n) {
      RIFFLE_MPI(MPI_Isend, term + at * size_, n, how_.type, peer, context_.send_tag, comm,
                 &sends.emplace_back(MPI_REQUEST_NULL));
    });
    if (scatters) term += count * size_;
  }
}

void OneRound::combine(std::byte* result) const {
  alignas(64) std::array<std::byte, 16384> saved;
  const Index step = Index{sizeof saved} / size_;
  for (Index at = 0; at < count_; at += step) {
    const Index n = std::min(step, count_ - at);
    std::byte* const sums = result + at * size_;
    const std::byte* own = own_term_ + at * size_;
    if (own == sums) own = static_cast<std::byte*>(std::memcpy(saved.data(), own, n * size_));
    const auto term = [&](int peer) {
      return peer == context_.plan.me ? own : staged_term(peer) + at * size_;
    };
    std::memcpy(sums, term(0), n * size_);
    for (int peer = 1; peer < context_.plan.ranks; ++peer) {
      RIFFLE_MPI(MPI_Reduce_local, term(peer), sums, static_cast<int>(n), how_.type, how_.op);
    }
  }
}

}  // namespace riffle::detail
