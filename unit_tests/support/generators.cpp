#include "unit_tests/support/generators.hpp"

#include <algorithm>
#include <array>

namespace riffle::test {
namespace {

/// 0, `count` sorted cuts, and `length`.
Shape random_bounds(Random& random, Index length, Index count) {
  Shape bounds{0, length};
  for (Index i = 0; i < count; ++i) bounds.push_back(random.between(0, length));
  std::sort(bounds.begin(), bounds.end());
  return bounds;
}

}  // namespace

Sharding random_sharding(Random& random, Index length, int ranks) {
  if (const int inner = 1 + random.below(ranks); ranks % inner == 0 && random.one_in(4)) {
    return Sharding::nested(random_sharding(random, length, ranks / inner), inner);
  }
  const auto remainder = static_cast<Remainder>(random.below(4));
  const int kind = random.below(7);
  const Shape bounds = random_bounds(random, length, kind == 4 ? ranks - 1 : random.below(8));
  if (kind == 0) return Sharding::blocks(length, ranks);
  if (kind == 1) return Sharding::striped(length, ranks, random.between(1, 4));
  if (kind == 2) return Sharding::zigzag(length, ranks, remainder);
  if (kind == 3) return Sharding::zigzag_documents(bounds, ranks, remainder);
  if (kind == 5)
    return Sharding::at_markers(length, Shape(bounds.begin() + 1, bounds.end() - 1), ranks);
  Shape sizes;
  std::vector<std::vector<Segment>> segments(ranks);
  for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
    sizes.push_back(bounds[i + 1] - bounds[i]);
    std::vector<Segment>& held = segments[random.below(ranks)];
    held.insert(random.one_in(2) ? held.begin() : held.end(), {bounds[i], sizes.back()});
  }
  return kind == 4 ? Sharding::from_sizes(sizes) : Sharding::from_segments(length, segments);
}

Index random_length(Random& random) {
  return random.one_in(3) ? random.between(0, 4) : random.between(5, random.one_in(4) ? 150 : 24);
}

ElementType random_type(Random& random, bool numbers_only) {
  constexpr std::array<ElementType, 17> types{{{Scalar::int8, 1},
                                               {Scalar::uint8, 1},
                                               {Scalar::int32, 4},
                                               {Scalar::uint32, 4},
                                               {Scalar::int64, 8},
                                               {Scalar::uint64, 8},
                                               {Scalar::half, 2},
                                               {Scalar::bfloat16, 2},
                                               {Scalar::float32, 4},
                                               {Scalar::float64, 8},
                                               {Scalar::complex64, 8},
                                               {Scalar::complex128, 16},
                                               {Scalar::int16, 2},
                                               {Scalar::uint16, 2},
                                               {Scalar::opaque, 3},
                                               {Scalar::opaque, 12},
                                               {Scalar::opaque, 40}}};
  return types[random.below(numbers_only ? 14 : 17)];
}

Combine random_combine(Random& random) {
  return random.one_in(3) ? Combine::add : static_cast<Combine>(random.below(4));
}

ElementType random_type_for(Random& random, Combine how) {
  const ElementType type = random_type(random, how != Combine::replace);
  const bool compares = how == Combine::min || how == Combine::max;
  return compares && type.scalar >= Scalar::complex64 ? element_type_of<float>() : type;
}

Shape random_shape(Random& random, int rank) {
  Shape shape(rank);
  for (Index& extent : shape) extent = random.one_in(40) ? 0 : random.between(1, rank > 4 ? 2 : 4);
  if (rank > 0 && rank < 4 && random.one_in(4)) shape[random.below(rank)] = random.between(8, 40);
  return shape;
}

Layout random_layout(Random& random) { return static_cast<Layout>(random.below(3)); }

RandomTuning::RandomTuning(Random& random) {
  if (random.one_in(3)) return;
  detail::Tuning& tuning = detail::tuning();
  tuning.chunk_bytes = 16 * random.between(4, 200);
  tuning.direct_run_bytes = random.between(1, 400);
  tuning.small_bytes = random.between(0, 3000);
  tuning.one_round_bytes = tuning.pair_round_bytes = random.between(0, 3000);
  tuning.prepared_ring_bytes = random.between(0, 3000);
  tuning.stage_radix = static_cast<int>(random.between(2, 5));
  tuning.whole_term_bytes = random.between(0, 300);
  tuning.least_part_bytes = random.between(1, 64);
  tuning.tiny_part_bytes = random.between(0, 30);
  tuning.long_part_bytes = random.between(0, 100);
  tuning.node_pair_bytes = random.between(0, 500);
  tuning.swept_face_bytes = random.between(0, 3000);
  tuning.lattice_leg_bytes = random.between(0, 300);
  tuning.few_partners = static_cast<int>(random.between(1, 9));
  tuning.relayed_bytes = random.between(0, 3000);
  tuning.message_bytes = 16 * random.between(16, 200);
  tuning.staging_bytes = 16 * random.between(64, 400);
  tuning.zero_copy_bytes = random.between(0, 1000);
  tuning.stretch_bytes = random.between(16, 300);
  tuning.coalesce_bytes = random.between(0, 1000);
  tuning.listed_box_bytes = random.between(0, 400);
  tuning.thread_bytes = random.between(64, 1000);
  if (random.one_in(2)) tuning.mpi_count = random.between(100, 2000);
  if (random.one_in(2)) tuning.one_round_ranks = 0;
  if (random.one_in(2)) tuning.whole_group_ranks = 0;
  if (random.one_in(2)) tuning.cache_bytes = 0;
}

}  // namespace riffle::test
