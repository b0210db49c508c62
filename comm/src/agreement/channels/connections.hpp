#pragma once

#include <algorithm>

#include "comm/src/agreement/channels/inquiries.hpp"
#include "comm/src/agreement/channels/notices.hpp"
#include "comm/src/agreement/channels/uniform_reduction.hpp"
#include "comm/src/agreement/signature/signature.hpp"
#include "comm/src/node/queues.hpp"
#include "comm/src/node/statuses.hpp"
#include "comm/src/system/node_map.hpp"

namespace riffle::detail {

/// On a group's control communicator, where each `Channel` is a tag too.
inline constexpr int inquiry_tag = channels;
inline constexpr int notice_tag = channels + 1;

inline constexpr int bundle_tag = channels + 2;
/// The long messages of prepared calls take turns with these, for each channel.
inline constexpr int first_long_tag = 16;
inline constexpr int long_tags = 32000 / channels;

/// Where a rank stands in a list of peers that ascend by their `rank`.
template <class List>
std::size_t place_of(const List& list, int rank) {
  // In the usual list, of all the other ranks, it is at its own number or the one before.
  const auto number = static_cast<std::size_t>(rank);
  if (number < list.size() && list[number].rank == rank) return number;
  if (number - 1 < list.size() && list[number - 1].rank == rank) return number - 1;
  const auto is_before = [&](const auto& peer) { return peer.rank < rank; };
  return std::partition_point(list.begin(), list.end(), is_before) - list.begin();
}

/// A group's ways of comparing calls.
struct Connections {
  Connections(const NodeMap& map, MPI_Comm headers, MPI_Comm data, std::uint64_t id)
      : nodes(map), control(headers), group(id), uniform(headers, data), inquiries(headers, id) {}

  /// Whether headers go to a rank as entries, and not as MPI messages.
  bool writes_to(int peer) const { return queues != nullptr && nodes.on_node(peer); }
  bool writes_to_all() const { return queues != nullptr && nodes.node_size() == nodes.size; }

  const NodeMap& nodes;
  /// Headers have a communicator of their own, so that they still meet when the data cannot.
  MPI_Comm control;
  std::uint64_t group;  ///< Its id.
  // Both are null without shared memory.
  Queues* queues = nullptr;
  Statuses* statuses = nullptr;
  UniformHandles uniform;
  Inquiries inquiries;
  Notices notices;
};

}  // namespace riffle::detail
