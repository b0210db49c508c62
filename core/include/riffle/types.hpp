#pragma once

#include <cstdint>

namespace riffle {

/// Every size, count, position and stride.
using Index = std::int64_t;

/// The most axes that a tensor can have.
inline constexpr int max_rank = 8;

/// Where a tensor's elements are. It picks the kernels and the transport.
enum class Memory : std::uint8_t { host, device };

/// The type of a tensor's layout. It picks the order in which elements travel, never the result.
enum class Layout : std::uint8_t { right, left, strided };

/// How a reduction combines the ranks' values. `avg` takes floating types only.
enum class Op : std::uint8_t { sum, prod, min, max, avg };

/// What `exchange_back` does with a row that returns, and `fold_halo` with a ghost cell.
enum class Combine : std::uint8_t { add, replace, min, max };

}  // namespace riffle
