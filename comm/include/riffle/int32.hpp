#pragma once

#include <cstdint>
#include <vector>

#include <riffle/group.hpp>
#include <riffle/index_list.hpp>

// Blocking calls for counts, which must fit in 32 bits. <riffle/one_call.hpp> has them for Views.
namespace riffle {

/// Every rank's integer, in rank order.
std::vector<std::int32_t> all_gather_int32(const Group& group, Index value);

/// Sends `values[q]` to rank q, and returns what each rank sent here.
std::vector<std::int32_t> all_to_all_int32(const Group& group, const IndexList& values);

namespace detail {
std::vector<std::int32_t> all_gather_element(const Group& group, const ConstTensor& value);
void write_int32(const Group& group, const std::vector<std::int32_t>& values, const Tensor& out);
}  // namespace detail

}  // namespace riffle
