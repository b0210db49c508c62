#pragma once

#include <array>
#include <cfloat>
#include <cstring>

#include "kernels/src/operators.hpp"

namespace riffle::detail {

/// A `Scalar::float128`. Unlike the compiler's own type, it may lie at any address.
class Quad {
 public:
#if LDBL_MANT_DIG == 113
  using Number = long double;
#else
  using Number = __float128;
#endif

  Quad() = default;
  explicit Quad(Number number) { std::memcpy(bytes_.data(), &number, sizeof number); }
  Number value() const { return same_bits<Number>(bytes_); }
  void operator/=(Quad divisor) { *this = Quad(value() / divisor.value()); }

 private:
  std::array<std::byte, sizeof(Number)> bytes_;
};

template <Op op>
Quad combine(Quad a, Quad b) {
  const Quad::Number x = a.value();
  const Quad::Number y = b.value();
  if (op == Op::sum || op == Op::prod) return Quad(op == Op::sum ? x + y : x * y);
  if (is_nan(x) || is_nan(y)) return Quad(quiet_nan<double>);
  const bool a_is_less = x == y ? same_bits<std::int64_t>(static_cast<double>(x)) < 0 : x < y;
  return a_is_less == (op == Op::min) ? a : b;
}

/// `visit_real`, with the type that only the host can combine.
template <class Visitor>
void visit_host_real(Scalar scalar, const Visitor& visitor) {
  if (scalar == Scalar::float128) return visitor(Quad{});
  visit_real(scalar, visitor);
}

}  // namespace riffle::detail
