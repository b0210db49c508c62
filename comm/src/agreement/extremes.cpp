#include "comm/src/agreement/extremes.hpp"

#include <cstring>
#include <tuple>

namespace riffle::detail {
namespace {

// A rank without a shape comes last both ways, so it is kept only if no rank has one. The purpose
// comes first, so that the low one is a rank that is moving data if any is.
auto low_key(const Signature& s) {
  return std::tuple(s.header.purpose, s.header.sequence, s.header.call, s.header.shape - 1, s.rank);
}

auto high_key(const Signature& s) {
  return std::tuple(-static_cast<int>(s.header.purpose), ~s.header.sequence, ~s.header.call,
                    ~s.header.shape, s.rank);
}

void keep_extremes(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  for (int i = 0; i < *count; ++i) {
    Extremes::Pair offered;  // MPI does not promise that its buffers are aligned.
    Extremes::Pair kept;
    std::memcpy(&offered, static_cast<char*>(in) + i * sizeof offered, sizeof offered);
    std::memcpy(&kept, static_cast<char*>(in_out) + i * sizeof kept, sizeof kept);
    for (const Signature& signature : offered) Extremes::offer(signature, kept);
    std::memcpy(static_cast<char*>(in_out) + i * sizeof kept, &kept, sizeof kept);
  }
}

}  // namespace

void Extremes::offer(const Signature& signature, Pair& kept) {
  if (low_key(signature) < low_key(kept[0])) kept[0] = signature;
  if (high_key(signature) < high_key(kept[1])) kept[1] = signature;
}

Extremes::Extremes(Connections& connections, const Signature& mine)
    : connections_(connections), mine_(mine) {
  if (connections.keep_extremes) return;
  connections.extremes_type = make_opaque_type(sizeof(Pair));
  connections.keep_extremes = make_operator(keep_extremes);
}

void Extremes::begin(Occasion occasion) {
  for (Signature& extreme : kept_) {
    mine_.copy_to(extreme);
    extreme.header = occasion.stamp(mine_);
  }
  RIFFLE_MPI(MPI_Iallreduce, MPI_IN_PLACE, &kept_, 1, connections_.extremes_type.get(),
             connections_.keep_extremes.get(), connections_.control, &request_);
}

bool Extremes::listen(Verdict& verdict) {
  if (!test(request_)) return false;
  const auto& [low, high] = kept_;
  verdict.compare({low.rank, low.header, &low}, {high.rank, high.header, &high});
  return true;
}

}  // namespace riffle::detail
