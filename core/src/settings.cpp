#include "core/src/settings.hpp"

#include <cstdlib>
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

Tuning& tuning() {
  static Tuning values;
  return values;
}

}  // namespace riffle::detail
