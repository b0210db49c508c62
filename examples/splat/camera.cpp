#include "camera.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace splat {
namespace {

using nlohmann::json;

const json& field(const json& camera, const char* name) {
  if (!camera.contains(name))
    throw std::runtime_error(std::string("the camera has no \"") + name + '"');
  return camera[name];
}

float number(const json& value, const std::string& name, double low = -1e30, double high = 1e30) {
  if (!value.is_number() || !(value.get<double>() >= low && value.get<double>() <= high)) {
    throw std::runtime_error('"' + name + "\" must be a number from " + json(low).dump() + " to " +
                             json(high).dump() + ", not " + value.dump().substr(0, 40));
  }
  return value.get<float>();
}

json triple(const json& value, const std::string& name) {
  if (!value.is_array() || value.size() != 3) {
    throw std::runtime_error('"' + name + "\" must be a list of 3, not " +
                             value.dump().substr(0, 40));
  }
  return value;
}

float quantile(std::vector<float> values, double share) {
  const auto at =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

}  // namespace

Camera read_camera(const std::string& path, int index) try {
  std::ifstream in(path);
  if (!in) throw std::runtime_error(std::string("cannot be opened: ") + std::strerror(errno));
  const json all = json::parse(in);
  if (!all.is_array()) throw std::runtime_error("it must hold a list of cameras");
  if (index < 0 || static_cast<std::size_t>(index) >= all.size()) {
    throw std::runtime_error("there is no camera " + std::to_string(index) + " among its " +
                             std::to_string(all.size()));
  }
  const json& entry = all[index];
  Camera camera{};
  camera.width = static_cast<int>(number(field(entry, "width"), "width", 1, 16384));
  camera.height = static_cast<int>(number(field(entry, "height"), "height", 1, 16384));
  camera.fx = number(field(entry, "fx"), "fx", 1e-3, 1e9);
  camera.fy = number(field(entry, "fy"), "fy", 1e-3, 1e9);
  for (int i = 0; i < 3; ++i) {
    camera.position[i] = number(triple(field(entry, "position"), "position")[i], "position");
    const json row = triple(triple(field(entry, "rotation"), "rotation")[i], "rotation");
    for (int j = 0; j < 3; ++j) camera.rotation[i][j] = number(row[j], "rotation", -1.01, 1.01);
  }
  return camera;
} catch (const std::exception& error) {
  throw std::runtime_error(path + ": " + error.what());
}

Camera frame(const std::vector<Vec3>& points) {
  std::array<std::vector<float>, 3> axes;
  for (const Vec3& point : points) {
    if (!std::isfinite(point[0] + point[1] + point[2])) continue;
    for (int i = 0; i < 3; ++i) axes[i].push_back(point[i]);
  }
  Vec3 centre{};
  float radius = 0;
  for (int i = 0; i < 3 && !axes[0].empty(); ++i) {
    const float low = quantile(axes[i], 0.05);
    const float high = quantile(axes[i], 0.95);
    centre[i] = (low + high) / 2;
    radius = std::hypot(radius, (high - low) / 2);
  }
  const float distance = radius > 0 ? 2.1F * radius : 1;
  const float sine = 0.28F;
  const float cosine = 0.96F;
  return {800,
          600,
          750,
          750,
          {centre[0], centre[1] - sine * distance, centre[2] - cosine * distance},
          {{1, 0, 0}, {0, cosine, sine}, {0, -sine, cosine}}};
}

}  // namespace splat
