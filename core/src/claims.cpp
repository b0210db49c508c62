#include "core/src/claims.hpp"

#include <array>
#include <atomic>
#include <mutex>

#include "core/src/overlap.hpp"
#include "core/src/process.hpp"
#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

/// Tensors are kept apart by span, so that one with a short span is sought only near its address.
/// Class c has the spans below 16^(c + 1).
constexpr int span_classes = 16;
/// Where pending tensors interleave, as the columns of a matrix do, a new one is compared with
/// this many on either side of its address. A call's cost then does not grow with their number.
constexpr int most_neighbours = 16;

int kind_of(AddressRange range, bool written) {
  return (63 - __builtin_clzll(range.end - range.begin)) / 4 * 2 + (written ? 1 : 0);
}

struct Claims {
  std::mutex mutex;
  Claim::Registry registry;
  std::array<std::size_t, 2 * span_classes> of_kind{};
};

std::atomic<bool> has_claims{false};

/// Never destroyed, since a task may be.
Claims& claims() {
  static auto& all = *new Claims;
  return all;
}

/// One tensor of a new call.
struct Use {
  void compare(const Claim::Registry::value_type& claim) const {
    const auto& [key, other] = claim;
    const bool other_writes = key.first % 2 == 1;
    if (other.end <= range.begin || !overlap(tensor, *other.tensor)) return;
    const char* const name = other.call->pending_name();
    const auto meets_other = [&, &other = other](const ConstTensor& mine) {
      return other.call->any_part(*other.tensor, other_writes,
                                  [&](const ConstTensor& theirs) { return overlap(mine, theirs); });
    };
    if (name == nullptr || !call.any_part(tensor, writes, meets_other)) return;
    reject(name_of(writes ? "output" : "input", index, tensor), " overlaps an ",
           other_writes ? "output" : "input", " of a pending ", name, "; wait for that task first");
  }

  void compare_with_kind(const Claim::Registry& registry, int kind) const {
    const auto start = registry.lower_bound(Claim::Key{kind, range.begin});
    auto it = start;
    for (int n = 0; n < most_neighbours && it != registry.end(); ++n, ++it) {
      if (it->first >= Claim::Key{kind, range.end}) break;
      compare(*it);
    }
    const Index longest = Index{1} << std::min(4 * (kind / 2 + 1), 62);
    it = start;
    for (int n = 0; n < most_neighbours && it != registry.begin(); ++n) {
      if ((--it)->first < Claim::Key{kind, range.begin - longest}) break;
      compare(*it);
    }
  }

  const Footprint& call;
  const ConstTensor& tensor;
  std::size_t index;
  bool writes;
  AddressRange range;
};

template <class Visitor>
void for_each_use(const Footprint& call, const Visitor& visit) {
  for (const bool writes : {true, false}) {
    const Tensors* const list = writes ? call.out : call.in;
    for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
      const ConstTensor& tensor = (*list)[i];
      if (tensor.size() > 0) visit(Use{call, tensor, i, writes, AddressRange::of(tensor)});
    }
  }
}

}  // namespace

void require_unclaimed(const Footprint& call) {
  if (!has_claims.load(std::memory_order_relaxed) || is_forked_child) return;
  Claims& all = claims();
  const std::lock_guard lock(all.mutex);
  for_each_use(call, [&](const Use& use) {
    for (int kind = 2 * span_classes - 1; kind >= 0; kind -= use.writes ? 1 : 2) {
      if (all.of_kind[kind] > 0) use.compare_with_kind(all.registry, kind);
    }
  });
}

Claim::Claim(const Footprint& call) {
  claims();  // So that the first `hold` does not allocate it.
  Registry nodes;
  for_each_use(call, [&](const Use& use) {
    const Key key{kind_of(use.range, use.writes), use.range.begin};
    places_.push_back(
        {nodes.extract(nodes.emplace(key, Entry{&call, &use.tensor, use.range.end})), {}});
  });
}

void Claim::hold() {
  if (places_.empty()) return;
  Claims& all = claims();
  const std::lock_guard lock(all.mutex);
  for (Place& place : places_) {
    ++all.of_kind[place.idle.key().first];
    place.held = all.registry.insert(std::move(place.idle));
  }
  has_claims.store(true, std::memory_order_relaxed);
}

void Claim::release() noexcept {
  if (places_.empty() || places_.front().idle) return;
  Claims& all = claims();
  const std::lock_guard lock(all.mutex);
  for (Place& place : places_) {
    place.idle = all.registry.extract(place.held);
    --all.of_kind[place.idle.key().first];
  }
  has_claims.store(!all.registry.empty(), std::memory_order_relaxed);
}

}  // namespace riffle::detail
