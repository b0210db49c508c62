#include "camera.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "cmath"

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

json list_of(std::size_t count, const json& value, const std::string& name) {
  if (!value.is_array() || value.size() != count) {
    throw std::runtime_error('"' + name + "\" must be a list of " + std::to_string(count) +
                             ", not " + value.dump().substr(0, 40));
  }
  return value;
}

const json& entry_of(const json& cameras, int index) {
  if (!cameras.is_array()) {
    throw std::runtime_error("it must hold a camera, a list of them, or one named \"frames\"");
  }
  if (index < 0 || static_cast<std::size_t>(index) >= cameras.size()) {
    throw std::runtime_error("there is no camera " + std::to_string(index) + " among its " +
                             std::to_string(cameras.size()));
  }
  return cameras[index];
}

/// A camera without its pose. The two formats have their own names for four of the numbers.
Camera intrinsics(const json& entry, const char* width, const char* height, const char* fx,
                  const char* fy) {
  Camera camera{};
  camera.width = static_cast<int>(number(field(entry, width), width, 1, 16384));
  camera.height = static_cast<int>(number(field(entry, height), height, 1, 16384));
  camera.fx = number(field(entry, fx), fx, 1e-3, 1e9);
  camera.fy = number(field(entry, fy), fy, 1e-3, 1e9);
  camera.cx = number(entry.value("cx", json(camera.width / 2.0)), "cx", -1e9, 1e9);
  camera.cy = number(entry.value("cy", json(camera.height / 2.0)), "cy", -1e9, 1e9);
  camera.near = 0.2F;  // As in training, which leaves whatever it likes nearer than that.
  return camera;
}

Camera from_gaussian_splatting(const json& entry) {
  Camera camera = intrinsics(entry, "width", "height", "fx", "fy");
  const json position = list_of(3, field(entry, "position"), "position");
  const json rotation = list_of(3, field(entry, "rotation"), "rotation");
  for (int i = 0; i < 3; ++i) {
    camera.position[i] = precise(position[i], "position", -1e30, 1e30);
    const json row = list_of(3, rotation[i], "rotation");
    for (int j = 0; j < 3; ++j) camera.rotation[i][j] = number(row[j], "rotation", -1.01, 1.01);
  }
  return camera;
}

/// NeRF's synthetic scenes give only an angle of view. Their pictures are 800 pixels square.
void use_angles_of_view(json& entry) {
  if (!entry.contains("camera_angle_x")) return;
  entry.emplace("w", entry.value("h", json(800)));
  entry.emplace("h", entry["w"]);
  const auto focal_length = [&](const char* angle, const char* pixels) {
    return precise(entry[pixels], pixels, 1, 16384) / 2 /
           std::tan(precise(entry[angle], angle, 1e-3, 3.14) / 2);
  };
  if (!entry.contains("fl_x")) entry["fl_x"] = focal_length("camera_angle_x", "w");
  if (entry.contains("fl_y")) return;
  entry["fl_y"] =
      entry.contains("camera_angle_y") ? json(focal_length("camera_angle_y", "h")) : entry["fl_x"];
}

/// What a frame does not say is as at the top of the file.
Camera from_nerfstudio(json entry, const json& frame) {
  entry.update(frame);
  const json model = entry.value("camera_model", json("OPENCV"));
  if (model != "OPENCV" && model != "PINHOLE" && model != "SIMPLE_PINHOLE") {
    throw std::runtime_error("the camera's model is " + model.dump().substr(0, 40) +
                             ", and only pinhole cameras are drawn");
  }
  use_angles_of_view(entry);
  Camera camera = intrinsics(entry, "w", "h", "fl_x", "fl_y");
  const char* const name = "transform_matrix";
  const json& matrix = field(entry, name);
  const json rows = list_of(matrix.size() == 3 ? 3 : 4, matrix, name);
  for (int i = 0; i < 3; ++i) {
    const json row = list_of(4, rows[i], name);
    camera.position[i] = precise(row[3], name, -1e30, 1e30);
    // As in OpenGL, the file's y points up and its z back.
    for (int j = 0; j < 3; ++j) {
      camera.rotation[i][j] = (j == 0 ? 1.0F : -1.0F) * number(row[j], name, -1.01, 1.01);
    }
  }
  return camera;
}

}  // namespace

Camera read_camera(const std::string& path, int index) try {
  std::ifstream in(path);
  if (!in) throw std::runtime_error(std::string("cannot be opened: ") + std::strerror(errno));
  const json all = json::parse(in);
  if (all.contains("frames")) return from_nerfstudio(all, entry_of(all["frames"], index));
  const json cameras = all.is_object() ? json::array({all}) : all;
  return from_gaussian_splatting(entry_of(cameras, index));
} catch (const std::exception& error) {
  throw std::runtime_error(path + ": " + error.what());
}

}  // namespace splat
