#pragma once

#include <optional>
#include <vector>

#include "camera.hpp"

namespace splat {

/// Looks at the subject from a little above, with all of it in the frame. Unless it is told which
/// way is up, it takes a thin, dense layer of points for the ground. Without one, y points down.
Camera frame(const std::vector<Point>& points, std::optional<Direction> up);

}  // namespace splat
