// Rows of a multiple of 16 bytes, whose numbers a GPU combines several at a time. Random shapes are
// seldom that wide. All values are small integers, which every type holds exactly.
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

constexpr Index wide_row = 24;

class WideRows : public ::testing::TestWithParam<ElementType> {
 protected:
  /// `value(row, column)` gives each number, where rows run over all axes but the last.
  template <class Value>
  static Dense numbers(Shape shape, const Value& value) {
    shape.push_back(wide_row);
    Dense dense = Dense::noise(GetParam(), shape, 0);
    for (Index i = 0; i < dense.numbers(); ++i) {
      dense.set_number(i, static_cast<double>(value(i / wide_row, i % wide_row)));
    }
    return dense;
  }

  static Index term(Index row, Index column) { return 1 + (3 * row + column) % 7; }
};

// Each rank asks for the next rank's row 0 six times, and for its row 2 once.
TEST_P(WideRows, AreFoldedIntoTheirOwners) {
  const Index first = Index{3} * ((me() + 1) % world().size());
  Shape wanted(7, first);
  wanted[6] = first + 2;
  const Route route = Route::by_request(
      world(), Sharding::blocks(Index{3} * world().size(), world().size()), wanted);
  for (const Combine how : {Combine::add, Combine::max}) {
    const Array out(numbers({3}, term));
    exchange_back(world(), route, Array(numbers({7}, term)).tensor(), out.tensor(), how);
    const auto expected = [&](Index row, Index column) {
      Index total = term(row, column);
      for (Index copy = 0; copy < 7; ++copy) {
        if (wanted[copy] - first != row) continue;
        const Index value = term(copy, column);
        total = how == Combine::add ? total + value : std::max(total, value);
      }
      return total;
    };
    EXPECT_EQ(out.read().bytes, numbers({3}, expected).bytes);
  }
}

// Both rows go to all six buckets, with the weights 0 to 5.
TEST_P(WideRows, ComeBackFromTheirBucketsWithWeights) {
  const Array ids = Array::of<int>({2, 6}, {0, 1, 2, 3, 4, 5, 5, 4, 3, 2, 1, 0});
  const Array weights = Array::of<float>({2, 6}, {0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5});
  const Route route = Route::by_buckets(world(), Sharding::blocks(6, world().size()), ids.tensor());
  const Array arrived(numbers({route.rows_out()}, term));
  const Array out(numbers({2}, term));
  exchange(world(), route, out.tensor(), arrived.tensor());
  exchange_back(world(), route, arrived.tensor(), out.tensor(), weights.tensor());
  const auto expected = [](Index row, Index column) { return 16 * term(row, column); };
  EXPECT_EQ(out.read().bytes, numbers({2}, expected).bytes);
}

// Each rank has one cell, to which all eight of its ghosts come back from some rank.
TEST_P(WideRows, AreFoldedFromAHalo) {
  const Grid grid =
      Grid::blocks({world().size(), 1}, {world().size(), 1}).periodic({1, 1}).with_halo({1, 1});
  const Array field(numbers({3, 3}, term));
  fold_halo(world(), grid, field.tensor());
  const auto expected = [](Index cell, Index column) {
    Index total = 0;
    for (Index other = 0; other < 9; ++other) total += term(other, column);
    return cell == 4 ? total : term(cell, column);
  };
  EXPECT_EQ(field.read().bytes, numbers({3, 3}, expected).bytes);
}

INSTANTIATE_TEST_SUITE_P(Of, WideRows,
                         ::testing::Values(element_type_of<Half>(), element_type_of<BFloat16>(),
                                           element_type_of<float>(), element_type_of<double>()),
                         [](const auto& each) { return to_string(each.param); });

}  // namespace
}  // namespace riffle::test
