#include "kernels/src/lists/particles.hpp"

#include "core/src/arguments.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "kernels/src/gpu/local_resources.hpp"
#include "kernels/src/host/particles.hpp"

namespace riffle {

using namespace detail;

namespace {

Bounds needs_no_wrapping(const Geometry& geometry) {
  Bounds bounds{};
  for (int axis = 0; axis < geometry.axes; ++axis) {
    const Ruler& ruler = geometry.rulers[axis];
    bounds.low[axis] = ruler.is_periodic ? ruler.low : -HUGE_VAL;
    bounds.high[axis] = ruler.is_periodic ? ruler.high : HUGE_VAL;
  }
  return bounds;
}

}  // namespace

Positions detail::positions_of(const ConstTensor& given, int axes) {
  const ConstTensor tensor = shaped_as_rows(given);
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
    // Fortran has the rows last, and its binding has turned them.
    const bool is_turned = first_index == 1;
    std::array<Index, max_rank> shape = tensor.fields().extents;
    if (is_turned) std::reverse(shape.begin(), shape.begin() + tensor.rank());
    reject("positions need their rows ", is_turned ? "last" : "on axis 0", " and ", axes,
           " coordinates in each, but ", name_of("tensor", 0, tensor), " has shape ",
           shape_of(shape, tensor.rank()), " of ", to_string(tensor.type()));
  }
  return {static_cast<std::byte*>(const_cast<void*>(tensor.data())),
          tensor.extent(0),
          spacing_of(given, element_bytes),
          (has_columns ? tensor.stride(1) : 1) * number_bytes,
          axes,
          numbers == Scalar::float32};
}

void detail::change_positions(
    const Stream& stream, const Tensor& tensor, int axes,
    const std::function<void(const ListEngine&, const Positions&)>& body) {
  const Positions positions = positions_of(tensor, axes);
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
  const Geometry& geometry = state_->geometry;
  change_positions(stream, positions, geometry.axes,
                   [&](const ListEngine& lists, const Positions& points) {
                     const steps::WrapPositions step{geometry, points};
                     if (lists.memory() == Memory::device) return lists.launch(points.rows, step);
                     host::for_each_outlier(stream, points, needs_no_wrapping(geometry),
                                            [&](Index row) { step(row, DirectAccess()); });
                   });
} catch (...) {
  rethrow_from("riffle::Domain::wrap");
}

void Domain::wrap(const Tensor& positions) const { wrap(Stream(), positions); }

}  // namespace riffle
