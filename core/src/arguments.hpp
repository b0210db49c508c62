#pragma once

#include <initializer_list>

#include <riffle/tensor_list.hpp>

namespace riffle::detail {

/// The extent that a list of tensors must have along an axis, and who says so.
struct Expected {
  int axis;
  Index extent;
  const char* because;  ///< Completes "..., but <because> <extent>".
};

/// The checks that every operation makes of its tensors. Each throws `InvalidArgument`.
class Arguments {
 public:
  /// Null stands for a list that this rank does not use. Checks that all tensors are in one
  /// memory, and that those with elements have storage.
  Arguments(const Tensors* in, const Tensors* out);

  bool has_in() const { return in_ != nullptr; }
  bool has_out() const { return out_ != nullptr; }
  const Tensors& in() const { return *in_; }
  const Tensors& out() const { return *out_; }
  Memory memory() const { return memory_; }
  /// For device tensors: the GPU that they are on, or -1 if none says. Checks that there is only
  /// one, and that it is the group's, if that is given.
  int device(int of_group = -1) const;

  /// No tensor was made by `partial`.
  void require_whole() const {
    if (has_partial_) reject_partial();
  }
  /// The lists are equally long, and their types match in pairs.
  void require_same_types() const;
  /// Pairs match in type, rank and every extent but those of the given axes. A tensor with nothing
  /// along those axes may have any other extents.
  void require_same_shapes(std::initializer_list<int> except) const;
  void require_in(const Expected& expected) const;
  void require_out(const Expected& expected) const;
  /// Every tensor has the axis.
  void require_axis(int axis) const {
    if (axis < -fewest_axes_ || axis >= fewest_axes_) check_axes(axis);
  }
  /// No output overlaps itself, another output or an input.
  void require_disjoint() const { require_disjoint(nullptr, nullptr); }
  /// The same, except that `in_place(i)` excuses the i-th pair.
  template <class InPlace>
  void require_disjoint(const InPlace& in_place) const {
    require_disjoint(
        [](const void* excuse, std::size_t i) { return (*static_cast<const InPlace*>(excuse))(i); },
        &in_place);
  }

 private:
  template <class Visitor>
  void for_each(const Visitor& visitor) const;
  void reject_partial() const;
  void check_axes(int axis) const;
  void require_disjoint(bool (*in_place)(const void*, std::size_t), const void* excuse) const;

  const Tensors* in_;
  const Tensors* out_;
  Memory memory_ = Memory::host;
  bool has_partial_ = false;
  int fewest_axes_ = max_rank;
};

/// What every call without a group checks: that it is not in the body of a `prepare`, and that no
/// pending task has a claim on its tensors.
void admit_local_call(const Tensors* in, const Tensors* out);

/// Checks that a rank, root or destination lies in [0, ranks).
void require_rank(const char* what, Index rank, int ranks);

}  // namespace riffle::detail
