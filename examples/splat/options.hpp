#pragma once

#include <optional>
#include <string>

#include "framing.hpp"

namespace splat {

struct Options {
  std::string scene;
  std::string cameras;
  int camera = 0;
  std::optional<Direction> up;
  std::string out = "splat.png";
  /// Set where the program should end at once, as after --help.
  std::optional<int> exit_code;
};

Options parse_options(int argc, char** argv, bool prints);

}  // namespace splat
