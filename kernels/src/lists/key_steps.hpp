#pragma once

#include "kernels/src/operators.hpp"

namespace riffle::detail::steps {

/// Turns floats into unsigned integers in the same order, or back. A NaN gets the key that wins the
/// reduction. 16-bit floats have the keys of `float`.
struct ConvertKeys {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    if (scalar == Scalar::float64) return convert<double, std::uint64_t>(i, at);
    if (scalar == Scalar::float32) return convert<float, std::uint32_t>(i, at);
    if (scalar == Scalar::half) return convert<Half, std::uint32_t>(i, at);
    convert<BFloat16, std::uint32_t>(i, at);
  }

  template <class T, class Key, class At>
  RIFFLE_DETAIL_ANYWHERE void convert(Index i, At at) const {
    using Real = Running<T>;
    constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
    const Key of_nan = op == Op::max ? ~Key{0} : Key{0};
    T& number = at(reinterpret_cast<T*>(numbers) + i);
    Key& key = at(reinterpret_cast<Key*>(keys) + i);
    if (encodes) {
      const auto value = static_cast<Real>(number);
      const auto bits = same_bits<Key>(value);
      key = is_nan(value) ? of_nan : (bits & sign) != 0 ? ~bits : bits | sign;
    } else {
      number = T(key == of_nan ? Real(quiet_nan<Real>)
                               : same_bits<Real>((key & sign) != 0 ? key ^ sign : ~key));
    }
  }

  std::byte* numbers;
  std::byte* keys;
  Scalar scalar;
  Op op;
  bool encodes;
};

}  // namespace riffle::detail::steps
