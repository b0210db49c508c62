#include "comm/src/runtime/cache/binding.hpp"

#include <algorithm>

#include "comm/src/runtime/run/run.hpp"
#include "core/src/overlap.hpp"

namespace riffle::detail {

namespace {

std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

}  // namespace

Binding::Binding(const Request& request) {
  for (std::size_t i = 0; i < request.tensors(); ++i) {
    const ConstTensor& tensor = request.tensor(i);
    if (tensor.size() > 0)
      ranges_.push_back(
          {number_of(tensor.data()), static_cast<std::uintptr_t>(span_of(tensor)), i, 0});
  }
}

void Binding::find_places(Run& run) {
  std::sort(ranges_.begin(), ranges_.end(),
            [](const Range& a, const Range& b) { return a.begin < b.begin; });
  for (Range& range : ranges_) {
    if (clusters_.empty() || range.begin - clusters_.back().begin >= clusters_.back().bytes)
      clusters_.push_back({range.begin, 0, 0});
    Cluster& last = clusters_.back();
    last.bytes = std::max(last.bytes, range.begin - last.begin + range.bytes);
    range.cluster = clusters_.size() - 1;
  }

  const auto first_ending_after = [&](const std::byte* address) {
    return std::partition_point(clusters_.begin(), clusters_.end(), [&](const Cluster& c) {
      return c.begin + c.bytes <= number_of(address);
    });
  };
  can_move_ = false;  // It stays so if memory runs out.
  bool is_unclear = false;
  const AddressVisitor visitor{
      [&](std::byte*& address) {
        const Cluster* const cluster = first_ending_after(address);
        if (cluster != clusters_.end() && cluster->begin <= number_of(address))
          places_.push_back({&address, static_cast<std::size_t>(cluster - clusters_.begin())});
      },
      // Scratch may lie in the gaps of a tensor whose strides lead from one allocation to another.
      [&](Span<std::byte> scratch) {
        const Cluster* const cluster = first_ending_after(scratch.begin());
        is_unclear =
            is_unclear || (cluster != clusters_.end() && cluster->begin < number_of(scratch.end()));
      }};
  can_move_ = run.visit_addresses(visitor) && !is_unclear;
}

bool Binding::find_moves(const Request& request) {
  std::size_t next = 0;
  for (const Range& range : ranges_) {
    const void* const data = request.tensor(range.tensor).data();
    const std::uintptr_t by = number_of(data) - range.begin;
    if (range.cluster == next) clusters_[next++].by = by;
    if (data == nullptr || by != clusters_[range.cluster].by) return false;
  }
  return true;
}

bool Binding::stay_apart() const {
  SmallVector<std::pair<std::uintptr_t, std::uintptr_t>, 8> moved;
  for (const Cluster& cluster : clusters_)
    moved.push_back({cluster.begin + cluster.by, cluster.bytes});
  std::sort(moved.begin(), moved.end());
  return std::adjacent_find(moved.begin(), moved.end(), [](const auto& a, const auto& b) {
           return b.first - a.first < a.second;
         }) == moved.end();
}

bool Binding::bind(const Request& request, Run& run) {
  const auto stays = [&](const Range& range) {
    return number_of(request.tensor(range.tensor).data()) == range.begin;
  };
  if (std::all_of(ranges_.begin(), ranges_.end(), stays)) return true;
  if (can_move_ && clusters_.empty()) find_places(run);
  if (!can_move_ || !find_moves(request) || !stay_apart()) return false;

  for (const Place& place : places_) {
    const std::uintptr_t moved = number_of(*place.address) + clusters_[place.cluster].by;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it moves to another allocation.
    *place.address = reinterpret_cast<std::byte*>(moved);
  }
  for (Range& range : ranges_) {
    range.begin += clusters_[range.cluster].by;
    run.shared_call()->move_tensor(range.tensor, clusters_[range.cluster].by);
  }
  for (Cluster& cluster : clusters_) cluster.begin += cluster.by;
  return true;
}

}  // namespace riffle::detail
