// The data of a PLY file. Every rank walks the whole file's structure, so that all find a
// truncation, but decodes only its own vertices.
#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "ply_header.hpp"
#include "scene.hpp"

namespace splat {
namespace {

using namespace ply;

/// Reads an element's rows as numbers. A list's place holds its length.
class Rows {
 public:
  Rows(std::istream& in, Format format, std::int64_t file_size, const Element& element)
      : in_(in), format_(format), element_(element), values_(element.properties.size()) {
    std::int64_t least = 0;
    for (const Property& property : element.properties) {
      least += format == Format::ascii ? 2 : property.count.value_or(property.type).size;
      has_lists_ = has_lists_ || property.count;
    }
    row_bytes_ = least;
    const std::int64_t left = file_size - in.tellg();
    if (least > 0 && element.count > (left + (format == Format::ascii ? 1 : 0)) / least) {
      throw std::runtime_error("truncated, or the count is wrong: the header promises " +
                               std::to_string(element.count) + " of element " +
                               excerpt(element.name) + ", but the " + std::to_string(left) +
                               " bytes left hold at most " + std::to_string(left / least));
    }
  }

  void skip(std::int64_t rows) {
    if (row_bytes_ == 0) return;
    if (format_ == Format::ascii || has_lists_) {
      for (std::int64_t i = 0; i < rows; ++i) next();
    } else {
      in_.seekg(rows * row_bytes_, std::ios::cur);
      row_ += rows;
    }
  }

  const std::vector<double>& next() {
    if (format_ == Format::ascii) start_line();
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const Property& property = element_.properties[i];
      values_[i] = number(property.count.value_or(property.type));
      if (!property.count) continue;
      if (!(values_[i] >= 0 && values_[i] < 1e9)) fail("has a list of impossible length");
      for (auto left = static_cast<std::int64_t>(values_[i]); left > 0; --left)
        number(property.type);
    }
    if (format_ == Format::ascii && line_.find_first_not_of(blanks, at_) != std::string::npos) {
      fail("has more values than the header has properties");
    }
    ++row_;
    return values_;
  }

 private:
  static constexpr const char* blanks = " \t\r";

  [[noreturn]] void fail(const std::string& what) const {
    throw std::runtime_error(excerpt(element_.name) + " " + std::to_string(row_ + 1) + " of " +
                             std::to_string(element_.count) + " " + what);
  }

  void start_line() {
    do {
      if (!std::getline(in_, line_)) fail("is missing: the file is truncated");
    } while (line_.find_first_not_of(blanks) == std::string::npos);
    require_line_feeds(line_);
    in_.clear();
    at_ = 0;
  }

  double number(Type type) {
    return format_ == Format::ascii ? text_number() : binary_number(type);
  }

  double text_number() {
    const std::size_t begin = line_.find_first_not_of(blanks, at_);
    if (begin == std::string::npos) fail("has too few values: the line is truncated");
    at_ = std::min(line_.find_first_of(blanks, begin), line_.size());
    char* end = nullptr;
    const double value = std::strtod(&line_[begin], &end);
    if (end != line_.data() + at_) {
      fail("has " + excerpt(line_.substr(begin, at_ - begin)) + ", which is not a number");
    }
    return value;
  }

  double binary_number(Type type) {
    std::array<char, 8> bytes{};
    if (in_.rdbuf()->sgetn(bytes.data(), type.size) != type.size)
      fail("is cut short: the file is truncated");
    std::uint64_t bits = 0;
    for (int i = 0; i < type.size; ++i) {
      const char byte = bytes[format_ == Format::big_endian ? i : type.size - 1 - i];
      bits = bits << 8 | static_cast<unsigned char>(byte);
    }
    if (type.kind == Type::unsigned_integer) return static_cast<double>(bits);
    if (type.kind == Type::signed_integer) {
      const std::uint64_t sign = std::uint64_t{1} << (8 * std::max(type.size, 1) - 1);
      return static_cast<double>(static_cast<std::int64_t>((bits ^ sign) - sign));
    }
    double wide = 0;
    float narrow = 0;
    const auto low = static_cast<std::uint32_t>(bits);
    std::memcpy(&wide, &bits, sizeof wide);
    std::memcpy(&narrow, &low, sizeof narrow);
    return type.size == 8 ? wide : narrow;
  }

  std::istream& in_;
  Format format_;
  const Element& element_;
  std::vector<double> values_;
  std::int64_t row_bytes_ = 0;  ///< Exact if binary and without lists, else the least.
  bool has_lists_ = false;
  std::int64_t row_ = 0;
  std::string line_;
  std::size_t at_ = 0;
};

/// Which of a vertex's properties mean what.
class Meaning {
 public:
  explicit Meaning(const Element& vertex)
      : vertex_(vertex),
        position_(find({"x", "y", "z"})),
        harmonics_(find({"f_dc_0", "f_dc_1", "f_dc_2"})),
        color_(find({"red", "green", "blue"})),
        scale_(find({"scale_0", "scale_1"})),
        thickness_(find({"scale_2"})),
        rotation_(find({"rot_0", "rot_1", "rot_2", "rot_3"})),
        opacity_(find({"opacity"})) {
    if (!find({"packed_position"}).empty()) {
      throw std::runtime_error("it is a compressed PLY; export the scene as an uncompressed one");
    }
    if (scale_.empty() && !thickness_.empty()) find({"scale_2", "scale_0"});
    if (position_.empty()) throw std::runtime_error("its vertices have no x, y and z");
    if (color_.empty()) color_ = find({"diffuse_red", "diffuse_green", "diffuse_blue"});
    if (color_.empty() && !find({"g"}).empty()) color_ = find({"r", "g", "b"});
  }

