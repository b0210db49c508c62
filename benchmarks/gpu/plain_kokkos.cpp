#include "benchmarks/gpu/plain_kokkos.hpp"

#include <riffle/detail/view.hpp>

namespace riffle::bench {

KokkosRuns begin_plain_kokkos() {
  Kokkos::initialize();
  return detail::runs_on_host<Kokkos::DefaultExecutionSpace> ? KokkosRuns::on_host
                                                             : KokkosRuns::on_device;
}

// Neighbouring threads take neighbouring words of the part.
void run_plain_kokkos(const PlainCopy& copy) {
  const PlainCopy c = copy;
  Kokkos::parallel_for(
      "plain copy", Kokkos::RangePolicy<Kokkos::IndexType<int>>(0, c.part_rows * c.part_columns),
      KOKKOS_LAMBDA(int i) {
        const int entry = c.part_is_left ? i % c.part_rows : i / c.part_columns;
        const int column = c.first_column + (c.part_is_left ? i / c.part_rows : i % c.part_columns);
        const int row =
            c.rows != nullptr ? c.rows[entry] : entry + (2 * entry < c.part_rows ? 0 : c.gap);
        std::uint32_t& word =
            c.whole[c.whole_is_left ? column * c.whole_rows + row : row * c.whole_columns + column];
        if (c.direction == PlainCopy::pack) {
          c.part[i] = word;
        } else {
          word = c.direction == PlainCopy::add ? word + c.part[i] : c.part[i];
        }
      });
}

void fence_plain_kokkos() { Kokkos::fence(); }
void end_plain_kokkos() { Kokkos::finalize(); }

}  // namespace riffle::bench
