#pragma once

#include <sstream>
#include <string>

#include <riffle/error.hpp>
#include <riffle/tensor.hpp>

namespace riffle::detail {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

/// Throws `InvalidArgument`. Out of line, so that a call which succeeds builds no message.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject(const Parts&... parts) {
  throw InvalidArgument(text(parts...));
}

/// Rethrows the exception being handled as the same Riffle error, with `context` in front.
/// Running out of memory becomes a `TransportError`.
[[noreturn]] void rethrow_with(const std::string& context, const std::string& appendix = {});

/// As in `output 1 ("ids")`.
std::string name_of(const char* role, std::size_t index, const ConstTensor& tensor);

/// As in `[2, 3]`.
std::string shape_of(const ConstTensor& tensor);
std::string shape_of(const std::array<Index, max_rank>& extents, int rank);

const char* name_of(Memory memory);
const char* name_of(Op op);

}  // namespace riffle::detail