  bool is_point_cloud() const { return scale_.empty() || rotation_.empty(); }

  // A trained scene stores logarithms of scales, the logit of opacity, and spherical harmonics.
  Gaussian decode(const std::vector<double>& row) const {
    Gaussian result{{}, {}, {1, 0, 0, 0}, {0.8F, 0.8F, 0.8F}, 0.9F};
    for (int i = 0; i < 3; ++i) {
      result.mean[i] = row[position_[i]];
      if (!harmonics_.empty()) {
        result.color[i] = static_cast<float>(0.5 + 0.28209479177387814 * row[harmonics_[i]]);
      } else if (!color_.empty()) {
        const Type type = vertex_.properties[color_[i]].type;
        const bool is_fraction = type.kind == Type::real && row[color_[0]] <= 1 &&
                                 row[color_[1]] <= 1 && row[color_[2]] <= 1;
        const double full = is_fraction                                             ? 1
                            : type.kind == Type::unsigned_integer && type.size == 2 ? 65535
                                                                                    : 255;
        result.color[i] = static_cast<float>(row[color_[i]] / full);
      }
    }
    if (is_point_cloud()) return result;
    for (int i = 0; i < 2; ++i) result.scale[i] = static_cast<float>(std::exp(row[scale_[i]]));
    // 2D Gaussians are discs, with no third scale.
    if (!thickness_.empty()) result.scale[2] = static_cast<float>(std::exp(row[thickness_[0]]));
    for (int i = 0; i < 4; ++i) result.rotation[i] = static_cast<float>(row[rotation_[i]]);
    if (!opacity_.empty())
      result.opacity = static_cast<float>(1 / (1 + std::exp(-row[opacity_[0]])));
    return result;
  }

 private:
  using Columns = std::vector<std::size_t>;

  /// All of them, or none. Some but not all would be drawn wrongly, and is an error.
  Columns find(std::initializer_list<const char*> names) const {
    Columns columns;
    std::string missing;
    const std::vector<Property>& all = vertex_.properties;
    for (const char* name : names) {
      const auto found = std::find_if(
          all.begin(), all.end(), [&](const Property& p) { return p.name == name && !p.count; });
      if (found == all.end()) {
        missing = name;
      } else {
        columns.push_back(found - all.begin());
      }
    }
    if (columns.empty() || missing.empty()) return columns;
    throw std::runtime_error("its vertices have " + all[columns[0]].name + ", but no " + missing);
  }

  const Element& vertex_;
  Columns position_, harmonics_, color_, scale_, thickness_, rotation_, opacity_;
};

bool is_finite(const Gaussian& gaussian) {
  const auto all = [](const auto& values) {
    return std::all_of(values.begin(), values.end(), [](auto x) { return std::isfinite(x); });
  };
  return all(gaussian.mean) && all(gaussian.scale) && all(gaussian.rotation) &&
         all(gaussian.color) && std::isfinite(gaussian.opacity);
}

}  // namespace

Share read_ply(const std::string& path, int part, int parts) try {
  std::ifstream in(path, std::ios::binary);
  if (!in) throw std::runtime_error(std::string("cannot be opened: ") + std::strerror(errno));
  if (!std::filesystem::is_regular_file(path)) throw std::runtime_error("is not a regular file");
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path));
  const Header header = read_header(in);
  std::optional<Share> share;
  for (const Element& element : header.elements) {
    Rows rows(in, header.format, size, element);
    if (element.name != "vertex" || share) {
      rows.skip(element.count);
      continue;
    }
    const Meaning meaning(element);
    share.emplace(element.count, part, parts);
    share->is_point_cloud = meaning.is_point_cloud();
    rows.skip(share->first);
    for (Gaussian& gaussian : share->gaussians) {
      gaussian = meaning.decode(rows.next());
      if (is_finite(gaussian)) continue;
      gaussian.mean.fill(NAN);
      ++share->skipped;
    }
    rows.skip(element.count - share->first - static_cast<std::int64_t>(share->gaussians.size()));
  }
  if (!share) throw std::runtime_error("it has no element \"vertex\"");
  if (std::string word; in >> word && word != "\x1a") {
    throw std::runtime_error("there is more data than the header describes: a count is wrong");
  }
  return *std::move(share);
} catch (const std::runtime_error& error) {
  throw std::runtime_error(path + ": " + error.what());
}

}  // namespace splat
