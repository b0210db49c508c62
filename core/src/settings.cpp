#include "core/src/settings.hpp"

#include <charconv>
#include <cstdlib>
#include <limits>
#include <locale>
#include <sstream>
#include <string>

#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

std::string value_of(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::optional<int> choice_setting(const char* name,
                                  std::initializer_list<std::string_view> choices) {
  const std::string value = value_of(name);
  if (value.empty()) return std::nullopt;
  std::string known;
  int index = 0;
  for (const std::string_view choice : choices) {
    if (value == choice) return index;
    known += text(index++ == 0 ? "" : ", ", choice);
  }
  reject(name, " is \"", value, "\", but must be one of ", known);
}

std::optional<bool> flag_setting(const char* name) {
  const auto choice = choice_setting(name, {"0", "1"});
  return choice ? std::optional(*choice == 1) : std::nullopt;
}

std::optional<double> positive_setting(const char* name) {
  const std::string value = value_of(name);
  if (value.empty()) return std::nullopt;
  std::istringstream in(value);
  in.imbue(std::locale::classic());
  double number = 0;
  if (!(in >> number) || !in.eof() || number <= 0) {
    reject(name, " is \"", value, "\", but must be a positive number");
  }
  return number;
}

std::optional<Index> size_setting(const char* name) {
  const std::string value = value_of(name);
  if (value.empty()) return std::nullopt;
  const char* const end = value.data() + value.size();
  Index number = 0;
  const auto [rest, error] = std::from_chars(value.data(), end, number);
  const std::string_view unit(rest, end - rest);
  const int shift = unit.empty() ? 0 : unit == "K" ? 10 : unit == "M" ? 20 : unit == "G" ? 30 : -1;
  if (error != std::errc() || number < 0 || shift < 0 ||
      number > std::numeric_limits<Index>::max() >> shift) {
    reject(name, " is \"", value, "\", but must be a number of bytes, such as 0, 65536 or 64M");
  }
  return number << shift;
}

}  // namespace riffle::detail
