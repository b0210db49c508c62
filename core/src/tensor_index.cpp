#include "core/src/tensor_index.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/src/arithmetic.hpp"

namespace riffle::detail {

/// The least box of a tensor that holds all its elements, in bytes.
struct TensorIndex::Hull {
  explicit Hull(const ConstTensor& tensor)
      : address(static_cast<Index>(reinterpret_cast<std::uintptr_t>(tensor.data()))),
        element(tensor.type().size) {
    bool is_narrowed = tensor.is_partial();
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      const Index stride = tensor.stride(axis) * element;
      Index extent = tensor.extent(axis);
      if (is_narrowed) {
        Index row = 1;
        for (int later = axis + 1; later < tensor.rank(); ++later) row *= tensor.extent(later);
        const Index first = tensor.offset() / row % extent;
        extent = (tensor.offset() + tensor.size() - 1) / row % extent - first + 1;
        address += first * stride;
        is_narrowed = extent == 1;
      }
      if (extent > 1) axes[count++] = {stride, extent - 1};
    }
  }

  /// The strides that leave gaps.
  Moduli moduli() const {
    Moduli found{};
    int next = 1;
    for (int i = 0; i < count && next <= TensorIndex::most_moduli; ++i) {
      Index covered = element;
      for (int j = 0; j < count; ++j)
        covered += axes[j].stride < axes[i].stride ? axes[j].stride * axes[j].steps : 0;
      if (axes[i].stride > covered) found[next++] = axes[i].stride;
    }
    return found;
  }

  Ranges modulo(const Moduli& moduli) const {
    Ranges ranges{};
    for (std::size_t m = 0; m < moduli.size() && (m == 0 || moduli[m] > 0); ++m) {
      const auto reduced = [&](Index bytes) { return m == 0 ? bytes : bytes % moduli[m]; };
      ranges.begin[m] = reduced(address);
      ranges.end[m] = ranges.begin[m] + element;
      for (int i = 0; i < count; ++i) ranges.end[m] += axes[i].steps * reduced(axes[i].stride);
    }
    return ranges;
  }

  struct Axis {
    Index stride;
    Index steps;
  };
  Index address;
  Index element;
  int count = 0;
  std::array<Axis, max_rank> axes;
};

namespace {

std::uint64_t priority_of(const TensorIndex::Node* node) {
  return mix(mix(1, reinterpret_cast<std::uintptr_t>(node)), 0);
}

}  // namespace

TensorIndex::Node::Node(const ConstTensor& its_tensor) : tensor(&its_tensor) {
  const Hull hull(its_tensor);
  moduli_ = hull.moduli();
  ranges_ = hull.modulo(moduli_);
  const Index span = Index{1} << (63 - __builtin_clzll(ranges_.end[0] - ranges_.begin[0]));
  neighbourhood_ = ranges_.begin[0] & -span;
}

// Columns of one matrix follow each other, and have nothing else in between.
bool TensorIndex::Node::is_before(const Node& other) const {
  const auto key = [](const Node& node) {
    const Moduli& begin = node.ranges_.begin;
    return std::tuple(node.neighbourhood_, node.moduli_, begin[3], begin[2], begin[1], begin[0],
                      reinterpret_cast<std::uintptr_t>(&node));
  };
  return key(*this) < key(other);
}

void TensorIndex::Node::update_bounds() {
  bounds_ = ranges_;
  has_mixed_moduli_ = false;
  for (const Node* child : children_) {
    if (child == nullptr) continue;
    has_mixed_moduli_ = has_mixed_moduli_ || child->has_mixed_moduli_ || child->moduli_ != moduli_;
    for (std::size_t m = 0; m < moduli_.size(); ++m) {
      bounds_.begin[m] = std::min(bounds_.begin[m], child->bounds_.begin[m]);
      bounds_.end[m] = std::max(bounds_.end[m], child->bounds_.end[m]);
    }
  }
}

TensorIndex::Node* TensorIndex::insert(Node* tree, Node& node) noexcept {
  if (tree == nullptr) {
    node.children_ = {};
    node.update_bounds();
    return &node;
  }
  const int side = node.is_before(*tree) ? 0 : 1;
  Node* const child = insert(tree->children_[side], node);
  const bool rises = priority_of(child) > priority_of(tree);
  tree->children_[side] = rises ? std::exchange(child->children_[1 - side], tree) : child;
  tree->update_bounds();
  if (!rises) return tree;
  child->update_bounds();
  return child;
}

TensorIndex::Node* TensorIndex::erase(Node* tree, Node& node) noexcept {
  if (tree == &node) return join(node.children_[0], node.children_[1]);
  Node*& child = tree->children_[node.is_before(*tree) ? 0 : 1];
  child = erase(child, node);
  tree->update_bounds();
  return tree;
}

TensorIndex::Node* TensorIndex::join(Node* lower, Node* higher) noexcept {
  if (lower == nullptr || higher == nullptr) return lower != nullptr ? lower : higher;
  Node* const top = priority_of(lower) > priority_of(higher) ? lower : higher;
  if (top == lower) {
    lower->children_[1] = join(lower->children_[1], higher);
  } else {
    higher->children_[0] = join(lower, higher->children_[0]);
  }
  top->update_bounds();
  return top;
}

class TensorIndex::Search {
 public:
  Search(const ConstTensor& tensor, const Visit& visit)
      : hull_(tensor), ranges_(hull_.modulo(moduli_)), visit_(visit) {}

  void descend(const Node* tree) {
    if (tree == nullptr ||
        !crosses(tree->bounds_, tree->has_mixed_moduli_ ? Moduli{} : tree->moduli_))
      return;
    descend(tree->children_[0]);
    if (crosses(tree->ranges_, tree->moduli_)) visit_(*tree);
    descend(tree->children_[1]);
  }

 private:
  bool crosses(const Ranges& other, const Moduli& moduli) {
    if (ranges_.begin[0] >= other.end[0] || other.begin[0] >= ranges_.end[0]) return false;
    if (moduli[1] > 0 && moduli != moduli_) ranges_ = hull_.modulo(moduli_ = moduli);
    for (std::size_t m = 1; m < moduli.size() && moduli[m] > 0; ++m) {
      // On a circle, two ranges cross if either begins within the other.
      const Index ahead = (other.begin[m] - ranges_.begin[m] + moduli[m]) % moduli[m];
      if (ahead >= ranges_.end[m] - ranges_.begin[m] &&
          moduli[m] - ahead >= other.end[m] - other.begin[m])
        return false;
    }
    return true;
  }

  Hull hull_;
  Moduli moduli_{};  ///< Those that `ranges_` is for.
  Ranges ranges_;
  const Visit& visit_;
};

void TensorIndex::search(const ConstTensor& tensor, const Visit& visit) const {
  if (root_ != nullptr) Search(tensor, visit).descend(root_);
}

}  // namespace riffle::detail
