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
  explicit Integers(std::vector<T> initial)
      : owner(make_recycled<VectorOwner<T>>(std::move(initial))),
        list{ConstTensor(describe_vector(owner))} {}

  std::vector<T>& values() const { return owner->values; }

  std::shared_ptr<VectorOwner<T>> owner;
  Tensors list;
};

}  // namespace riffle::detail
