#include "kernels/src/host/merge.hpp"

#include <riffle/half.hpp>

namespace riffle::detail::host {
namespace {

template <class T>
void add_as_floats(const HostEngine& engine, const Merge& merge) {
  constexpr Index batch = 1024;
  constexpr Index size = sizeof(T);
  std::array<T, batch> numbers;
  std::array<float, batch> sums;
  const Place buffer = Place::at(reinterpret_cast<std::byte*>(numbers.data()));
  for (Index offset = 0; offset < merge.to.bytes; offset += batch * size) {
    const Index count = std::min(batch, (merge.to.bytes - offset) / size);
    engine.copy({Place::in(merge.to, offset), buffer, count * size});
    for (Index i = 0; i < count; ++i) sums[i] = static_cast<float>(numbers[i]);
    for (const Region& term : merge.terms) {
      engine.copy({Place::in(term, offset), buffer, count * size});
      for (Index i = 0; i < count; ++i) sums[i] += static_cast<float>(numbers[i]);
    }
    for (Index i = 0; i < count; ++i) numbers[i] = T(sums[i]);
    engine.copy({buffer, Place::in(merge.to, offset), count * size});
  }
}

}  // namespace

void merge(const HostEngine& engine, const Merge& job) {
  const bool adds = job.combine == Combine::add;
  if (adds && job.to.type.scalar == Scalar::half) return add_as_floats<Half>(engine, job);
  if (adds && job.to.type.scalar == Scalar::bfloat16) return add_as_floats<BFloat16>(engine, job);
  for (const Region& term : job.terms) {
    engine.copy({Place::in(term), Place::in(job.to), term.bytes, adds ? Write::add : Write::store});
  }
}

}  // namespace riffle::detail::host
