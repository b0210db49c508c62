#include "kernels/src/lists/particles.hpp"

#include <atomic>

#include "core/src/arguments.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "kernels/src/gpu/local_resources.hpp"
#include "kernels/src/host/particles.hpp"

namespace riffle {

using namespace detail;

namespace {

/// More are taken for an array that has its rows on the wrong axis.
constexpr Index most_coordinates = 16;

/// In a tilted cell, no point is sure to be.
Bounds needs_no_wrapping(const Geometry& geometry) {
  Bounds bounds{};
  for (int axis = 0; axis < geometry.axes && !geometry.is_tilted; ++axis) {
    const Ruler& ruler = geometry.rulers[axis];
    bounds.low[axis] = ruler.is_periodic ? ruler.low : -HUGE_VAL;
    bounds.high[axis] = ruler.is_periodic ? ruler.high : HUGE_VAL;
  }
  return bounds;
}

/// What a tensor of coordinates holds: numbers of 4 or of 8 bytes.
struct CoordinateKind {
  const char* name;
  Scalar narrow;
  Scalar wide;
  const char* types;
};

Positions coordinates_of(const ConstTensor& given, int axes, const CoordinateKind& kind) {
  const ConstTensor tensor = shaped_as_rows(given);
  const Tensors list{tensor};
  Arguments(&list, nullptr).require_whole();
  const Scalar numbers = tensor.numbers();
  if (numbers != kind.narrow && numbers != kind.wide) {
    reject(kind.name, " must be ", kind.types, ", but ", name_of("tensor", 0, tensor), " is ",
           to_string(tensor.type()));
  }
  const Index element_bytes = tensor.type().size;
  const Index number_bytes = bytes_of(numbers);
  const bool has_columns = tensor.rank() == 2 && element_bytes == number_bytes;
  const Index count = has_columns          ? tensor.extent(1)
                      : tensor.rank() == 1 ? element_bytes / number_bytes
                                           : 0;
  if ((count < axes || count > most_coordinates) && !(has_columns && tensor.extent(0) == 0)) {
    // Fortran has the rows last, and its binding has turned them.
    const bool is_turned = first_index == 1;
    std::array<Index, max_rank> shape = tensor.fields().extents;
    if (is_turned) std::reverse(shape.begin(), shape.begin() + tensor.rank());
    reject(kind.name, " need their rows ", is_turned ? "last" : "on axis 0", " and ", axes, " to ",
           most_coordinates, " coordinates in each, but ", name_of("tensor", 0, tensor),
           " has shape ", shape_of(shape, tensor.rank()), " of ", to_string(tensor.type()));
  }
  return {static_cast<std::byte*>(const_cast<void*>(tensor.data())),
          tensor.extent(0),
          spacing_of(given, element_bytes),
          (has_columns ? tensor.stride(1) : 1) * number_bytes,
          axes,
          numbers == kind.narrow};
}

/// Returns a particle whose images would overflow.
std::optional<Index> wrap_on_host(const Stream& stream, const steps::WrapPositions& wrapping) {
  const Geometry& geometry = wrapping.geometry;
  if (!geometry.is_tilted && wrapping.images.data == nullptr) {
    host::for_each_outlier(stream, wrapping.positions, wrapping.settled,
                           [&](Index row) { wrapping.wrap_upright(row, DirectAccess()); });
    return std::nullopt;
  }
  std::atomic<Index> overflowing{-1};
  host::for_each_outlier(stream, wrapping.positions, wrapping.settled, [&](Index row) {
    if (!wrapping.wrap(row, DirectAccess())) overflowing.store(row, std::memory_order_relaxed);
  });
  return overflowing < 0 ? std::nullopt : std::optional<Index>(overflowing);
}

/// `tensors` are the positions, and perhaps their images.
void wrap_positions(const Stream& stream, const Geometry& geometry, const Tensors& tensors) try {
  const ProfileRegion region("Domain::wrap");
  steps::WrapPositions step{
      geometry, needs_no_wrapping(geometry), positions_of(tensors[0], geometry.axes), {}, {}};
  if (tensors.size() > 1) {
    step.images = coordinates_of(
        tensors[1], geometry.axes,
        {"images", Scalar::int32, Scalar::int64, "signed integers of 32 or 64 bits"});
    if (step.images.rows != step.positions.rows)
      reject("there are ", step.positions.rows, " positions, but images for ", step.images.rows);
  }
  change_positions(stream, tensors, [&](const ListEngine& lists) {
    const auto launch = [&](steps::Finding found) {
      step.found = found;
      lists.launch(step.positions.rows, step);
    };
    if (lists.memory() == Memory::device && tensors.size() == 1) return launch({});
    if (const auto row =
            lists.memory() == Memory::device ? lists.find(launch) : wrap_on_host(stream, step)) {
      reject("row ", counted(*row),
             " is more periods away than its images can count. It is as it was, and the others "
             "have been wrapped");
    }
  });
} catch (...) {
  rethrow_from("riffle::Domain::wrap");
}

}  // namespace

Positions detail::positions_of(const ConstTensor& tensor, int axes) {
  return coordinates_of(tensor, axes,
                        {"positions", Scalar::float32, Scalar::float64, "float or double"});
}

void detail::change_positions(const Stream& stream, const Tensors& tensors,
                              const std::function<void(const ListEngine&)>& body) {
  const Arguments arguments(nullptr, &tensors);
  arguments.require_disjoint();
  admit_local_call(nullptr, &tensors);
  Pool host(Space::host);
  if (arguments.memory() == Memory::host) {
    fence_for_host(stream);
    return body({Memory::host, stream, host, nullptr, -1});
  }
  const LocalResources resources(arguments.device());
  body({Memory::device, stream, host, &*resources, -1});
}

void Domain::wrap(const Tensor& positions) const { wrap(Stream(), positions); }

void Domain::wrap(const Tensor& positions, const Tensor& images) const {
  wrap(Stream(), positions, images);
}

void Domain::wrap(const Stream& stream, const Tensor& positions) const {
  wrap_positions(stream, state_->geometry, {positions});
}

void Domain::wrap(const Stream& stream, const Tensor& positions, const Tensor& images) const {
  wrap_positions(stream, state_->geometry, {positions, images});
}

}  // namespace riffle
