#include "kernels/src/lists/positions.hpp"

#include "core/src/arguments.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "kernels/src/gpu/local_resources.hpp"

namespace riffle {

using namespace detail;

steps::Positions detail::positions_of(const ConstTensor& tensor, int axes) {
  const Tensors list{tensor};
  Arguments(&list, nullptr).require_whole();
  const Scalar numbers = tensor.numbers();
  if (numbers != Scalar::float32 && numbers != Scalar::float64) {
    reject("positions must be float or double, but ", name_of("tensor", 0, tensor), " is ",
           to_string(tensor.type()));
  }
  const Index element_bytes = tensor.type().size;
  const Index number_bytes = bytes_of(numbers);
  const bool has_columns = tensor.rank() == 2 && element_bytes == number_bytes;
  const bool fits = has_columns ? tensor.extent(1) == axes || tensor.extent(0) == 0
                                : tensor.rank() == 1 && element_bytes == axes * number_bytes;
  if (!fits) {
    reject("positions need their rows on axis 0 and ", axes, " coordinates in each, but ",
           name_of("tensor", 0, tensor), " has shape ", shape_of(tensor), " of ",
           to_string(tensor.type()));
  }
  return {static_cast<std::byte*>(const_cast<void*>(tensor.data())), tensor.extent(0),
          tensor.stride(0) * element_bytes, (has_columns ? tensor.stride(1) : 1) * number_bytes,
          numbers == Scalar::float32};
}

void detail::change_positions(
    const Stream& stream, const Tensor& tensor, int axes,
    const std::function<void(const ListEngine&, const steps::Positions&)>& body) {
  const steps::Positions positions = positions_of(tensor, axes);
  const Tensors list{tensor};
  const Arguments arguments(nullptr, &list);
  arguments.require_disjoint();
  admit_local_call(nullptr, &list);
  Pool host(Space::host);
  if (tensor.memory() == Memory::host) {
    fence_for_host(stream);
    return body({Memory::host, stream, host, nullptr, -1}, positions);
  }
  const LocalResources resources(arguments.device());
  body({Memory::device, stream, host, &*resources, -1}, positions);
}

void Domain::wrap(const Stream& stream, const Tensor& positions) const try {
  const ProfileRegion region("Domain::wrap");
  change_positions(stream, positions, grid().axes(),
                   [&](const ListEngine& engine, const steps::Positions& points) {
                     engine.run(points.rows, steps::WrapPositions{state_->geometry, points});
                   });
} catch (...) {
  rethrow_with("riffle::Domain::wrap");
}

void Domain::wrap(const Tensor& positions) const { wrap(Stream(), positions); }

}  // namespace riffle
