// Passes if two PNG files show the same picture, within what another processor's rounding explains.
// Usage: riffle-compare-pictures FIRST SECOND
#include <png.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

// Rounding moves a value by a level or two. Now and then it also swaps two splats of nearly equal
// depth, which can change a few values by any amount.
constexpr int tolerated_levels = 2;
constexpr double tolerated_share = 0.001;

struct Picture {
  explicit Picture(const char* path) {
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    if (png_image_begin_read_from_file(&image, path) != 0) {
      image.format = PNG_FORMAT_RGB;
      width = image.width;
      values.resize(PNG_IMAGE_SIZE(image));
      if (png_image_finish_read(&image, nullptr, values.data(), 0, nullptr) != 0) return;
    }
    throw std::runtime_error(std::string(path) + ": " + image.message);
  }

  png_uint_32 width = 0;
  std::vector<png_byte> values;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: riffle-compare-pictures FIRST SECOND");
  const Picture first(argv[1]);
  const Picture second(argv[2]);
  if (first.width != second.width || first.values.size() != second.values.size()) {
    throw std::runtime_error("the pictures differ in size");
  }
  int most = 0;
  double beyond = 0;
  for (std::size_t i = 0; i < first.values.size(); ++i) {
    const int difference = std::abs(first.values[i] - second.values[i]);
    most = std::max(most, difference);
    if (difference > tolerated_levels) ++beyond;
  }
  const double share = beyond / static_cast<double>(first.values.size());
  std::printf("%.4f%% of the values differ by more than %d levels, and the worst by %d\n",
              100 * share, tolerated_levels, most);
  return share <= tolerated_share ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
