#include "core/src/claims.hpp"

#include <array>
#include <atomic>
#include <mutex>

#include "core/src/overlap.hpp"
#include "core/src/process.hpp"
#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

struct Claims {
  TensorIndex& of(bool is_written) { return is_written ? written : read; }

  std::mutex mutex;
  TensorIndex read;
  TensorIndex written;
};

std::atomic<bool> has_claims{false};

/// Never destroyed, since a task may be.
Claims& claims() {
  static auto& all = *new Claims;
  return all;
}

/// One tensor of a new call.
struct Use {
  void compare(const TensorIndex::Node& node) const {
    const auto& other = static_cast<const Claim::Entry&>(node);
    if (!overlap(tensor, *other.tensor)) return;
    const char* const name = other.call->pending_name();
    const auto meets_other = [&](const ConstTensor& mine) {
      return other.call->any_part(*other.tensor, other.is_written,
                                  [&](const ConstTensor& theirs) { return overlap(mine, theirs); });
    };
    if (name == nullptr || !call.any_part(tensor, writes, meets_other)) return;
    reject(name_of(writes ? "output" : "input", index, tensor), " overlaps an ",
           other.is_written ? "output" : "input", " of a pending ", name,
           "; wait for that task first");
  }

  const Footprint& call;
  const ConstTensor& tensor;
  std::size_t index;
  bool writes;
};

template <class Visitor>
void for_each_use(const Footprint& call, const Visitor& visit) {
  for (const bool writes : {true, false}) {
    const Tensors* const list = writes ? call.out : call.in;
    for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
      const ConstTensor& tensor = (*list)[i];
      if (tensor.size() > 0) visit(Use{call, tensor, i, writes});
    }
  }
}

}  // namespace

void require_unclaimed(const Footprint& call) {
  if (!has_claims.load(std::memory_order_relaxed) || is_forked_child) return;
  Claims& all = claims();
  const std::lock_guard lock(all.mutex);
  for_each_use(call, [&](const Use& use) {
    const auto compare = [&](const TensorIndex::Node& other) { use.compare(other); };
    all.written.search(use.tensor, compare);
    if (use.writes) all.read.search(use.tensor, compare);
  });
}

Claim::Claim(const Footprint& call) {
  claims();  // So that the first `hold` does not allocate it.
  for_each_use(call, [&](const Use& use) {
    entries_.push_back({TensorIndex::Node(use.tensor), &call, use.writes, false});
  });
}

void Claim::hold() {
  if (entries_.empty()) return;
  Claims& all = claims();
  const std::lock_guard lock(all.mutex);
  for (Entry& entry : entries_) {
    all.of(entry.is_written).insert(entry);
    entry.is_held = true;
  }
  has_claims.store(true, std::memory_order_relaxed);
}

void Claim::release() noexcept {
  if (entries_.empty() || !entries_.front().is_held) return;
  Claims& all = claims();
  const std::lock_guard lock(all.mutex);
  for (Entry& entry : entries_) {
    all.of(entry.is_written).erase(entry);
    entry.is_held = false;
  }
  has_claims.store(!all.read.empty() || !all.written.empty(), std::memory_order_relaxed);
}

}  // namespace riffle::detail
