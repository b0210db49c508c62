// The portable loops, and the choice between instruction sets.
#include "kernels/src/host/lines.hpp"

#include <cstring>

#include "core/src/settings.hpp"
#include "kernels/src/host/block_loops.hpp"
#include "kernels/src/host/quad.hpp"
#include "kernels/src/host/sieve_loops.hpp"
#include "kernels/src/host/transpose_loops.hpp"
#include "kernels/src/host/wide_loops.hpp"
#include "kernels/src/operators.hpp"

namespace riffle::detail::host {
namespace {

/// For what `add_reals` does not cover.
template <Op op, class T>
void combine_line(const Line& line) {
  with_ends(line, [width = line.width, count = line.count](auto to, auto from) {
    for_each_item(to, from, count, [width](std::byte* sums, const std::byte* terms) {
      for (Index at = 0; at < width; at += sizeof(T)) {
        T sum;
        T term;
        std::memcpy(&sum, sums + at, sizeof sum);
        std::memcpy(&term, terms + at, sizeof term);
        sum = T(combine<op>(static_cast<Running<T>>(sum), static_cast<Running<T>>(term)));
        std::memcpy(sums + at, &sum, sizeof sum);
      }
    });
  });
}

}  // namespace

const LineKernels& portable_kernels() {
  static constexpr LineKernels kernels{
      "portable",       copy_line,         copy_line_by_loops, copy_line,         [] {},
      add_reals<float>, add_reals<double>, transpose<Cached>,  transpose<Cached>, copy_block,
      add_block<float>, add_block<double>, sieve<float>,       sieve<double>};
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

LineKernel LineKernels::combining(Op op, Scalar scalar) const {
  if (op == Op::sum && scalar == Scalar::float32) return add_floats;
  if (op == Op::sum && scalar == Scalar::float64) return add_doubles;
  LineKernel kernel = nullptr;
  visit_host_real(scalar, [&](auto value) {
    using T = decltype(value);
    kernel = op == Op::min   ? combine_line<Op::min, T>
             : op == Op::max ? combine_line<Op::max, T>
                             : combine_line<Op::sum, T>;
  });
  return kernel;
}

}  // namespace riffle::detail::host
