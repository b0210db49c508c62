#pragma once

#include <functional>

#include "comm/src/plan/plan.hpp"

namespace riffle::detail {

/// Is shown all that a host run knows of where its data lies.
struct AddressVisitor {
  /// Each address that it holds, whether in a tensor or in scratch.
  std::function<void(std::byte*&)> address;
  /// The scratch that some of those may lie in.
  std::function<void(Span<std::byte>)> scratch;
};

void visit_addresses(Plan& plan, const AddressVisitor& visitor);

}  // namespace riffle::detail
