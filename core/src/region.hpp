#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <riffle/tensor.hpp>

#include "core/src/containers.hpp"
#include "core/src/selection.hpp"

namespace riffle::detail {

/// The order in which elements travel: the last index fastest, or the first.
enum class Order : std::uint8_t { row, column };

/// The order that suits a tensor's layout type, or failing that its partner's. It never looks at
/// strides, which differ between ranks that pass the same type.
inline Order order_of(const ConstTensor& tensor, const ConstTensor& partner) {
  if (tensor.rank() < 2 || tensor.is_partial()) return Order::row;
  const Layout layout = tensor.layout() == Layout::strided ? partner.layout() : tensor.layout();
  return layout == Layout::left ? Order::column : Order::row;
}

/// Positions along one axis of a tensor: a selection, or else one run. `axis` may count from the
/// end.
struct Cut {
  Cut() = default;
  Cut(int along, const Selection* positions)
      : axis(along), selection(positions), run_begin(0), run_size(0) {}
  static Cut run(int axis, Index begin, Index size) {
    Cut cut(axis, nullptr);
    cut.run_begin = begin;
    cut.run_size = size;
    return cut;
  }

  Index size() const { return selection != nullptr ? selection->size() : run_size; }

  int axis;
  const Selection* selection;
  Index run_begin;
  Index run_size;
};

struct BoxList;

/// Part of a tensor, seen as a sequence of bytes. Two regions with the same logical shape and
/// order list corresponding elements at the same offsets, whatever their strides.
struct Region {
  struct Axis {
    Index extent;
    Index stride;           ///< In bytes.
    const Selection* pick;  ///< Null for 0, 1, 2, ...
  };

  /// Each axis may have one cut. Selections must outlive the region.
  Region(const ConstTensor& tensor, Order order, Span<Cut> cuts = {})
      : base(static_cast<std::byte*>(const_cast<void*>(tensor.data()))),
        run(tensor.type().size),
        skip(tensor.offset() * run),
        bytes(0),
        type{tensor.numbers(), tensor.type().size} {
    const bool is_one_run = tensor.rank() == 1 && tensor.stride(0) == 1 &&
                            (cuts.empty() || cuts[0].selection == nullptr);
    if (!is_one_run) {
      add_axes(tensor, order, cuts);
    } else if (cuts.empty()) {
      bytes = tensor.size() * run;
      run *= tensor.extent(0);
    } else {
      base += cuts[0].run_size > 0 ? cuts[0].run_begin * run : 0;
      bytes = run *= cuts[0].run_size;
    }
  }
  Region(const ConstTensor& tensor, Order order, const Cut& cut)
      : Region(tensor, order, Span<Cut>(&cut, 1)) {}

  /// Consecutive bytes that belong to no tensor.
  static Region flat(std::byte* data, Index bytes, ElementType type) { return {data, bytes, type}; }
  /// Many boxes of host memory, one after another. It starts with none.
  static Region of_boxes(const BoxList& boxes, ElementType type) {
    Region region(nullptr, 0, type);
    region.list = &boxes;
    region.rank = 1;
    region.run = type.size;
    region.axes[0] = {1, 0, nullptr};
    return region;
  }
  /// A window of its sequence.
  Region slice(Index offset, Index count) const {
    Region part = *this;
    part.skip += offset;
    part.bytes = count;
    return part;
  }

  /// Changes the sequence of a box to follow its memory. Boxes of tensors whose strides have the
  /// same order, and nest, then still list corresponding elements alike.
  void follow_memory();

  struct Run {
    std::byte* address;  ///< Null in a list of rows, which may be on a device.
    Index bytes;
  };
  /// The bytes from `offset` on that are known to be consecutive. They may pass the region's end.
  Run run_at(Index offset) const;

  /// The address of `count` bytes from `offset`, or null if they are not known to be consecutive.
  std::byte* consecutive(Index offset, Index count) const;
  std::byte* consecutive() const { return rank == 0 ? base + skip : consecutive(0, bytes); }

  std::byte* base;
  Index run;    ///< Consecutive bytes below the innermost axis.
  Index skip;   ///< Where the region starts in the sequence; 0 unless it is `partial`, or a slice.
  Index bytes;  ///< The length of the sequence from there.
  ElementType type;  ///< The size of an element, and the kind of the numbers in it.
  int rank = 0;
  /// If set, only it, `skip`, `bytes` and `type` say what the region is.
  const BoxList* list = nullptr;
  /// Innermost first, merged where strides allow. A cut into equal, evenly spaced blocks turns
  /// its axis into two, while there is room.
  std::array<Axis, max_rank + 2> axes;

 private:
  Region(std::byte* data, Index count, ElementType element)
      : base(data), run(count), skip(0), bytes(count), type(element) {}

  void add_axes(const ConstTensor& tensor, Order order, Span<Cut> cuts);
  void add_axis(Index extent, Index stride);
  void add_axis(const Selection& selection, Index stride, int axes_to_come);
};

/// An address that is fixed, or else lies in a region and follows it if its tensor moves.
class Address {
 public:
  Address() = default;
  explicit Address(std::byte* fixed) : fixed_(fixed) {}
  /// `address` is where it is now. Null gives null.
  Address(const Region& region, const std::byte* address)
      : region_(address != nullptr ? &region : nullptr),
        from_base_(address != nullptr ? address - region.base : 0) {}

  std::byte* get() const { return region_ != nullptr ? region_->base + from_base_ : fixed_; }

 private:
  const Region* region_ = nullptr;
  std::ptrdiff_t from_base_ = 0;
  std::byte* fixed_ = nullptr;
};

/// Where two boxes are walked in step, but across the order of their memory, changes the sequence
/// of both to follow it. Copying one to the other then has the same result.
void put_in_memory_order(Region& a, Region& b);

/// Whether copying one region to the other would change nothing.
bool same_bytes(const Region& a, const Region& b);

inline int axis_of(const ConstTensor& tensor, int axis) {
  return axis < 0 ? axis + tensor.rank() : axis;
}

}  // namespace riffle::detail
