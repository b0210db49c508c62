#pragma once

#include <memory>
#include <vector>

#include <riffle/index_list.hpp>
#include <riffle/tensor_list.hpp>

namespace riffle::detail {

/// Numbers that the library itself sends. A call that fails keeps them alive, as it does Views.
template <class T>
struct Integers {
  Integers() = default;
  explicit Integers(std::vector<T> initial) {
    auto owner = make_recycled<VectorOwner<T>>(std::move(initial));
    values_ = &owner->values;
    list.emplace_back(std::in_place, [&] { return describe_vector(*values_, std::move(owner)); });
  }

  std::vector<T>& values() const { return *values_; }

  Tensors list;

 private:
  std::vector<T>* values_ = nullptr;
};

}  // namespace riffle::detail
