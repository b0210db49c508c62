#include "unit_tests/support/scenario.hpp"

namespace riffle::test {

Scenario::Scenario(const Group& group, std::uint64_t seed, int round)
    : random(seed),
      own_random(seed * 1000 + group.rank()),
      me(group.rank()),
      ranks(group.size()),
      nccl(test_memory() == Memory::device && group.backend(Memory::device) == "nccl"),
      tensors(1 + random.below(3)),
      seed_(seed),
      round_(round) {}

Dense RowBlocks::stored(const Dense& dense) const {
  if (lanes == 0) return dense;
  const Index blocks = (first + rows) / lanes + 1;
  Dense padded = Dense::noise(dense.type, with_extent(dense.shape, 0, blocks * lanes), 7);
  padded.assign(0, iota(rows, first), dense, iota(rows));
  padded.shape[0] = lanes;
  padded.shape.insert(padded.shape.begin(), blocks);
  return padded;
}

void Scenario::add(const Dense& in, const Dense& before, const Dense& after) {
  const auto blocks_for = [&](const Dense& dense) {
    if (!may_block_rows || !random.one_in(3)) return RowBlocks();
    return RowBlocks{own_random.between(1, 8), own_random.below(10), dense.shape[0]};
  };
  in_values_.push_back(in_blocks_.emplace_back(blocks_for(in)).stored(in));
  out_values_.push_back(out_blocks_.emplace_back(blocks_for(before)).stored(before));
  expected_.push_back(out_blocks_.back().stored(after));
  Random& layouts = own_layouts ? own_random : random;
  in_.emplace_back(in_values_.back(), random_layout(layouts), &own_random);
  Random shared(seed_ + out_.size());
  out_.emplace_back(out_values_.back(), random_layout(layouts),
                    shares_strides ? &shared : &own_random);
}

Dense Scenario::data(int rank, ElementType type, const Shape& shape) const {
  return Dense::noise(type, shape, ((seed_ * 8 + in_.size()) * 64 + rank) + (Index{round_} << 40));
}

Task Scenario::start(const Group& group) const {
  std::vector<ConstTensor> in;
  std::vector<Tensor> out;
  for (std::size_t i = 0; i < in_.size(); ++i) {
    in.push_back(in_blocks_[i].rows_of(in_[i].tensor()));
    out.push_back(out_blocks_[i].rows_of(out_[i].tensor()));
  }
  return call(group, in, out);
}

Prepared Scenario::prepare(const Group& group) const {
  return riffle::prepare(group, [&](const Group& recording) { start(recording); });
}

void Scenario::refill(const Scenario& other) {
  for (std::size_t i = 0; i < in_.size(); ++i) {
    in_[i].write(other.in_values_[i]);
    out_[i].write(other.out_values_[i]);
  }
  in_values_ = other.in_values_;
  expected_ = other.expected_;
}

std::vector<Array> Scenario::spoil() const {
  std::vector<Array> arrays;
  for (std::size_t i = 0; i < in_.size(); ++i) {
    arrays.emplace_back(in_[i]).write(
        Dense::noise(in_values_[i].type, in_values_[i].shape, ~seed_));
    arrays.emplace_back(out_[i]).write(Dense::noise(expected_[i].type, expected_[i].shape, ~seed_));
  }
  return arrays;
}

std::string Scenario::verify(bool in_stream_order) const {
  for (std::size_t i = 0; i < in_.size(); ++i) {
    const std::string tensor = std::to_string(i) + ", " + to_string(expected_[i].type) + " " +
                               ::testing::PrintToString(expected_[i].shape);
    if (out_[i].read(in_stream_order).bytes != expected_[i].bytes) return "wrong output " + tensor;
    if (in_[i].read(in_stream_order).bytes != in_values_[i].bytes) return "changed input " + tensor;
  }
  return {};
}

}  // namespace riffle::test
