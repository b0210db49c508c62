#include "ply_header.hpp"

#include <charconv>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>

namespace splat::ply {
namespace {

using Words = std::vector<std::string>;

Type type_named(const std::string& name) {
  constexpr auto i = Type::signed_integer;
  constexpr auto u = Type::unsigned_integer;
  constexpr auto f = Type::real;
  static const std::map<std::string, Type> types{
      {"char", {i, 1}},   {"int8", {i, 1}},   {"uchar", {u, 1}},  {"uint8", {u, 1}},
      {"short", {i, 2}},  {"int16", {i, 2}},  {"ushort", {u, 2}}, {"uint16", {u, 2}},
      {"int", {i, 4}},    {"int32", {i, 4}},  {"uint", {u, 4}},   {"uint32", {u, 4}},
      {"int64", {i, 8}},  {"uint64", {u, 8}}, {"float", {f, 4}},  {"float32", {f, 4}},
      {"double", {f, 8}}, {"float64", {f, 8}}};
  const auto found = types.find(name);
  if (found == types.end()) throw std::runtime_error("unknown property type " + excerpt(name));
  return found->second;
}

Format format_of(const Words& words) {
  if (words[1] == "ascii") return Format::ascii;
  if (words[1] == "binary_little_endian") return Format::little_endian;
  if (words[1] == "binary_big_endian") return Format::big_endian;
  throw std::runtime_error("unknown format " + excerpt(words[1]));
}

Element element_of(const Words& words) {
  const std::string& text = words[2];
  std::int64_t count = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0) {
    throw std::runtime_error("element " + excerpt(words[1]) + " has the count " + excerpt(text));
  }
  return {words[1], count, {}};
}

bool is_magic(const std::string& word) { return word == "ply" || word == "\xEF\xBB\xBFply"; }

/// The words of the next line, which may end in LF or CRLF.
std::optional<Words> read_line(std::istream& in, bool is_first = false) {
  std::string line;
  if (!std::getline(in, line)) return std::nullopt;
  std::istringstream stream(line);
  Words words(std::istream_iterator<std::string>{stream}, {});
  // Any file may have a CR in its first line, and only a PLY file is told about that.
  if (!is_first || (!words.empty() && is_magic(words[0]))) require_line_feeds(line);
  return words;
}

}  // namespace

std::string excerpt(const std::string& text) {
  std::string shown = text.substr(0, 40);
  for (char& c : shown) c = c >= ' ' && c <= '~' ? c : '?';
  return '"' + shown + (text.size() > shown.size() ? "...\"" : "\"");
}

void require_line_feeds(const std::string& line) {
  if (line.find_first_not_of(" \t\r", line.find('\r', line.find_first_not_of('\r'))) ==
      std::string::npos)
    return;
  throw std::runtime_error(
      "its lines end in a carriage return (CR) alone; save it with LF or CRLF line ends");
}

Header read_header(std::istream& in) {
  const Words magic = read_line(in, true).value_or(Words());
  if (magic.size() != 1 || !is_magic(magic[0])) {
    throw std::runtime_error("not a PLY file: it does not start with the line \"ply\"");
  }
  std::optional<Format> format;
  std::vector<Element> elements;
  std::optional<Direction> up;
  for (int number = 2;; ++number) {
    const std::optional<Words> line = read_line(in);
    if (!line) throw std::runtime_error("truncated: the header has no end_header");
    const Words& words = *line;
    for (int axis = 0; axis < 3; ++axis) {
      if (words == Words{"comment", "Vertical", "Axis:", {"xyz"[axis]}}) up = Direction{axis, 1};
    }
    // Its user has set the scene upright, and it saves y downwards.
    if (words.size() > 3 && words[0] == "comment" && words[3] == "SuperSplat")
      up = Direction{1, -1};
    if (words.empty() || words[0] == "comment" || words[0] == "obj_info") continue;
    if (words[0] == "end_header") break;
    const bool is_property = words[0] == "property" && !elements.empty();
    if (words[0] == "format" && words.size() == 3) {
      format = format_of(words);
    } else if (words[0] == "element" && words.size() == 3) {
      elements.push_back(element_of(words));
    } else if (is_property && words.size() == 3) {
      elements.back().properties.push_back({words[2], type_named(words[1]), std::nullopt});
    } else if (is_property && words.size() == 5 && words[1] == "list") {
      elements.back().properties.push_back({words[4], type_named(words[3]), type_named(words[2])});
    } else {
      throw std::runtime_error("header line " + std::to_string(number) + ", which starts with " +
                               excerpt(words[0]) + ", is malformed or cut short");
    }
  }
  if (!format) throw std::runtime_error("the header has no format line");
  in.clear();
  return {*format, elements, up};
}

}  // namespace splat::ply
