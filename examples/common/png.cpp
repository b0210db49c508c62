#include "png.hpp"

#include <png.h>

#include <stdexcept>

namespace example {

void write_png(const std::string& path, const std::uint8_t* pixels, int width, int height) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = height;
  image.format = PNG_FORMAT_RGB;
  if (png_image_write_to_file(&image, path.c_str(), 0, pixels, 0, nullptr) == 0) {
    throw std::runtime_error(path + ": cannot be written: " + image.message);
  }
}

}  // namespace example
