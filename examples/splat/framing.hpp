#pragma once

#include <optional>
#include <vector>

#include "camera.hpp"

namespace splat {

/// Looks at most of the points from a little above, ignoring outliers. Unless it is told which way
/// is up, it takes a thin, dense layer of points for the ground. Without one, y points down.
Camera frame(const std::vector<Point>& points, std::optional<Direction> up);

}  // namespace splat
