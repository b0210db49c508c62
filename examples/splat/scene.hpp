#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace splat {

using Vec3 = std::array<float, 3>;
/// A place in the world. Map coordinates have more digits than a `float` holds.
using Point = std::array<double, 3>;

/// Along an axis of the world, or against it.
struct Direction {
  int axis;
  int sign;
};

struct Gaussian {
  Point mean;                     ///< NaN for one that is skipped.
  Vec3 scale;                     ///< Standard deviations along its own axes.
  std::array<float, 4> rotation;  ///< A quaternion, w first.
  Vec3 color;                     ///< 1 is white. A trained scene may have brighter ones.
  float opacity;
};

/// Part `part` of `parts` of a scene: the same bits whichever way it is cut.
struct Share {
  std::int64_t total = 0;
  std::int64_t first = 0;
  std::vector<Gaussian> gaussians;
  /// How many of them have a value that is not finite, and are not drawn.
  std::int64_t skipped = 0;
  /// A point cloud has no sizes; its points are drawn a few pixels wide.
  bool is_point_cloud = false;
  /// Which way is up, if the file says so.
  std::optional<Direction> up;
  /// Its greatest colour value, if the file's colours are real numbers of unknown scale. Else 0.
  float brightest = 0;

  Share(std::int64_t count, int part, int parts);
  /// Gives such colours one scale, from the greatest `brightest` of all the shares.
  void scale_colors(float brightest_of_all);
};

/// A trefoil knot over a chequered floor.
Share generate_scene(int part, int parts);

/// Reads a coloured point cloud or a trained 3D Gaussian Splatting scene. Throws
/// `std::runtime_error`, naming the file and the cause.
Share read_ply(const std::string& path, int part, int parts);

}  // namespace splat
