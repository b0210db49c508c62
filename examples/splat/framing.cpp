#include "framing.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace splat {
namespace {

/// Each axis's coordinates, in ascending order.
using Columns = std::array<std::vector<double>, 3>;

/// As in the pictures that a scene is made from.
constexpr Direction usual_up{1, -1};

// The ground is a quarter of the points, in a layer that is a few times thinner than along any
// other axis. More of the rest lie above it than below.
Direction find_up(const Columns& columns) {
  const std::size_t count = columns[0].size();
  const std::size_t layer = count / 4;
  std::array<double, 3> thickness{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  std::array<std::size_t, 3> first{};
  for (int axis = 0; axis < 3; ++axis) {
    for (std::size_t i = 0; i + layer < count; ++i) {
      const double here = columns[axis][i + layer] - columns[axis][i];
      if (here < thickness[axis]) std::tie(thickness[axis], first[axis]) = std::pair(here, i);
    }
  }
  const auto axis =
      static_cast<int>(std::min_element(thickness.begin(), thickness.end()) - thickness.begin());
  if (2 * thickness[axis] >= std::min(thickness[(axis + 1) % 3], thickness[(axis + 2) % 3])) {
    return usual_up;
  }
  const std::vector<double>& heights = columns[axis];
  const double ground = heights[first[axis] + layer / 2];
  const double above = heights[count - 1 - count / 20] - ground;
  const double below = ground - heights[count / 20];
  // A sheet with nothing on it has no upper side.
  return above == below ? usual_up : Direction{axis, above > below ? 1 : -1};
}

}  // namespace

Camera frame(const std::vector<Point>& points, std::optional<Direction> given_up) {
  Columns columns;
  for (const Point& point : points) {
    for (int axis = 0; axis < 3 && !std::isnan(point[0]); ++axis)
      columns[axis].push_back(point[axis]);
  }
  Point centre{};
  double radius = 0;
  for (int axis = 0; axis < 3 && !columns[0].empty(); ++axis) {
    std::vector<double>& values = columns[axis];
    std::sort(values.begin(), values.end());
    const double low = values[(values.size() - 1) / 20];
    const double high = values[(values.size() - 1) * 19 / 20];
    centre[axis] = (low + high) / 2;
    radius = std::hypot(radius, (high - low) / 2);
  }
  const double distance = radius > 0 ? 2.1 * radius : 1;

  const Direction up = given_up ? *given_up : find_up(columns);
  const int ahead = (up.axis + 1) % 3;
  constexpr float sine = 0.28F;
  constexpr float cosine = 0.96F;
  const auto down = static_cast<float>(-up.sign);
  Camera camera{800, 600, 750, 750, 400, 300, static_cast<float>(distance / 100), {}, {}};
  camera.rotation[(up.axis + 2) % 3][0] = down;
  camera.rotation[up.axis][1] = cosine * down;
  camera.rotation[up.axis][2] = sine * down;
  camera.rotation[ahead][1] = -sine;
  camera.rotation[ahead][2] = cosine;
  for (int axis = 0; axis < 3; ++axis) {
    camera.position[axis] = centre[axis] - distance * camera.rotation[axis][2];
  }
  return camera;
}

}  // namespace splat
