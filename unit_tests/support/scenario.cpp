#include "unit_tests/support/scenario.hpp"

namespace riffle::test {

Scenario::Scenario(const Group& group, std::uint64_t seed)
    : random(seed),
      own_random(seed * 1000 + group.rank()),
      me(group.rank()),
      ranks(group.size()),
      nccl(test_memory() == Memory::device && group.backend(Memory::device) == "nccl"),
      tensors(1 + random.below(3)),
      seed_(seed) {}

void Scenario::add(const Dense& in, const Dense& before, const Dense& after) {
  Random& layouts = own_layouts ? own_random : random;
  in_.emplace_back(in, random_layout(layouts), &own_random);
  out_.emplace_back(before, random_layout(layouts), &own_random);
  in_values_.push_back(in);
  expected_.push_back(after);
}

Dense Scenario::data(int rank, ElementType type, const Shape& shape) const {
  return Dense::noise(type, shape, (seed_ * 8 + in_.size()) * 64 + rank);
}

Task Scenario::start(const Group& group) const {
  std::vector<ConstTensor> in;
  std::vector<Tensor> out;
  for (std::size_t i = 0; i < in_.size(); ++i) {
    in.push_back(in_[i].tensor());
    out.push_back(out_[i].tensor());
  }
  return call(group, in, out);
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
