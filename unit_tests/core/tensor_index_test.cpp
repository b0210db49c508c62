// The index of tensors, beside a comparison of all pairs.

#include "core/src/tensor_index.hpp"

#include <deque>
#include <set>

#include "core/src/overlap.hpp"
#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

using detail::TensorIndex;

/// A box of an array of one of a few shapes, perhaps with steps, or a range of its elements.
ConstTensor random_box(Random& random, const std::vector<short>& memory) {
  const Index side = random.one_in(2) ? 10 : 7;
  Shape strides{side * side, side, 1};
  Shape extents(3);
  Index first = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const Index step = random.between(1, 2);
    extents[axis] = random.between(1, 3);
    first += strides[axis] * random.below(side - step * (extents[axis] - 1));
    strides[axis] *= step;
  }
  const ConstTensor box = ConstTensor::wrap(&memory[first], extents, strides);
  const Index offset = random.below(box.size());
  return random.one_in(3) ? partial(box, offset, random.between(1, box.size() - offset)) : box;
}

TEST(Overlap, TheIndexFindsAllThatAComparisonOfEachDoes) {
  Random random(seed());
  const std::vector<short> memory(1000);
  std::deque<ConstTensor> tensors;
  std::deque<TensorIndex::Node> nodes;
  TensorIndex index;
  for (int step = 0; step < 1000; ++step) {
    const ConstTensor& tensor = tensors.emplace_back(random_box(random, memory));
    std::set<const ConstTensor*> found;
    index.search(tensor, [&](const TensorIndex::Node& node) { found.insert(node.tensor); });
    for (const TensorIndex::Node& node : nodes) {
      const bool is_found = found.erase(node.tensor) == 1;
      ASSERT_TRUE(is_found || !detail::overlap(tensor, *node.tensor)) << step;
    }
    ASSERT_TRUE(found.empty());
    index.insert(nodes.emplace_back(tensor));
    if (!random.one_in(2)) continue;
    index.erase(nodes.front());
    nodes.pop_front();
  }
}

TEST(Overlap, TheIndexSuspectsNoneOfManyColumnsPencilsOrRanges) {
  constexpr Index side = 60;
  const std::vector<char> memory(side * side * side);
  const ConstTensor whole =
      ConstTensor::wrap(memory.data(), {side, side, side}, {side * side, side, 1});
  for (int kind = 0; kind < 3; ++kind) {
    std::deque<ConstTensor> tensors;
    std::deque<TensorIndex::Node> nodes;
    TensorIndex index;
    int suspects = 0;
    for (Index i = 0; i < side * side; ++i) {
      tensors.push_back(kind == 0   ? ConstTensor::wrap(&memory[i], {side}, {side * side})
                        : kind == 1 ? ConstTensor::wrap(&memory[i / side * side * side + i % side],
                                                        {side}, {side})
                                    : partial(whole, 5 * i, 5));
      index.search(tensors.back(), [&](const TensorIndex::Node& /*node*/) { ++suspects; });
      index.insert(nodes.emplace_back(tensors.back()));
    }
    EXPECT_EQ(suspects, 0) << kind;
  }
}

}  // namespace
}  // namespace riffle::test
