#pragma once

#include <memory>

#include "comm/src/agreement/signature/signature.hpp"
#include "comm/src/node/queues.hpp"

namespace riffle::detail {

/// Who compares a call with whom. Lists of ranks ascend.
struct Participants {
  /// How `common` is compared, beside what goes to the listed ranks.
  enum Reach : std::uint8_t {
    listed,    ///< With nobody else.
    everyone,  ///< With a header to each other rank.
    reduction  ///< By a `UniformReduction`.
  };

  Channel channel;
  Reach reach;
  /// What the whole group must agree on; null if the call concerns its peers alone.
  const Signature* common;
  Span<int> to;
  const Signature* told;
  Span<int> from;
  const Signature* expected;
  /// Whether messages carry the facts too, for a rank that may be away when a peer wants them.
  bool with_facts = true;
  bool in_step = false;
  /// Empty, or for each of `to`, which is also `from`: what takes the place of the hash of extents.
  Span<std::uint64_t> pair_hashes{};  // NOLINT(readability-redundant-member-init)
};

/// What a call says of itself, and to whom.
struct Identity {
  /// For a call whose ends differ: what it tells those it sends to, and expects of its sources.
  struct Ends : RecycledObject {
    explicit Ends(const Facts& shared) : outgoing(shared), incoming(shared) {}

    Facts outgoing;
    Facts incoming;
  };

  Identity(int rank, std::uint64_t group, bool is_collective)
      : facts(rank, group),
        channel(is_collective ? Channel::collective : Channel::point_to_point),
        whole_group(is_collective) {}

  const Facts& told() const { return ends ? ends->outgoing : facts; }
  const Facts& expected() const { return ends ? ends->incoming : facts; }

  Participants participants(Participants::Reach reach = Participants::listed) const {
    return {channel,
            reach,
            whole_group ? &facts.signature() : nullptr,
            to,
            &told().signature(),
            from,
            &expected().signature(),
            true,
            in_step,
            pair_hashes};
  }

  Facts facts;
  Channel channel;
  /// False where only `to` and `from` take part.
  bool whole_group;
  /// Whether a sender waits for its receivers to make the call, however short its data.
  bool in_step = false;
  SmallVector<int, 2> to;
  SmallVector<int, 2> from;
  std::unique_ptr<Ends> ends;
  /// For a call that has something else in common with each neighbour.
  RecycledVector<std::uint64_t> pair_hashes;
};

}  // namespace riffle::detail
