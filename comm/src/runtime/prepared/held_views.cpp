#include "comm/src/runtime/prepared/held_views.hpp"

#include <map>
#include <mutex>

#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

/// All prepared calls share one copy of a View for each allocation, so that any other holder is the
/// caller.
std::shared_ptr<const Owner> only_copy(const Owner& owner) {
  static auto& mutex = *new std::mutex;
  static auto& copies = *new std::map<const void*, std::weak_ptr<const Owner>>;
  static std::size_t kept_at_last_sweep = 0;
  const std::lock_guard lock(mutex);
  if (copies.size() > 2 * kept_at_last_sweep) {
    for (auto it = copies.begin(); it != copies.end();) {
      it = it->second.expired() ? copies.erase(it) : std::next(it);
    }
    kept_at_last_sweep = copies.size();
  }
  std::weak_ptr<const Owner>& known = copies[owner.allocation()];
  std::shared_ptr<const Owner> copy = known.lock();
  if (!copy) known = copy = owner.copy();
  return copy;
}

}  // namespace

void HeldViews::add(Call& call) {
  call.for_each_kept_tensor([&](ConstTensor& tensor) {
    const Owner* const owner = tensor.fields().owner.get();
    if (owner == nullptr || owner->allocation() == nullptr || tensor.size() == 0) return;
    tensor.hold_by(views_.emplace_back(only_copy(*owner)));
  });
}

void HeldViews::forget_temporaries() {
  std::sort(views_.begin(), views_.end());
  views_.erase(std::unique(views_.begin(), views_.end()), views_.end());
  const auto is_temporary = [](const auto& view) { return view->holders() == 1; };
  views_.erase(std::remove_if(views_.begin(), views_.end(), is_temporary), views_.end());
}

void HeldViews::reject_orphan(const Owner& view) {
  reject("the View \"", view.label(),
         "\" has been resized, reassigned or dropped since it was prepared, and only Riffle still "
         "holds its old elements. Prepare the call again, or keep a copy of the View");
}

}  // namespace riffle::detail
