#pragma once

#include <algorithm>

#include "unit_tests/support/scenario.hpp"

// What each operation means, as plain loops.
namespace riffle::test {

/// An axis and how ranks share it.
struct Axis {
  Axis(Scenario& s, bool is_even, int least_rank = 1)
      : rank(s.random.one_in(12) ? max_rank : least_rank + s.random.below(3)),
        axis(s.random.below(rank)),
        dim(s.dim(axis, rank)),
        even(is_even),
        sharding(even ? Sharding::blocks(s.ranks * s.random.between(0, 9), s.ranks)
                      : random_sharding(s.random, random_length(s.random), s.ranks)) {}

  Shape whole(const Shape& shape) const { return with_extent(shape, axis, sharding.length()); }
  Shape part(const Shape& shape, int r) const {
    return with_extent(shape, axis, sharding.local_size(r));
  }
  void put(Dense& to, const Dense& part, int r) const {
    to.assign(axis, sharding.indices(r), part, iota(sharding.local_size(r)));
  }
  void take(Dense& to, const Dense& from, int r) const {
    to.assign(axis, iota(sharding.local_size(r)), from, sharding.indices(r));
  }

  int rank;
  int axis;
  int dim;
  bool even;
  Sharding sharding;
};

/// Sets the call of the scenario `s`.
#define CALL(...)                                                               \
  s.call = [=](const Group& g, [[maybe_unused]] const In& in, const Out& out) { \
    return __VA_ARGS__;                                                         \
  }

/// Small numbers, whose sums and products every type holds exactly.
inline Dense small_numbers(Dense dense) {
  const bool is_unsigned =
      dense.type.scalar >= Scalar::uint8 && dense.type.scalar <= Scalar::uint64;
  const std::vector<unsigned char> noise = dense.bytes;
  for (Index i = 0; i < dense.numbers(); ++i) {
    const int pick = noise[i] % 4;
    dense.set_number(i, is_unsigned ? pick % 3 : pick < 2 ? pick - 2 : pick - 1);
  }
  return dense;
}

inline double combined(Combine how, double a, double b) {
  return how == Combine::min ? std::min(a, b) : how == Combine::max ? std::max(a, b) : a + b;
}

void make_all_reduce(Scenario& s, const Group& group);
void make_reduce(Scenario& s, const Group& group);
void make_reduce_scatter(Scenario& s, const Group& group);
void make_scan(Scenario& s, const Group& group);
void make_exchange(Scenario& s, const Group& group);
void make_exchange_back(Scenario& s, const Group& group);
void make_exchange_by_buckets(Scenario& s, const Group& group);
void make_exchange_back_by_buckets(Scenario& s, const Group& group);
void make_migrate(Scenario& s, const Group& group);
void make_fill_ghosts(Scenario& s, const Group& group);
void make_fold_ghosts(Scenario& s, const Group& group);
void make_fill_halo(Scenario& s, const Group& group);
void make_fold_halo(Scenario& s, const Group& group);
void make_reshard_grid(Scenario& s, const Group& group);
void make_gather_grid(Scenario& s, const Group& group);
void make_scatter_grid(Scenario& s, const Group& group);
void make_copy_boxes(Scenario& s, const Group& group);
void make_copy_boxes_back(Scenario& s, const Group& group);

}  // namespace riffle::test
