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

template <Op op, class T>
void combine_numbers(std::byte* totals, const std::byte* terms, Index width) {
  for (Index at = 0; at < width; at += sizeof(T)) {
    T total;
    T term;
    std::memcpy(&total, totals + at, sizeof total);
    std::memcpy(&term, terms + at, sizeof term);
    total = T(combine<op>(static_cast<Running<T>>(total), static_cast<Running<T>>(term)));
    std::memcpy(totals + at, &total, sizeof total);
  }
}

/// For what `add_reals` does not cover. Loops for each kind of end, type and operator would make up
/// a fifth of the library.
template <Op op, class T>
void combine_line(const Line& given) {
  const Line line = given;
  const auto item = [](const Items& items, Index i) {
    return is_listed(items) ? AnyListed{items}[i] : items.base + i * items.stride;
  };
  const auto combine_items = [&](Index width) {
    for (Index i = 0; i < line.count; ++i)
      combine_numbers<op, T>(item(line.to, i), item(line.from, i), width);
  };
  line.width == sizeof(T) ? combine_items(sizeof(T)) : combine_items(line.width);
}

}  // namespace

const LineKernels& portable_kernels() {
  static constexpr LineKernels kernels{
      "portable",       copy_line,         copy_line_by_loops, copy_line,         [] {},
      add_reals<float>, add_reals<double>, transpose<Cached>,  transpose<Cached>, copy_block,
      add_block<float>, add_block<double>, sieve<float>,       sieve<double>,     shift<float>,
      shift<double>};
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
