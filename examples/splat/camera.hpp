#pragma once

#include <string>
#include <vector>

#include "scene.hpp"

namespace splat {

/// A pinhole camera: x right, y down, z forward. Plain arrays, since kernels read it.
struct Camera {
  int width;
  int height;
  float fx;
  float fy;
  float position[3];
  float rotation[3][3];  ///< Camera to world.
};

/// The `index`-th entry of a 3D Gaussian Splatting cameras.json. Throws `std::runtime_error`.
Camera read_camera(const std::string& path, int index);

/// Looks at most of the points from a little above, ignoring outliers.
Camera frame(const std::vector<Vec3>& points);

}  // namespace splat
