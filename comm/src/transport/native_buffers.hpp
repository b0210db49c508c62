#pragma once

#include "comm/src/plan/plan.hpp"
#include "comm/src/transport/jobs.hpp"

namespace riffle::detail {

/// NCCL copies byte by byte from an address that is not a multiple of this, and so is given none.
inline constexpr Index nccl_alignment = 16;

/// Whether little is lost by padding all the parts of a collective to the longest.
bool has_nearly_equal_parts(const Collective& collective, int ranks);

/// The flat buffers that a collective works on, for each tensor: the tensor's own memory where its
/// pieces lie end to end in rank order, and staging where they do not. The parts of an all-gather
/// or a `reduce_scatter` are padded to the longest.
class NativeBuffers : public RecycledObject {
 public:
  struct Item {
    ElementType type;  ///< The real part of a complex type.
    std::byte* in = nullptr;
    std::byte* out = nullptr;
    Index in_bytes = 0;
    Index out_bytes = 0;
    /// For a `reduce_scatter` whose parts are too unequal to be padded: the bytes of the input that
    /// are for each rank. Each starts at a multiple of the alignment.
    RecycledVector<Index> parts;
  };

  /// With `direct`, tensors that start at a multiple of `alignment` may be used where they are.
  NativeBuffers(const Plan& plan, bool direct, Index alignment, Pool& pool);

  /// Tensors without bytes on any rank are left out.
  Span<Item> items() const { return items_; }
  Span<Copy> packs() const { return packs_; }
  Span<Copy> unpacks() const { return unpacks_; }

 private:
  struct Side;
  std::byte* stage(const Side& side, std::byte* staging, bool is_input, Write write);

  RecycledVector<Item> items_;
  RecycledVector<Copy> packs_;
  RecycledVector<Copy> unpacks_;
  RecycledVector<Pool::Lease> staging_;
};

}  // namespace riffle::detail
