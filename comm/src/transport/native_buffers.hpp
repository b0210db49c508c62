#pragma once

#include <vector>

#include "comm/src/plan/plan.hpp"

namespace riffle::detail {

/// The flat buffers that a native collective needs: the tensors' own memory where their regions
/// lie end to end, and staging where they do not.
struct NativeBuffers {
  struct Item {
    ElementType type;  ///< The real part of a complex type.
    std::byte* in;
    std::byte* out;
    Index in_bytes;
    Index out_bytes;
    const Native::Item* regions;
  };

  NativeBuffers(const Plan& plan, bool direct, Pool& pool);

  /// Tensors without bytes on any rank are left out.
  std::vector<Item> items;
  std::vector<Copy> packs;
  std::vector<Copy> unpacks;

 private:
  std::vector<Pool::Lease> staging_;
};

}  // namespace riffle::detail
