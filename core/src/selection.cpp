#include "core/src/selection.hpp"

#include <algorithm>

namespace riffle::detail {
namespace {

bool extend(Progression& last, Index begin, Index size) {
  if (last.is_run()) {
    if (begin == last.begin + last.size) {
      last = Progression::run(last.begin, last.size + size);
      return true;
    }
    if (size > last.size) return false;
    last = {last.begin, last.size + size, last.size, begin - last.begin};
    return true;
  }
  const bool continues = size <= last.block && last.size % last.block == 0 &&
                         begin == last.begin + last.size / last.block * last.step;
  if (continues) last.size += size;
  return continues;
}

}  // namespace

Selection Selection::run(Index begin, Index size) {
  Selection selection;
  selection.append(Progression::run(begin, size));
  return selection;
}

void Selection::append(Progression positions) {
  if (positions.size == 0) return;
  if (positions.is_run()) positions = Progression::run(positions.begin, positions.size);
  Entry& last = table_.empty() ? only_ : table_.back();
  if (size_ == 0) {
    only_ = {0, positions};
  } else if (!positions.is_run() || !extend(last.positions, positions.begin, positions.size)) {
    if (table_.empty()) table_.push_back(only_);
    table_.push_back({size_, positions});
  }
  size_ += positions.size;
}

const Selection::Entry& Selection::entry_of(Index i) const {
  const auto before = [](Index value, const Entry& entry) { return value < entry.first; };
  return *(std::upper_bound(begin(), end(), i, before) - 1);
}

}  // namespace riffle::detail
