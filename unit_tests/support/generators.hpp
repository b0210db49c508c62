#pragma once

#include <riffle/sharding.hpp>

#include "core/src/tuning.hpp"
#include "unit_tests/support/dense.hpp"

namespace riffle::test {

/// Any kind of sharding, often with empty ranks.
Sharding random_sharding(Random& random, Index length, int ranks);
Index random_length(Random& random);
ElementType random_type(Random& random, bool numbers_only = false);
Combine random_combine(Random& random);
/// One that can be combined in that way.
ElementType random_type_for(Random& random, Combine how);
/// Small, and now and then empty or wide.
Shape random_shape(Random& random, int rank);
Layout random_layout(Random& random);

/// Undoes changes to `detail::tuning()` when it ends.
class ScopedTuning {
 public:
  ScopedTuning() { detail::tuning().version = ++versions_; }
  ScopedTuning(const ScopedTuning&) = delete;
  ScopedTuning& operator=(const ScopedTuning&) = delete;
  ~ScopedTuning() { detail::tuning() = saved_; }

 private:
  static inline int versions_ = 0;
  detail::Tuning saved_ = detail::tuning();
};

/// While it lives, small tensors may cross the boundaries of chunks, messages and caches.
class RandomTuning : ScopedTuning {
 public:
  explicit RandomTuning(Random& random);
};

}  // namespace riffle::test
