// The data of a PLY file. Every rank walks the whole file's structure, so that all find a
// truncation, but decodes only its own vertices.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <utility>

#include "ply_rows.hpp"
#include "ply_vertices.hpp"

namespace splat {
namespace {

using namespace ply;

bool is_finite(const Gaussian& gaussian) {
  const auto all = [](const auto& values) {
    return std::all_of(values.begin(), values.end(), [](auto x) { return std::isfinite(x); });
  };
  return all(gaussian.mean) && all(gaussian.scale) && all(gaussian.rotation) &&
         all(gaussian.color) && std::isfinite(gaussian.opacity);
}

Share allocate(std::int64_t count, int part, int parts) try {
  // A system that overcommits would grant the memory, and then kill the process.
  const std::int64_t memory = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  if (count / parts > memory / std::int64_t{sizeof(Gaussian)}) throw std::bad_alloc();
  return {count, part, parts};
} catch (const std::bad_alloc&) {
  throw std::runtime_error("its " + std::to_string(count) + " vertices, of " +
                           std::to_string(sizeof(Gaussian)) + " bytes each, do not fit in the " +
                           "memory of " + std::to_string(parts) + " ranks");
}

/// `decode` takes a row and its index.
template <class Decode>
void read_vertices(Rows& rows, Share& share, const Decode& decode) {
  rows.skip(share.first);
  std::int64_t index = share.first;
  for (Gaussian& gaussian : share.gaussians) {
    gaussian = decode(rows.next(), index++);
    if (is_finite(gaussian)) continue;
    gaussian.mean.fill(NAN);
    ++share.skipped;
  }
  rows.skip(share.total - index);
}

void read_plain_vertices(Rows& rows, Share& share, const PlainVertices& vertices) {
  share.is_point_cloud = vertices.is_point_cloud();
  read_vertices(rows, share, [&](const Row& row, std::int64_t) { return vertices.decode(row); });
  if (!vertices.has_real_colors()) return;
  for (const Gaussian& gaussian : share.gaussians) {
    if (std::isnan(gaussian.mean[0])) continue;
    for (const float value : gaussian.color) share.brightest = std::max(share.brightest, value);
  }
}

}  // namespace

Share read_ply(const std::string& path, int part, int parts) try {
  std::ifstream in(path, std::ios::binary);
  if (!in) throw std::runtime_error(std::string("cannot be opened: ") + std::strerror(errno));
  if (!std::filesystem::is_regular_file(path)) throw std::runtime_error("is not a regular file");
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path));
  const Header header = read_header(in);
  std::optional<Share> share;
  Element chunk{};
  std::vector<Row> chunks;
  for (const Element& element : header.elements) {
    Rows rows(in, header.format, size, element);
    if (element.name == "chunk" && !element.properties.empty() && chunks.empty()) {
      chunk = element;
      for (std::int64_t i = 0; i < element.count; ++i) chunks.push_back(rows.next());
    } else if (element.name != "vertex" || share) {
      rows.skip(element.count);
    } else if (PackedVertices::describes(element)) {
      const PackedVertices vertices(element, chunk, std::exchange(chunks, {}));
      share = allocate(element.count, part, parts);
      read_vertices(rows, *share,
                    [&](const Row& row, std::int64_t i) { return vertices.decode(row, i); });
    } else {
      const PlainVertices vertices(element);
      share = allocate(element.count, part, parts);
      read_plain_vertices(rows, *share, vertices);
    }
  }
  if (!share) throw std::runtime_error("it has no element \"vertex\"");
  if (std::string word; in >> word && word != "\x1a") {
    throw std::runtime_error("there is more data than the header describes: a count is wrong");
  }
  share->up = header.up;
  return *std::move(share);
} catch (const std::runtime_error& error) {
  throw std::runtime_error(path + ": " + error.what());
}

}  // namespace splat
