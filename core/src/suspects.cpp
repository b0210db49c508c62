// Finds the tensors of a long list that may overlap, by sorting.
//
// Tensors that overlap have address ranges that cross. They also do so with all addresses taken
// modulo any number, and modulo the stride of a matrix's rows, its columns lie apart. So a list is
// split into sets that cannot touch, by one modulus after another, until none splits further.
#include "core/src/overlap.hpp"

namespace riffle::detail {
namespace {

using Visit = std::function<void(std::size_t, std::size_t)>;

struct Entry {
  AddressRange range;
  std::size_t place;
  TensorUse use;
};
using Iterator = RecycledVector<Entry>::iterator;

/// A modulus of 0 leaves addresses as they are. Otherwise they count from `origin`.
AddressRange range_modulo(const ConstTensor& tensor, Index modulus, Index origin) {
  const AddressRange plain = AddressRange::of(tensor);
  if (modulus == 0) return plain;
  const Index size = tensor.type().size;
  const Index begin = (plain.begin - origin) % modulus;
  Index end = begin + size;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    end += (tensor.extent(axis) - 1) * (tensor.stride(axis) * size % modulus);
  }
  return end <= modulus ? AddressRange{begin, end} : AddressRange{0, modulus};
}

void sort_by_range(Iterator first, Iterator last, Index modulus, Index origin) {
  for (auto it = first; it != last; ++it)
    it->range = range_modulo(*it->use.tensor, modulus, origin);
  std::sort(first, last, [](const Entry& a, const Entry& b) {
    return std::pair(a.range.begin, a.place) < std::pair(b.range.begin, b.place);
  });
}

/// The end of the set that starts at `first`, whose ranges cross each other's in a chain.
Iterator end_of_set(Iterator first, Iterator last) {
  Index reach = first->range.end;
  for (++first; first != last && first->range.begin < reach; ++first) {
    reach = std::max(reach, first->range.end);
  }
  return first;
}

/// The entries are sorted by address.
void compare_all(Iterator first, Iterator last, const Visit& visit) {
  RecycledVector<Iterator> writers;
  for (auto it = first; it != last; ++it) {
    if (it->use.writes) writers.push_back(it);
  }
  auto later_writers = writers.begin();
  for (auto a = first; a != last; ++a) {
    if (a->use.writes) {
      ++later_writers;
      for (auto b = a + 1; b != last && b->range.begin < a->range.end; ++b)
        visit(a->place, b->place);
    } else {
      for (auto b = later_writers; b != writers.end() && (*b)->range.begin < a->range.end; ++b) {
        visit(a->place, (*b)->place);
      }
    }
  }
}

void search(Iterator first, Iterator last, const Visit& visit);

/// Searches each set that the modulus gives. False if it gives only one.
bool split(Iterator first, Iterator last, Index modulus, Index origin, const Visit& visit) {
  sort_by_range(first, last, modulus, origin);
  if (end_of_set(first, last) == last) return false;
  while (first != last) {
    const auto begin = std::exchange(first, end_of_set(first, last));
    search(begin, first, visit);
  }
  return true;
}

void search(Iterator first, Iterator last, const Visit& visit) {
  if (last - first < 2 || split(first, last, 0, 0, visit)) return;
  constexpr std::ptrdiff_t worth_splitting = 9;
  if (last - first >= worth_splitting) {
    const Index origin = first->range.begin;
    const ConstTensor& typical = *first[(last - first) / 2].use.tensor;
    for (int axis = 0; axis < typical.rank(); ++axis) {
      const Index stride = typical.stride(axis) * typical.type().size;
      if (stride > typical.type().size && split(first, last, stride, origin, visit)) return;
    }
    sort_by_range(first, last, 0, 0);
  }
  compare_all(first, last, visit);
}

}  // namespace

void for_each_suspect(Span<TensorUse> uses, const Visit& visit) {
  RecycledVector<Entry> entries;
  entries.reserve(uses.size());
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i].tensor->size() > 0) entries.push_back({{}, i, uses[i]});
  }
  search(entries.begin(), entries.end(), visit);
}

}  // namespace riffle::detail
