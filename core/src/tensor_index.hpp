#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include <riffle/tensor.hpp>

namespace riffle::detail {

/// Finds those of many tensors that may overlap another. That takes about log n, even where they
/// interleave as the columns of one matrix do. It allocates nothing, since the caller has the
/// nodes.
///
/// Tensors that overlap have ranges of addresses that cross. They also do so with all addresses
/// taken modulo any number, and modulo the stride of a matrix's rows, its columns lie apart. So a
/// tensor is a box, with one axis for its addresses and one for each stride that leaves gaps. The
/// boxes are kept in a treap, each of whose subtrees knows its bounds.
class TensorIndex {
 public:
  static constexpr int most_moduli = 3;
  /// Unused ones are 0, which leaves addresses as they are. So does the first.
  using Moduli = std::array<Index, 1 + most_moduli>;
  /// A range modulo m begins below m, and may end past it.
  struct Ranges {
    Moduli begin;
    Moduli end;
  };

  /// A tensor with elements, and its place in an index. It must stay put while it is in one.
  class Node {
   public:
    explicit Node(const ConstTensor& its_tensor);
    const ConstTensor* tensor;

   private:
    friend TensorIndex;
    bool is_before(const Node& other) const;
    void update_bounds();

    Index neighbourhood_;  ///< The same for tensors of about one span that lie about that close.
    Moduli moduli_{};
    Ranges ranges_{};
    Ranges bounds_{};
    bool has_mixed_moduli_ = false;  ///< If so, only the first of the bounds holds.
    std::array<Node*, 2> children_{};
  };

  bool empty() const { return root_ == nullptr; }
  void insert(Node& node) noexcept { root_ = insert(root_, node); }
  void erase(Node& node) noexcept { root_ = erase(root_, node); }

  using Visit = std::function<void(const Node&)>;
  /// Visits all that overlap a tensor with elements, and a few that only come close.
  void search(const ConstTensor& tensor, const Visit& visit) const;

 private:
  struct Hull;
  class Search;
  static Node* insert(Node* tree, Node& node) noexcept;
  static Node* erase(Node* tree, Node& node) noexcept;
  static Node* join(Node* lower, Node* higher) noexcept;

  Node* root_ = nullptr;
};

}  // namespace riffle::detail
