#include "kernels/src/host/reduce.hpp"

#include <array>

#include "kernels/src/host/quad.hpp"

namespace riffle::detail {
namespace {

/// Numbers that are combined together. They stay in registers from the first term to the last, and
/// are stored only after every term has been read, which is what lets the result be a term.
template <class T>
constexpr Index block = 64 / sizeof(T);

template <Op op, class T, Index Count>
void reduce_block(Span<const std::byte*> terms, std::byte* result, Index at) {
  using Wide = Running<T>;
  constexpr Op step = op == Op::avg ? Op::sum : op;
  std::array<Wide, Count> totals;
  const T* numbers = reinterpret_cast<const T*>(terms[0]) + at;
  for (Index i = 0; i < Count; ++i) totals[i] = static_cast<Wide>(numbers[i]);
  for (std::size_t term = 1; term < terms.size(); ++term) {
    numbers = reinterpret_cast<const T*>(terms[term]) + at;
    for (Index i = 0; i < Count; ++i) {
      totals[i] = combine<step>(totals[i], static_cast<Wide>(numbers[i]));
    }
  }
  for (Index i = 0; i < Count; ++i) {
    if constexpr (op == Op::avg) totals[i] /= static_cast<Wide>(terms.size());
    reinterpret_cast<T*>(result)[at + i] = static_cast<T>(totals[i]);
  }
}

template <Op op, class T>
void reduce(Span<const std::byte*> terms, std::byte* result, Index count) {
  Index at = 0;
  for (; at + block<T> <= count; at += block<T>) reduce_block<op, T, block<T>>(terms, result, at);
  for (; at < count; ++at) reduce_block<op, T, 1>(terms, result, at);
}

}  // namespace

ReduceKernel reduce_kernel(Scalar scalar, Op op) {
  ReduceKernel kernel = nullptr;
  visit_host_real(scalar, [&](auto value) {
    using T = decltype(value);
    if (op == Op::min) kernel = reduce<Op::min, T>;
    if (op == Op::max) kernel = reduce<Op::max, T>;
    if constexpr (std::is_integral_v<T>) {
      if (op == Op::sum) kernel = reduce<Op::sum, std::make_unsigned_t<T>>;
      if (op == Op::prod) kernel = reduce<Op::prod, std::make_unsigned_t<T>>;
    } else {
      if (op == Op::sum) kernel = reduce<Op::sum, T>;
      if (op == Op::prod) kernel = reduce<Op::prod, T>;
      if (op == Op::avg) kernel = reduce<Op::avg, T>;
    }
  });
  return kernel;
}

}  // namespace riffle::detail
