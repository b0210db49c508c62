// What the numbers of a PLY file's vertices mean.
#pragma once

#include "ply_header.hpp"
#include "scene.hpp"

namespace splat::ply {

using Row = std::vector<double>;
/// Places in a row.
using Columns = std::vector<std::size_t>;

/// A point cloud, or a trained scene with one property for each number.
class PlainVertices {
 public:
  explicit PlainVertices(const Element& vertex);

  bool is_point_cloud() const { return scale_.empty() || rotation_.empty(); }
  /// Such colours are left as they are, since only the whole file shows which value is white.
  bool has_real_colors() const { return has_real_colors_; }
  Gaussian decode(const Row& row) const;

 private:
  Columns position_, harmonics_, color_, scale_, thickness_, rotation_, opacity_;
  bool has_real_colors_ = false;
  double white_ = 1;
};

/// PlayCanvas's compressed scenes. Each vertex is four 32-bit words of fractions, and each chunk of
/// 256 vertices has a row that gives the ranges that those are fractions of.
class PackedVertices {
 public:
  static bool describes(const Element& vertex);
  PackedVertices(const Element& vertex, const Element& chunk, std::vector<Row> chunks);

  Gaussian decode(const Row& row, std::int64_t index) const;

 private:
  Columns words_, position_, scale_, color_;
  std::vector<Row> chunks_;
};

}  // namespace splat::ply
