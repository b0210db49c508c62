#include "ply_vertices.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace splat::ply {
namespace {

constexpr std::int64_t chunk_size = 256;

/// All of them, or none. Some but not all would be drawn wrongly, and is an error.
Columns find(const Element& element, std::initializer_list<std::string> names) {
  Columns columns;
  std::string missing;
  const std::vector<Property>& all = element.properties;
  for (const std::string& name : names) {
    // CloudCompare puts a prefix on each property that it does not know.
    const auto found = std::find_if(all.begin(), all.end(), [&](const Property& p) {
      return (p.name == name || p.name == "scalar_" + name) && !p.count;
    });
    if (found == all.end()) {
      missing = name;
    } else {
      columns.push_back(found - all.begin());
    }
  }
  if (columns.empty() || missing.empty()) return columns;
  throw std::runtime_error((element.name == "chunk" ? "its chunks have " : "its vertices have ") +
                           all[columns[0]].name + ", but no " + missing);
}

/// The three lower bounds, and then the three upper ones.
Columns find_ranges(const Element& chunk, const std::string& a, const std::string& b,
                    const std::string& c) {
  return find(chunk, {"min_" + a, "min_" + b, "min_" + c, "max_" + a, "max_" + b, "max_" + c});
}

double fraction(std::uint32_t word, int lowest_bit, int bits) {
  const std::uint32_t full = (1U << bits) - 1;
  return static_cast<double>(word >> lowest_bit & full) / full;
}

/// From the highest bits down, fractions of 11, 10 and 11 bits.
Point fractions(std::uint32_t word) {
  return {fraction(word, 21, 11), fraction(word, 11, 10), fraction(word, 0, 11)};
}

/// The highest two bits say which component is left out. It is the largest, and is positive.
std::array<float, 4> quaternion(std::uint32_t word) {
  const std::uint32_t largest = word >> 30;
  std::array<float, 4> result{};
  double rest = 1;
  int lowest_bit = 30;
  for (std::uint32_t i = 0; i < 4; ++i) {
    if (i == largest) continue;
    lowest_bit -= 10;
    const double value = (fraction(word, lowest_bit, 10) - 0.5) * std::sqrt(2.0);
    result[i] = static_cast<float>(value);
    rest -= value * value;
  }
  result[largest] = static_cast<float>(std::sqrt(std::max(rest, 0.0)));
  return result;
}

}  // namespace

PlainVertices::PlainVertices(const Element& vertex)
    : position_(find(vertex, {"x", "y", "z"})),
      harmonics_(find(vertex, {"f_dc_0", "f_dc_1", "f_dc_2"})),
      color_(find(vertex, {"red", "green", "blue"})),
      scale_(find(vertex, {"scale_0", "scale_1"})),
      thickness_(find(vertex, {"scale_2"})),
      rotation_(find(vertex, {"rot_0", "rot_1", "rot_2", "rot_3"})),
      opacity_(find(vertex, {"opacity"})) {
  if (scale_.empty() && !thickness_.empty()) find(vertex, {"scale_2", "scale_0"});
  if (position_.empty()) throw std::runtime_error("its vertices have no x, y and z");
  if (color_.empty()) color_ = find(vertex, {"diffuse_red", "diffuse_green", "diffuse_blue"});
  if (color_.empty() && !find(vertex, {"g"}).empty()) color_ = find(vertex, {"r", "g", "b"});
  if (color_.empty() || !harmonics_.empty()) return;
  const Type type = vertex.properties[color_[0]].type;
  has_real_colors_ = type.kind == Type::real;
  if (!has_real_colors_) {
    white_ = type.kind == Type::unsigned_integer && type.size == 2 ? 65535 : 255;
  }
}

// A trained scene stores logarithms of scales, the logit of opacity, and spherical harmonics.
Gaussian PlainVertices::decode(const Row& row) const {
  Gaussian result{{}, {}, {1, 0, 0, 0}, {0.8F, 0.8F, 0.8F}, 0.9F};
  for (int i = 0; i < 3; ++i) {
    result.mean[i] = row[position_[i]];
    if (!harmonics_.empty()) {
      result.color[i] = static_cast<float>(0.5 + 0.28209479177387814 * row[harmonics_[i]]);
    } else if (!color_.empty()) {
      result.color[i] = static_cast<float>(row[color_[i]] / white_);
    }
  }
  if (is_point_cloud()) return result;
  for (int i = 0; i < 2; ++i) result.scale[i] = static_cast<float>(std::exp(row[scale_[i]]));
  // 2D Gaussians are discs, with no third scale.
  if (!thickness_.empty()) result.scale[2] = static_cast<float>(std::exp(row[thickness_[0]]));
  for (int i = 0; i < 4; ++i) result.rotation[i] = static_cast<float>(row[rotation_[i]]);
  if (!opacity_.empty()) result.opacity = static_cast<float>(1 / (1 + std::exp(-row[opacity_[0]])));
  return result;
}

bool PackedVertices::describes(const Element& vertex) {
  return !find(vertex, {"packed_position"}).empty();
}

PackedVertices::PackedVertices(const Element& vertex, const Element& chunk, std::vector<Row> chunks)
    : words_(find(vertex, {"packed_position", "packed_scale", "packed_rotation", "packed_color"})),
      position_(find_ranges(chunk, "x", "y", "z")),
      scale_(find_ranges(chunk, "scale_x", "scale_y", "scale_z")),
      color_(find_ranges(chunk, "r", "g", "b")),
      chunks_(std::move(chunks)) {
  if (position_.empty() || scale_.empty()) {
    throw std::runtime_error(
        "it is compressed, but no element \"chunk\" with min_x and min_scale_x comes before its "
        "vertices");
  }
  if (static_cast<std::int64_t>(chunks_.size()) * chunk_size < vertex.count) {
    throw std::runtime_error("its " + std::to_string(chunks_.size()) + " chunks are too few for " +
                             std::to_string(vertex.count) + " compressed vertices");
  }
  for (const std::size_t column : words_) {
    const Property& property = vertex.properties[column];
    if (property.type.kind == Type::unsigned_integer && property.type.size == 4) continue;
    throw std::runtime_error("its property " + property.name + " is not of type uint");
  }
}

Gaussian PackedVertices::decode(const Row& row, std::int64_t index) const {
  const Row& chunk = chunks_[index / chunk_size];
  const auto word = [&](int i) {
    return static_cast<std::uint32_t>(std::fmin(std::fmax(row[words_[i]], 0), UINT32_MAX));
  };
  // Older files give no range for colours.
  const auto within = [&](const Columns& range, int axis, double part) {
    return range.empty() ? part : (1 - part) * chunk[range[axis]] + part * chunk[range[axis + 3]];
  };
  Gaussian result{{}, {}, quaternion(word(2)), {}, static_cast<float>(fraction(word(3), 0, 8))};
  for (int i = 0; i < 3; ++i) {
    result.mean[i] = within(position_, i, fractions(word(0))[i]);
    result.scale[i] = static_cast<float>(std::exp(within(scale_, i, fractions(word(1))[i])));
    result.color[i] = static_cast<float>(within(color_, i, fraction(word(3), 24 - 8 * i, 8)));
  }
  return result;
}

}  // namespace splat::ply
