#include "camera.hpp"

#include <cerrno>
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

double precise(const json& value, const std::string& name, double low, double high) {
  if (value.is_string()) {
    throw std::runtime_error('"' + name + "\" is the string " + value.dump().substr(0, 40) +
                             ", and must be a number, without quotes");
  }
  if (!value.is_number() || !(value.get<double>() >= low && value.get<double>() <= high)) {
    throw std::runtime_error('"' + name + "\" must be a number from " + json(low).dump() + " to " +
                             json(high).dump() + ", not " + value.dump().substr(0, 40));
  }
  return value.get<double>();
}

float number(const json& value, const std::string& name, double low, double high) {
  return static_cast<float>(precise(value, name, low, high));
}

json triple(const json& value, const std::string& name) {
  if (!value.is_array() || value.size() != 3) {
    throw std::runtime_error('"' + name + "\" must be a list of 3, not " +
                             value.dump().substr(0, 40));
  }
  return value;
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
  camera.cx = number(entry.value("cx", json(camera.width / 2.0)), "cx", -1e9, 1e9);
  camera.cy = number(entry.value("cy", json(camera.height / 2.0)), "cy", -1e9, 1e9);
  camera.near = 0.2F;  // As in training, which leaves whatever it likes nearer than that.
  for (int i = 0; i < 3; ++i) {
    camera.position[i] =
        precise(triple(field(entry, "position"), "position")[i], "position", -1e30, 1e30);
    const json row = triple(triple(field(entry, "rotation"), "rotation")[i], "rotation");
    for (int j = 0; j < 3; ++j) camera.rotation[i][j] = number(row[j], "rotation", -1.01, 1.01);
  }
  return camera;
} catch (const std::exception& error) {
  throw std::runtime_error(path + ": " + error.what());
}

}  // namespace splat
