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
  float cx;  ///< The principal point, in pixels from the picture's corner.
  float cy;
  float near;  ///< What is no further ahead than this is not drawn.
  double position[3];
  float rotation[3][3];  ///< Camera to world.
};

/// The `index`-th entry of a 3D Gaussian Splatting cameras.json, or frame of nerfstudio's
/// transforms.json. Throws `std::runtime_error`.
Camera read_camera(const std::string& path, int index);

}  // namespace splat
