#pragma once

#include <cmath>

#include "camera.hpp"
#include "splats.hpp"

namespace splat {

KOKKOS_INLINE_FUNCTION float clamp(float value, float low, float high) {
  return value > low ? (value < high ? value : high) : low;  // A NaN becomes `low`.
}

/// A row per Gaussian, in the order of its members, with its mean measured from the camera.
using GaussianRows = Kokkos::View<float* [14], Kokkos::LayoutRight>;

/// The Gaussian's own axes, scaled, as columns in world space.
KOKKOS_INLINE_FUNCTION void scaled_axes(const float* scale, const float* q, float (&axes)[3][3]) {
  const float w = q[0], x = q[1], y = q[2], z = q[3];
  const float norm = w * w + x * x + y * y + z * z;
  const float s = norm > 0 ? 2 / norm : 0;
  const float turned[3][3] = {{1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)},
                              {s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)},
                              {s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)}};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) axes[i][j] = turned[i][j] * scale[j];
  }
}

/// Projects to first order. `blur` is a variance in square pixels, added to every splat.
inline Splats project(const GaussianRows& gaussians, const Camera& camera, float blur) {
  const Splats out(gaussians.extent(0));
  Kokkos::parallel_for(
      "project", gaussians.extent(0), KOKKOS_LAMBDA(std::int64_t n) {
        const float* g = &gaussians(n, 0);
        float world_axes[3][3];
        scaled_axes(g + 3, g + 6, world_axes);
        float p[3] = {};
        float axes[3][3] = {};
        for (int i = 0; i < 3; ++i) {
          for (int k = 0; k < 3; ++k) {
            p[i] += camera.rotation[k][i] * g[k];
            for (int j = 0; j < 3; ++j) axes[i][j] += camera.rotation[k][i] * world_axes[k][j];
          }
        }
        const auto width = static_cast<float>(camera.width);
        const auto height = static_cast<float>(camera.height);
        if (!(p[2] > camera.near)) return;
        const float u = camera.fx * p[0] / p[2] + camera.cx;
        const float v = camera.fy * p[1] / p[2] + camera.cy;
        // Far outside the picture, the first order would smear a splat across it. So the slopes
        // stop at 1.3 times the field of view, as they do in training.
        const float slope_x = (clamp(u, -0.15F * width, 1.15F * width) - camera.cx) / camera.fx;
        const float slope_y = (clamp(v, -0.15F * height, 1.15F * height) - camera.cy) / camera.fy;

        float xx = blur, xy = 0, yy = blur;
        for (int j = 0; j < 3; ++j) {
          const float du = camera.fx * (axes[0][j] - axes[2][j] * slope_x) / p[2];
          const float dv = camera.fy * (axes[1][j] - axes[2][j] * slope_y) / p[2];
          xx += du * du;
          xy += du * dv;
          yy += dv * dv;
        }
        const float determinant = xx * yy - xy * xy;
        if (!(determinant > 0 && determinant < 1e30F)) return;
        out.centre(n, 0) = u;
        out.centre(n, 1) = v;
        out.conic(n, 0) = yy / determinant;
        out.conic(n, 1) = -xy / determinant;
        out.conic(n, 2) = xx / determinant;
        for (int c = 0; c < 4; ++c) out.rgba(n, c) = clamp(g[10 + c], 0, c < 3 ? 1e6F : 0.99F);
        out.depth(n) = p[2];
        out.box(n, 0) = static_cast<std::int16_t>(clamp(u - 3 * sqrtf(xx), 0, width));
        out.box(n, 1) = static_cast<std::int16_t>(clamp(u + 3 * sqrtf(xx) + 1, 0, width));
        out.box(n, 2) = static_cast<std::int16_t>(clamp(v - 3 * sqrtf(yy), 0, height));
        out.box(n, 3) = static_cast<std::int16_t>(clamp(v + 3 * sqrtf(yy) + 1, 0, height));
      });
  return out;
}

}  // namespace splat
