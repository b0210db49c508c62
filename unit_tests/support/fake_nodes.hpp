#pragma once

#include <string>
#include <utility>

namespace riffle::test {

/// A letter for each rank of the world, as in "aaabcc". Groups that are made while it is not empty
/// take ranks with different letters to be on different nodes. `--nodes` sets it.
std::string& fake_nodes();

class ScopedNodes {
 public:
  explicit ScopedNodes(std::string letters)
      : saved_(std::exchange(fake_nodes(), std::move(letters))) {}
  ScopedNodes(const ScopedNodes&) = delete;
  ScopedNodes& operator=(const ScopedNodes&) = delete;
  ~ScopedNodes() { fake_nodes() = saved_; }

 private:
  std::string saved_;
};

}  // namespace riffle::test
