#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace splat {

/// A file with that content, for as long as this lives.
struct File {
  explicit File(const std::string& content) { std::ofstream(path, std::ios::binary) << content; }
  ~File() { std::remove(path.c_str()); }
  std::string path = ::testing::TempDir() + "splat-" + std::to_string(getpid());
};

}  // namespace splat
