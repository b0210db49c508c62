#include "comm/src/transport/mpi/reduction.hpp"

#include "comm/src/transport/mpi/mpi_transport.hpp"
#include "kernels/src/host/reduce.hpp"

namespace riffle::detail {
namespace {

template <Op op, class T>
void reducer(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  const T* const a = static_cast<const T*>(in);
  T* const b = static_cast<T*>(in_out);
  for (int i = 0, n = *count; i < n; ++i) b[i] = combine<op>(a[i], b[i]);
}

MPI_Datatype datatype_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::int8: return MPI_INT8_T;
    case Scalar::int16: return MPI_INT16_T;
    case Scalar::int32: return MPI_INT32_T;
    case Scalar::int64: return MPI_INT64_T;
    case Scalar::uint8: return MPI_UINT8_T;
    case Scalar::uint16: return MPI_UINT16_T;
    case Scalar::uint32: return MPI_UINT32_T;
    case Scalar::uint64: return MPI_UINT64_T;
    case Scalar::float64: return MPI_DOUBLE;
    default: return MPI_FLOAT;
  }
}

}  // namespace

// MPI's own operators are used where they can be trusted. Their `min` and `max` of a NaN depend on
// the rank, and released versions saturate narrow sums or compare unsigned numbers as signed.
MpiReduction MpiTransport::reduction(Scalar scalar, Op op) {
  if (is_short_float(scalar)) scalar = Scalar::float32;
  const bool compares = op == Op::min || op == Op::max;
  MPI_User_function* function = nullptr;
  visit_real(scalar, [&](auto value) {
    using T = decltype(value);
    if constexpr (std::is_floating_point_v<T> || std::is_unsigned_v<T>) {
      if (compares) function = op == Op::min ? reducer<Op::min, T> : reducer<Op::max, T>;
    }
    if constexpr (std::is_integral_v<T> && sizeof(T) < 4) {
      if (!compares) function = op == Op::prod ? reducer<Op::prod, T> : reducer<Op::sum, T>;
    }
  });
  if (function == nullptr) {
    return {datatype_of(scalar), op == Op::min    ? MPI_MIN
                                 : op == Op::max  ? MPI_MAX
                                 : op == Op::prod ? MPI_PROD
                                                  : MPI_SUM};
  }
  Operator& own = reducers_[function];
  if (!own) own = make_operator(function);
  return {datatype_of(scalar), own.get()};
}

void widen(Scalar short_float, const std::byte* from, std::byte* floats, Index count) {
  const auto convert = [&](const auto* in) {
    for (Index i = 0; i < count; ++i)
      reinterpret_cast<float*>(floats)[i] = static_cast<float>(in[i]);
  };
  if (short_float == Scalar::half) return convert(reinterpret_cast<const Half*>(from));
  convert(reinterpret_cast<const BFloat16*>(from));
}

void narrow(Scalar short_float, const std::byte* floats, std::byte* to, Index count) {
  const auto convert = [&](auto* out) {
    using T = std::remove_pointer_t<decltype(out)>;
    for (Index i = 0; i < count; ++i) out[i] = T(reinterpret_cast<const float*>(floats)[i]);
  };
  if (short_float == Scalar::half) return convert(reinterpret_cast<Half*>(to));
  convert(reinterpret_cast<BFloat16*>(to));
}

void divide(Scalar scalar, std::byte* values, Index count, int divisor) {
  const auto scale = [&](auto* numbers) {
    const auto by = static_cast<std::remove_pointer_t<decltype(numbers)>>(divisor);
    for (Index i = 0; i < count; ++i) numbers[i] /= by;
  };
  if (scalar == Scalar::float64) return scale(reinterpret_cast<double*>(values));
  scale(reinterpret_cast<float*>(values));
}

}  // namespace riffle::detail
