#pragma once

#include <string>
#include <vector>

#include <riffle/tensor_list.hpp>

#include "comm/src/agreement/signature/signature.hpp"

namespace riffle::detail {

/// What is known of one rank's call.
struct Account {
  /// `signature` may be null, if the header is all that there is.
  static Account of(int rank, const Header& header, const Signature* signature);

  int rank;
  Header header;
  std::uint64_t prepared_as;
  std::vector<Fact> facts;
};

/// Says what two ranks disagree on, with both values. `tensors`, which may be null, supplies
/// labels.
std::string describe_difference(const Account& a, const Account& b, const Tensors* tensors);

}  // namespace riffle::detail
