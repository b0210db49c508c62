// The portable loops, and the choice between instruction sets.
#include "kernels/src/host/lines.hpp"

#include <cstring>

#include "core/src/scalars.hpp"
#include "core/src/settings.hpp"
#include "kernels/src/host/line_loops.hpp"

namespace riffle::detail::host {
namespace {

template <class T>
void add_number(std::byte* to, const std::byte* from) {
  T sum;
  T term;
  std::memcpy(&sum, to, sizeof sum);
  std::memcpy(&term, from, sizeof term);
  sum = plus(sum, term);
  std::memcpy(to, &sum, sizeof sum);
}

template <class T>
void add_line(const Line& line) {
  with_ends(line, [width = line.width, count = line.count](auto to, auto from) {
    if (width == sizeof(T)) {  // A column of a LayoutLeft tensor.
      for (Index i = 0; i < count; ++i) add_number<T>(to[i], from[i]);
      return;
    }
    constexpr Index ahead = 16;
    for (Index i = 0; i < count; ++i) {
      if (i + ahead < count) prefetch(to, i + ahead);
      std::byte* const sums = to[i];
      const std::byte* const terms = from[i];
      for (Index at = 0; at < width; at += sizeof(T)) add_number<T>(sums + at, terms + at);
    }
  });
}

}  // namespace

const LineKernels& portable_kernels() {
  static constexpr LineKernels kernels{"portable", copy_line, copy_line, [] {}};
  return kernels;
}

#ifdef RIFFLE_HAS_AVX2
extern const LineKernels avx2_table;
const LineKernels* avx2_kernels() { return __builtin_cpu_supports("avx2") ? &avx2_table : nullptr; }
#else
const LineKernels* avx2_kernels() { return nullptr; }
#endif

const LineKernels& line_kernels() {
  static const LineKernels* const best =
      choice_setting("RIFFLE_SIMD", {"auto", "portable"}) == 1 ? nullptr : avx2_kernels();
  return best != nullptr ? *best : portable_kernels();
}

LineKernel add_kernel(Scalar scalar) {
  LineKernel kernel = nullptr;
  visit_real(scalar, [&](auto value) { kernel = add_line<decltype(value)>; });
  return kernel;
}

}  // namespace riffle::detail::host
