#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "ply_header.hpp"

namespace splat::ply {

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

}  // namespace splat::ply
