#include "scene.hpp"

#include <algorithm>
#include <cmath>

namespace splat {
namespace {

constexpr float turn = 6.2831853F;
constexpr std::int64_t floor_side = 160;
constexpr std::int64_t knot_along = 1500;
constexpr std::int64_t knot_around = 48;

// As in cameras.json, y points down.
Gaussian floor_tile(std::int64_t i) {
  const std::int64_t row = i / floor_side;
  const std::int64_t column = i % floor_side;
  const auto place = [](std::int64_t n) {
    return 10 * (static_cast<float>(n) / floor_side - 0.5F);
  };
  const float x = place(column);
  const float z = place(row);
  const float shade =
      ((row / 16 + column / 16) % 2 == 0 ? 0.8F : 0.45F) / (1 + 0.03F * (x * x + z * z));
  return {{x, 3.2F, z}, {0.045F, 0.005F, 0.045F}, {1, 0, 0, 0}, {shade, shade, shade * 1.1F}, 0.9F};
}

Gaussian knot_bead(std::int64_t i) {
  const std::int64_t ring = i / knot_around;
  const float t = turn * static_cast<float>(ring) / knot_along;
  const float u = turn * static_cast<float>(i % knot_around) / knot_around;
  const float dx = std::cos(t) + 4 * std::cos(2 * t);
  const float dy = -std::sin(t) + 4 * std::sin(2 * t);
  const float across = std::cos(u) / std::hypot(dx, dy);
  const Vec3 normal{-dy * across, dx * across, std::sin(u)};
  const float light = 0.62F - 0.24F * normal[1] - 0.28F * normal[2];
  const auto hue = [&](float phase) { return light * (0.6F + 0.4F * std::cos(t + phase * turn)); };
  return {
      {std::sin(t) + 2 * std::sin(2 * t) + 0.45F * normal[0],
       std::cos(t) - 2 * std::cos(2 * t) + 0.45F * normal[1], -std::sin(3 * t) + 0.45F * normal[2]},
      {0.035F, 0.035F, 0.035F},
      {1, 0, 0, 0},
      {hue(0), hue(1.0F / 3), hue(2.0F / 3)},
      0.9F};
}

}  // namespace

Share::Share(std::int64_t count, int part, int parts)
    : total(count),
      first(part * (count / parts) + std::min<std::int64_t>(part, count % parts)),
      gaussians(count / parts + (part < count % parts ? 1 : 0)) {}

void Share::scale_colors(float brightest_of_all) {
  // Fractions may have been rounded or filtered to a little more than 1.
  if (brightest_of_all <= 2) return;
  for (Gaussian& gaussian : gaussians) {
    for (float& value : gaussian.color) value /= 255;
  }
}

Share generate_scene(int part, int parts) {
  constexpr std::int64_t tiles = floor_side * floor_side;
  Share share(tiles + knot_along * knot_around, part, parts);
  std::int64_t i = share.first;
  for (Gaussian& gaussian : share.gaussians) {
    gaussian = i < tiles ? floor_tile(i) : knot_bead(i - tiles);
    ++i;
  }
  return share;
}

}  // namespace splat
