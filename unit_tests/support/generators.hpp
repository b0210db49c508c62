#pragma once

#include <riffle/sharding.hpp>

#include "core/src/settings.hpp"
#include "unit_tests/support/dense.hpp"

namespace riffle::test {

/// Any kind of sharding, often with empty ranks.
Sharding random_sharding(Random& random, Index length, int ranks);
Index random_length(Random& random);
ElementType random_type(Random& random, bool numbers_only = false);
/// Small, and now and then empty or wide.
Shape random_shape(Random& random, int rank);
Layout random_layout(Random& random);

/// While it lives, small tensors may cross the boundaries of chunks, messages and caches.
class RandomTuning {
 public:
  explicit RandomTuning(Random& random);
  RandomTuning(const RandomTuning&) = delete;
  RandomTuning& operator=(const RandomTuning&) = delete;
  ~RandomTuning() { detail::tuning() = saved_; }

 private:
  detail::Tuning saved_ = detail::tuning();
};

}  // namespace riffle::test
