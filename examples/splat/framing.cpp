#include "framing.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "iterator"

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

/// The box round some points.
struct Bounds {
  double length(int axis) const { return high[axis] - low[axis]; }
  bool holds(const Point& point, double margin) const {
    bool is_inside = true;
    for (int axis = 0; axis < 3; ++axis) {
      is_inside &= point[axis] >= low[axis] - margin && point[axis] <= high[axis] + margin;
    }
    return is_inside;
  }

  Point low{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Point high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
};

/// An object that has been cut out ends near its core, where most points are, and is all of the
/// subject. Of a scene that goes on into the distance, only the core is.
std::vector<Point> find_subject(const std::vector<Point>& points, const Columns& columns) {
  const std::size_t count = columns[0].size();
  Bounds core;
  for (int axis = 0; axis < 3 && count > 0; ++axis) {
    core.low[axis] = columns[axis][count / 20];
    core.high[axis] = columns[axis][count - 1 - count / 20];
  }
  const auto within = [&](double margin) {
    std::vector<Point> inside;
    std::copy_if(points.begin(), points.end(), std::back_inserter(inside),
                 [&](const Point& point) { return core.holds(point, margin); });
    return inside;
  };
  const std::vector<Point> object =
      within(std::max({core.length(0), core.length(1), core.length(2)}) / 2);
  return 200 * (count - object.size()) <= count ? object : within(0);
}

/// How far the camera must stand back from `centre` to see all the points, with a border.
double distance_to_see(const std::vector<Point>& points, const Point& centre,
                       const Camera& camera) {
  constexpr double border = 1.08;
  double distance = 0;
  for (const Point& point : points) {
    Point seen{};
    for (int axis = 0; axis < 3; ++axis) {
      for (int j = 0; j < 3; ++j) {
        seen[j] += double{camera.rotation[axis][j]} * (point[axis] - centre[axis]);
      }
    }
    const double depth = border * std::max(std::abs(seen[0]) * double{camera.fx / camera.cx},
                                           std::abs(seen[1]) * double{camera.fy / camera.cy});
    distance = std::max(distance, depth - border * seen[2]);
  }
  return distance > 0 ? distance : 1;
}

}  // namespace

Camera frame(const std::vector<Point>& points, std::optional<Direction> given_up) {
  Columns columns;
  for (const Point& point : points) {
    for (int axis = 0; axis < 3 && !std::isnan(point[0]); ++axis)
      columns[axis].push_back(point[axis]);
  }
  for (std::vector<double>& values : columns) std::sort(values.begin(), values.end());
  const std::vector<Point> subject = find_subject(points, columns);
  Bounds bounds;
  Point centre{};
  for (const Point& point : subject) {
    for (int axis = 0; axis < 3; ++axis) {
      bounds.low[axis] = std::min(bounds.low[axis], point[axis]);
      bounds.high[axis] = std::max(bounds.high[axis], point[axis]);
      centre[axis] = (bounds.low[axis] + bounds.high[axis]) / 2;
    }
  }

  // A flat subject is not seen edge on.
  const Direction up = given_up ? *given_up : find_up(columns);
  int ahead = (up.axis + 1) % 3;
  int right = (up.axis + 2) % 3;
  const bool is_turned = bounds.length(ahead) > 1.5 * bounds.length(right);
  if (is_turned) std::swap(ahead, right);
  constexpr float sine = 0.28F;
  constexpr float cosine = 0.96F;
  const auto down = static_cast<float>(-up.sign);
  Camera camera{800, 600, 750, 750, 400, 300, 0, {}, {}};
  camera.rotation[right][0] = is_turned ? -down : down;
  camera.rotation[up.axis][1] = cosine * down;
  camera.rotation[up.axis][2] = sine * down;
  camera.rotation[ahead][1] = -sine;
  camera.rotation[ahead][2] = cosine;
  const double distance = distance_to_see(subject, centre, camera);
  camera.near = static_cast<float>(distance / 100);
  for (int axis = 0; axis < 3; ++axis) {
    camera.position[axis] = centre[axis] - distance * double{camera.rotation[axis][2]};
  }
  return camera;
}

}  // namespace splat
