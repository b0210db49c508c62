// Many small boxes as one region. A box takes 16 bytes, where a region of its own would take
// hundreds, and the loops for each shape are worked out once.
#pragma once

#include <forward_list>
#include <functional>
#include <unordered_map>
#include <vector>

#include "kernels/src/host/block.hpp"

namespace riffle::detail {

class BoxTable;

struct BoxList {
  struct Entry {
    Index offset;  ///< From its origin.
    std::uint32_t origin;
    std::uint32_t form;  ///< The number of its shape, and once the list is finished, of its move.
  };
  /// So many boxes lie between two of `starts`.
  static constexpr std::size_t stretch = 64;

  BoxTable* table;
  std::vector<Entry> entries;
  std::vector<Index> starts;  ///< In its sequence of bytes.
};

/// What the lists of one plan share.
class BoxTable {
 public:
  /// How a box of one shape is copied to one of another.
  struct Move {
    std::uint32_t from;
    std::uint32_t to;
    host::WholeBlock whole;
    Write write;
  };
  /// In place of a shape: consecutive bytes.
  static constexpr std::uint32_t flat = ~0U;

  /// Without any boxes.
  Region new_list(ElementType type);
  /// `origin` is the address of the box's tensor, or of its scratch.
  void append(Region& list, const Region& box, const void* origin);
  /// Says what a list is copied to, or from. One of the two may be null, for consecutive bytes.
  void finish(const Region* from, const Region* to, Write write);
  /// As `Region::follow_memory`, for all the boxes.
  void follow_memory();

  std::vector<std::byte*> origins;
  std::vector<Region> shapes;
  std::vector<Move> moves;

 private:
  std::uint32_t origin_number(const void* origin);
  std::uint32_t shape_number(const Region& box);
  void find_block(Move& move) const;

  std::forward_list<BoxList> lists_;
  std::unordered_map<const void*, std::uint32_t> origin_numbers_;
  std::unordered_multimap<std::uint64_t, std::uint32_t> shape_numbers_;
};

namespace host {

inline bool has_box_list(const Copy& copy) {
  const auto is_list = [](const Place& place) {
    return place.region != nullptr && place.region->list != nullptr;
  };
  return is_list(copy.from) || is_list(copy.to);
}

/// Does the bytes of such a copy from `begin` to `end`. `otherwise` does the same for a box that is
/// cut, or is no block.
void copy_boxes(const Copy& copy, Index begin, Index end,
                const std::function<void(const Copy&, Index, Index)>& otherwise);

}  // namespace host
}  // namespace riffle::detail
