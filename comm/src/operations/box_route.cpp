// Building a `BoxRoute`: each rank tells the others which of their boxes it wants.
#include "comm/src/operations/box_route.hpp"

#include <cstring>
#include <map>
#include <numeric>
#include <set>

#include <riffle/detail/for_bindings.hpp>

#include "comm/src/operations/routes/builder.hpp"

namespace riffle {

using namespace detail;

namespace {

/// No array is as long, and sums of a few cannot overflow.
constexpr Index beyond_any_array = Index{1} << 60;

Cells corners_of_copy(const char* end, const Box& box, std::size_t axes) {
  if (box.begin.size() != axes || box.end.size() != axes || axes > max_rank) {
    reject("its ", end, " has ", box.begin.size(), " entries in begin and ", box.end.size(),
           " in end, but both boxes need the same axes, and at most ", max_rank);
  }
  Cells cells{static_cast<int>(axes)};
  for (int axis = 0; axis < cells.axes; ++axis) {
    const Index begin = cells.begin[axis] = box.begin[axis];
    const Index last = cells.end[axis] = box.end[axis];
    if (0 <= begin && begin <= last && last <= beyond_any_array) continue;
    reject("its ", end, " goes from ", counted(begin), " to ", last, " on axis ", counted(axis),
           ", which is no part of an array");
  }
  return cells;
}

/// Checks a copy, and returns its source and its target.
std::pair<CopyEnd, CopyEnd> ends_of(const BoxCopy& copy, Index number, const Call& call) try {
  require_rank("rank", copy.rank, call.ranks());
  if (copy.source_array < 0 || copy.target_array < 0)
    reject("there is no array ", counted(std::min(copy.source_array, copy.target_array)));
  const std::size_t axes = copy.source.begin.size();
  CopyEnd source{corners_of_copy("source", copy.source, axes),
                 {},
                 false,
                 copy.negated,
                 copy.source_array,
                 call.rank(),
                 number};
  CopyEnd target{corners_of_copy("target", copy.target, axes),
                 {},
                 false,
                 copy.negated,
                 copy.target_array,
                 copy.rank,
                 number};
  for (const std::vector<int>* const list : {&copy.axes, &copy.reversed}) {
    if (list->empty() || list->size() == axes) continue;
    reject(list == &copy.axes ? "axes" : "reversed", " has ", list->size(),
           " entries, but the boxes have ", axes, " axes");
  }
  unsigned named = 0;
  for (int axis = 0; axis < target.box.axes; ++axis) {
    const int along = copy.axes.empty() ? axis : copy.axes[axis];
    const int flag = copy.reversed.empty() ? 0 : copy.reversed[axis];
    if (along < 0 || along >= source.box.axes || (named >> along & 1) != 0)
      reject("axes must name each axis once, but has ", counted(along));
    if (flag != 0 && flag != 1)
      reject(entry_of("reversed", axis), " is ", flag, ", and must be 0 or 1");
    if (source.box.extent(along) != target.box.extent(axis)) {
      reject("its target has ", target.box.extent(axis), " points on axis ", counted(axis),
             ", but its source has ", source.box.extent(along), " on axis ", counted(along));
    }
    named |= 1U << along;
    source.turn.axes[axis] = static_cast<std::int8_t>(along);
    source.turn.reversed |= static_cast<unsigned>(flag) << axis;
    target.turn.axes[along] = static_cast<std::int8_t>(axis);
    target.turn.reversed |= static_cast<unsigned>(flag) << along;
    source.is_turned = target.is_turned = source.is_turned || along != axis || flag != 0;
  }
  return {source, target};
} catch (...) {
  rethrow_with(text("copy ", counted(number)));
}

/// The same, for a part of the target.
BoxCopy copy_of_part(const BoxCopy& copy, const Cells& part) {
  BoxCopy smaller = copy;
  for (std::size_t axis = 0; axis < copy.target.begin.size(); ++axis) {
    const std::size_t along = copy.axes.empty() ? axis : copy.axes[axis];
    const bool is_reversed = !copy.reversed.empty() && copy.reversed[axis] != 0;
    smaller.target.begin[axis] = part.begin[axis];
    smaller.target.end[axis] = part.end[axis];
    smaller.source.begin[along] += is_reversed ? copy.target.end[axis] - part.end[axis]
                                               : part.begin[axis] - copy.target.begin[axis];
    smaller.source.end[along] = smaller.source.begin[along] + part.end[axis] - part.begin[axis];
  }
  return smaller;
}

}  // namespace

void CopyEnds::index() {
  by_array.resize(list.size());
  std::iota(by_array.begin(), by_array.end(), 0);
  std::stable_sort(by_array.begin(), by_array.end(),
                   [&](std::size_t a, std::size_t b) { return list[a].array < list[b].array; });
}

std::vector<Cells> CopyEnds::boxes_of(int array) const {
  std::vector<Cells> boxes;
  auto place = std::partition_point(by_array.begin(), by_array.end(),
                                    [&](std::size_t i) { return list[i].array < array; });
  for (; place != by_array.end() && list[*place].array == array; ++place)
    boxes.push_back(list[*place].box);
  return boxes;
}

BoxRoute BoxRoute::by_request(const Group& group, const std::vector<BoxCopy>& copies) {
  const RouteBuilder builder(group, Operation::box_route);
  const auto state = std::make_shared<BoxRouteState>();
  std::vector<CopyEnd>& sources = state->sources.list;
  std::vector<CopyEnd>& targets = state->targets.list;
  const auto receive = [&](int /*from*/, Span<std::byte> note) {
    const std::size_t known = sources.size();
    sources.resize(known + note.size() / sizeof(CopyEnd));
    std::memcpy(sources.data() + known, note.begin(), note.size());
  };
  builder.step([&](Call& call) {
    std::map<int, std::array<std::vector<CopyEnd>, 2>> by_rank;
    for (const BoxCopy& copy : copies) {
      if (copy.rank == no_rank) continue;
      const auto [source, target] = ends_of(copy, &copy - copies.data(), call);
      if (source.box.empty()) continue;
      auto& [theirs, mine] = by_rank[copy.rank];
      theirs.push_back(source);
      mine.push_back(target);
    }
    for (const auto& [rank, ends] : by_rank) {
      call.opening->send(rank, {reinterpret_cast<const std::byte*>(ends[0].data()),
                                ends[0].size() * sizeof(CopyEnd)});
      targets.insert(targets.end(), ends[1].begin(), ends[1].end());
    }
    call.opening->receive = std::cref(receive);
  });
  try {
    std::set<int> peers;
    for (CopyEnds* const ends : {&state->sources, &state->targets}) {
      ends->index();
      for (const CopyEnd& end : ends->list) peers.insert(end.peer);
    }
    peers.erase(builder.rank());
    state->neighbours.assign(peers.begin(), peers.end());
  } catch (...) {
    builder.rethrow();
  }
  state->made_by = Access::state(group)->sequence;
  state->made_in = Access::state(group)->id;
  state->rank = builder.rank();
  state->ranks = builder.ranks();
  return BoxRoute(state);
}

std::vector<BoxCopy> detail::visible_parts(const std::vector<BoxCopy>& copies) {
  std::map<int, std::vector<const BoxCopy*>> by_array;
  for (const BoxCopy& copy : copies) {
    if (copy.rank != no_rank) by_array[copy.target_array].push_back(&copy);
  }
  std::vector<BoxCopy> parts;
  for (const auto& entry : by_array) {
    const std::vector<const BoxCopy*>& own = entry.second;
    const std::size_t axes = own[0]->target.begin.size();
    std::vector<Cells> boxes;
    for (const BoxCopy* const copy : own) {
      if (copy->target.begin.size() != axes)
        throw Unsupported(
            "riffle::copy_boxes: for a gradient, all the targets in one array need as many axes");
      boxes.push_back(corners_of_copy("target", copy->target, axes));
    }
    Cells all{static_cast<int>(axes)};
    all.end.fill(beyond_any_array);
    split_up(all, boxes, [&](const Cells& part, Span<std::size_t> covering) {
      parts.push_back(copy_of_part(*own[covering.end()[-1]], part));
    });
  }
  return parts;
}

}  // namespace riffle
