#include "unit_tests/support/dense.hpp"

#include <functional>
#include <numeric>

#include "core/src/scalars.hpp"

namespace riffle::test {

Index product(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>());
}

Shape iota(Index size, Index first) {
  Shape values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Shape with_extent(Shape shape, int dim, Index extent) {
  shape[dim] = extent;
  return shape;
}

Dense Dense::noise(ElementType type, const Shape& shape, std::uint64_t seed) {
  Dense dense{type, shape, std::vector<unsigned char>(product(shape) * type.size)};
  seed = (seed + 1) * 0xd1342543de82ef95U;
  for (unsigned char& byte : dense.bytes) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    byte = static_cast<unsigned char>(seed >> 56);
  }
  return dense;
}

void Dense::assign(int dim, const Shape& to_index, const Dense& from, const Shape& from_index) {
  const Index outer = product({shape.begin(), shape.begin() + dim});
  const Index inner = product({shape.begin() + dim + 1, shape.end()}) * type.size;
  for (Index o = 0; o < outer && inner > 0; ++o) {
    for (std::size_t k = 0; k < to_index.size(); ++k) {
      if (to_index[k] < 0 || from_index[k] < 0) continue;
      std::memcpy(&bytes[(o * shape[dim] + to_index[k]) * inner],
                  &from.bytes[(o * from.shape[dim] + from_index[k]) * inner], inner);
    }
  }
}

Index Dense::numbers() const {
  return static_cast<Index>(bytes.size() / detail::real_part(type).size);
}

double Dense::number(Index i) const {
  double result = 0;
  detail::visit_real(detail::real_part(type).scalar, [&](auto value) {
    std::memcpy(&value, &bytes[i * sizeof value], sizeof value);
    if constexpr (std::is_class_v<decltype(value)>) {
      result = static_cast<float>(value);
    } else {
      result = static_cast<double>(value);
    }
  });
  return result;
}

void Dense::set_number(Index i, double value) {
  detail::visit_real(detail::real_part(type).scalar, [&](auto stored) {
    using T = decltype(stored);
    if constexpr (std::is_class_v<T>) {
      stored = T(static_cast<float>(value));
    } else if constexpr (std::is_integral_v<T>) {
      stored = static_cast<T>(static_cast<Index>(value));
    } else {
      stored = static_cast<T>(value);
    }
    std::memcpy(&bytes[i * sizeof stored], &stored, sizeof stored);
  });
}

}  // namespace riffle::test
