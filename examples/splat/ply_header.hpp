#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <vector>

#include "scene.hpp"

namespace splat::ply {

struct Type {
  enum Kind : std::uint8_t { signed_integer, unsigned_integer, real };
  Kind kind;
  int size;
};

struct Property {
  std::string name;
  Type type;
  std::optional<Type> count;  ///< Set for a list.
};

struct Element {
  std::string name;
  std::int64_t count;
  std::vector<Property> properties;
};

enum class Format : std::uint8_t { ascii, little_endian, big_endian };

struct Header {
  Format format;
  std::vector<Element> elements;
  std::optional<Direction> up;  ///< From the comment that nerfstudio or SuperSplat writes.
};

/// Leaves the stream at the first byte of data. Throws `std::runtime_error`.
Header read_header(std::istream& in);

/// Throws `std::runtime_error` if what was read up to an LF is several lines that end in CR.
void require_line_feeds(const std::string& line);

/// Text from a file, made safe and short enough for a message.
std::string excerpt(const std::string& text);

}  // namespace splat::ply
