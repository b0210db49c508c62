#include "c/src/binding.hpp"

using namespace riffle;
using namespace riffle::detail::c;

namespace {

BoxCopy copy_from(const riffle_box_copy& given, Index number) {
  const int axes = given.dimensions;
  if (axes < 1 || axes > RIFFLE_MAX_RANK) {
    throw Refusal("copy " + std::to_string(number + first_index()) +
                  ": its boxes and lists must all have the same number of axes, from 1 to 8");
  }
  const auto from_zero = [](int index) {
    return static_cast<int>(std::max<Index>(index - first_index(), -RIFFLE_MAX_RANK));
  };
  const auto box = [&](const Index* begin, const Index* end) {
    return Box{shifted({begin, begin + axes}, -first_index()), {end, end + axes}};
  };
  const auto is_set = [&](const int* list) { return std::count(list, list + axes, 0) != axes; };
  BoxCopy copy{given.rank, from_zero(given.source_array), box(given.source_begin, given.source_end),
               from_zero(given.target_array), box(given.target_begin, given.target_end)};
  if (is_set(given.axes))
    std::transform(given.axes, given.axes + axes, std::back_inserter(copy.axes), from_zero);
  if (is_set(given.reversed)) copy.reversed.assign(given.reversed, given.reversed + axes);
  copy.negated = given.negated != 0;
  return copy;
}

}  // namespace

riffle_status riffle_box_route_by_request(const riffle_group* group, int64_t count,
                                          const riffle_box_copy* copies, riffle_box_route** route) {
  return built(__func__, group, route, [&] {
    if (count < 0 || (count > 0 && copies == nullptr))
      throw Refusal("there is no list of " + std::to_string(count) + " copies");
    std::vector<BoxCopy> list;
    list.reserve(count);
    for (Index i = 0; i < count; ++i) list.push_back(copy_from(copies[i], i));
    return BoxRoute::by_request(of(group), list);
  });
}

riffle_status riffle_box_route_free(riffle_box_route** route) { return freed(__func__, route); }
