#pragma once

#include <functional>
#include <string>

#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {

/// How the rows of a tensor are stored in blocks, if they are.
struct RowBlocks {
  /// As `[blocks, lanes, components...]`, with noise in the rows around its own.
  Dense stored(const Dense& dense) const;
  Tensor rows_of(const Tensor& blocks) const {
    return lanes > 0 ? blocked_rows(blocks, rows, first) : blocks;
  }

  Index lanes = 0;
  Index first = 0;
  Index rows = 0;
};

/// One random call and its right result. Every rank makes it from the same seed, and so knows
/// every other rank's data.
class Scenario {
 public:
  /// Scenarios that differ in `round` alone make the same call with other data.
  Scenario(const Group& group, std::uint64_t seed, int round = 0);

  /// Adds a tensor to the call. Layout types are drawn alike on all ranks, and strides apart.
  void add(const Dense& in, const Dense& before, const Dense& after);
  /// The same rank's same data, whoever asks.
  Dense data(int rank, ElementType type, const Shape& shape) const;
  /// Anything but the right answer.
  Dense poison(ElementType type, const Shape& shape) const { return data(-1, type, shape); }
  /// `axis` of a tensor with `rank` axes, counted from either end.
  int dim(int axis, int rank) { return random.one_in(2) ? axis : axis - rank; }

  Task start(const Group& group) const;
  Prepared prepare(const Group& group) const;
  /// Takes the data, and the right result, of another round.
  void refill(const Scenario& other);
  /// Overwrites all its tensors, and returns them.
  std::vector<Array> spoil() const;
  /// Empty if the outputs are right and the inputs unchanged.
  std::string verify(bool in_stream_order = false) const;

  Random random;
  Random own_random;
  int me;
  int ranks;
  bool nccl;
  int tensors;
  /// Set where ranks may have different layout types.
  bool own_layouts = false;
  /// Set for outputs whose strides have the same order on all ranks.
  bool shares_strides = false;
  /// Set where tensors may be `blocked_rows`.
  bool may_block_rows = false;
  std::function<Task(const Group&, const In&, const Out&)> call;

 private:
  std::uint64_t seed_;
  int round_;
  std::vector<Array> in_;
  std::vector<Array> out_;
  std::vector<RowBlocks> in_blocks_;
  std::vector<RowBlocks> out_blocks_;
  std::vector<Dense> in_values_;
  std::vector<Dense> out_values_;
  std::vector<Dense> expected_;
};

struct Recipe {
  const char* name;
  void (*make)(Scenario&, const Group&);
  bool uses_group = true;
};

/// One for each operation.
const std::vector<Recipe>& recipes();

}  // namespace riffle::test
