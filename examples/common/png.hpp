#pragma once

#include <cstdint>
#include <string>

namespace example {

/// Writes rows of RGB bytes. Throws `std::runtime_error`.
void write_png(const std::string& path, const std::uint8_t* pixels, int width, int height);

}  // namespace example
