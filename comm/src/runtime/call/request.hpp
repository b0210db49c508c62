#pragma once

#include <array>
#include <initializer_list>

#include <riffle/grid.hpp>
#include <riffle/tensor_list.hpp>

#include "comm/src/agreement/signature/operation.hpp"
#include "core/src/grid/state.hpp"
#include "core/src/sharding/rule.hpp"

namespace riffle::detail {

struct Geometry;

/// All the arguments of a call, which it borrows. Two requests that differ only in where their
/// tensors lie have the same plan.
struct Request {
  /// For a step of Riffle's own, whose plan depends on more than this says.
  Request(Operation kind) : operation(kind), can_repeat(false) {}
  /// The call's own lists must be these, or else parts of their tensors, in the order given.
  Request(Operation kind, const Tensors* first, const Tensors* second,
          std::initializer_list<int> its_numbers = {})
      : operation(kind), lists{first, second} {
    std::copy(its_numbers.begin(), its_numbers.end(), numbers.begin());
  }

  /// Null stands for none.
  Request& by(const Subject* subject) {
    subjects.push_back(subject);
    return *this;
  }
  Request& by(const Sharding* sharding) {
    return by(sharding != nullptr ? &sharding->rule() : nullptr);
  }
  Request& by(const Grids* grids) {
    if (grids == nullptr) return by(static_cast<const Subject*>(nullptr));
    // A list of one grid is for one field only, and the null shows where a list ends.
    for (std::size_t i = 0; i < grids->size(); ++i) by(&(*grids)[i].state());
    return grids->is_list() ? by(static_cast<const Subject*>(nullptr)) : *this;
  }

  std::size_t size_of_list(std::size_t list) const {
    return lists[list] != nullptr ? lists[list]->size() : 0;
  }
  std::size_t tensors() const { return size_of_list(0) + size_of_list(1); }
  /// Those of the second list follow those of the first.
  const ConstTensor& tensor(std::size_t i) const {
    return i < size_of_list(0) ? (*lists[0])[i] : (*lists[1])[i - size_of_list(0)];
  }

  Operation operation;
  bool can_repeat = true;
  std::array<const Tensors*, 2> lists{};
  std::array<int, 4> numbers{};
  SmallVector<const Subject*, 2> subjects;
  /// The one that ghosts are shifted in. It may change between two calls with one plan.
  const Geometry* cell = nullptr;
};

}  // namespace riffle::detail
