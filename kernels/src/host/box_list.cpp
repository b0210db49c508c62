#include "kernels/src/host/box_list.hpp"

#include <algorithm>

#include "core/src/arithmetic.hpp"

namespace riffle::detail {
namespace {

bool have_same_shape(const Region& a, const Region& b) {
  const auto same = [](const Region::Axis& x, const Region::Axis& y) {
    return x.extent == y.extent && x.stride == y.stride && x.pick == y.pick;
  };
  return a.run == b.run && a.rank == b.rank && a.type == b.type &&
         std::equal(a.axes.begin(), a.axes.begin() + a.rank, b.axes.begin(), same);
}

/// The table owns its lists, and regions only name them.
BoxList* list_of(const Region* region) {
  return region != nullptr ? const_cast<BoxList*>(region->list) : nullptr;
}

/// One end of a box's copy.
Region box_at(const BoxTable& table, std::uint32_t shape, std::uint32_t other, std::byte* address) {
  if (shape == BoxTable::flat)
    return Region::flat(address, table.shapes[other].bytes, table.shapes[other].type);
  Region box = table.shapes[shape];
  box.base = address;
  return box;
}

}  // namespace

Region BoxTable::new_list(ElementType type) {
  return Region::of_boxes(lists_.emplace_front(BoxList{this, {}, {}}), type);
}

std::uint32_t BoxTable::origin_number(const void* origin) {
  const auto [known, is_new] = origin_numbers_.try_emplace(origin, origins.size());
  if (is_new) origins.push_back(static_cast<std::byte*>(const_cast<void*>(origin)));
  return known->second;
}

std::uint32_t BoxTable::shape_number(const Region& box) {
  std::uint64_t hash = box.run;
  for (int i = 0; i < box.rank; ++i)
    hash = (hash * 1021 + box.axes[i].extent) * 1021 + box.axes[i].stride;
  for (auto [known, end] = shape_numbers_.equal_range(hash); known != end; ++known) {
    if (have_same_shape(shapes[known->second], box)) return known->second;
  }
  shapes.push_back(box);
  return shape_numbers_.emplace(hash, shapes.size() - 1)->second;
}

void BoxTable::append(Region& list, const Region& box, const void* origin) {
  BoxList& boxes = *list_of(&list);
  if (boxes.entries.size() % BoxList::stretch == 0) boxes.starts.push_back(list.bytes);
  boxes.entries.push_back(
      {box.base - static_cast<const std::byte*>(origin), origin_number(origin), shape_number(box)});
  list.bytes += box.bytes;
}

// The block's addresses are replaced for each box.
void BoxTable::find_block(Move& move) const {
  std::byte* const anywhere = shapes[std::min(move.from, move.to)].base;
  Region from = box_at(*this, move.from, move.to, anywhere);
  Region to = box_at(*this, move.to, move.from, anywhere);
  put_in_memory_order(from, to);
  move.whole = host::whole_block({Place::in(from), Place::in(to), to.bytes, move.write},
                                 host::line_kernels());
  move.whole.bytes = to.bytes;
}

void BoxTable::finish(const Region* from, const Region* to, Write write) {
  BoxList* const sources = list_of(from);
  BoxList* const targets = list_of(to);
  std::unordered_map<std::uint64_t, std::uint32_t> numbers;
  for (std::size_t i = 0; i < (sources != nullptr ? sources : targets)->entries.size(); ++i) {
    const std::uint32_t source = sources != nullptr ? sources->entries[i].form : flat;
    const std::uint32_t target = targets != nullptr ? targets->entries[i].form : flat;
    const auto [known, is_new] =
        numbers.try_emplace(std::uint64_t{source} << 32 | target, moves.size());
    if (is_new) find_block(moves.emplace_back(Move{source, target, {}, write}));
    for (BoxList* const list : {sources, targets}) {
      if (list != nullptr) list->entries[i].form = known->second;
    }
  }
  for (BoxList* const list : {sources, targets}) {
    if (list != nullptr) list->entries.shrink_to_fit();
  }
}

void BoxTable::follow_memory() {
  for (Region& shape : shapes) shape.follow_memory();
  for (Move& move : moves) find_block(move);
}

void host::copy_boxes(const Copy& copy, Index begin, Index end,
                      const std::function<void(const Copy&, Index, Index)>& otherwise) {
  const BoxList* const sources = list_of(copy.from.region);
  const BoxList* const targets = list_of(copy.to.region);
  const Place& listed = targets != nullptr ? copy.to : copy.from;
  const BoxList& list = *listed.region->list;
  const BoxTable& table = *list.table;
  // From here on, offsets count from the start of the list.
  const Index skipped = listed.region->skip + listed.offset;
  begin += skipped;
  end += skipped;
  const auto stretch = std::upper_bound(list.starts.begin(), list.starts.end(), begin) - 1;
  Index at = *stretch;
  for (std::size_t i = (stretch - list.starts.begin()) * BoxList::stretch; at < end; ++i) {
    const BoxTable::Move& move = table.moves[list.entries[i].form];
    const Index start = std::exchange(at, at + move.whole.bytes);
    if (at <= begin) continue;
    const Index first = std::max(begin, start);
    const auto address = [&](const BoxList* boxes, const Place& place) {
      return boxes != nullptr ? table.origins[boxes->entries[i].origin] + boxes->entries[i].offset
                              : place.flat_address() + (first - skipped);
    };
    if (move.whole.kernel != nullptr && start >= begin && at <= end) {
      Block block = move.whole.block;
      block.from.first = address(sources, copy.from);
      block.to.first = address(targets, copy.to);
      move.whole.kernel(block);
      continue;
    }
    Region from = box_at(table, move.from, move.to, address(sources, copy.from));
    Region to = box_at(table, move.to, move.from, address(targets, copy.to));
    const Index bytes = std::min(end, at) - first;
    if (bytes == to.bytes) put_in_memory_order(from, to);
    otherwise({Place::in(from, sources != nullptr ? first - start : 0),
               Place::in(to, targets != nullptr ? first - start : 0), bytes, copy.write},
              0, bytes);
  }
}

}  // namespace riffle::detail
