#pragma once

#include <functional>
#include <map>
#include <string>

#include <riffle/tensor_list.hpp>

#include "core/src/containers.hpp"

// The tensors of all pending tasks in the process, so that no other call uses them meanwhile.
namespace riffle::detail {

/// The elements that a call reads and writes.
class Footprint {
 public:
  using Test = std::function<bool(const ConstTensor&)>;

  Footprint(const Tensors* inputs, const Tensors* outputs) : in(inputs), out(outputs) {}

  /// Whether `test` holds for any part that the call reads, or writes, of one of its tensors.
  virtual bool any_part(const ConstTensor& tensor, bool /*written*/, const Test& test) const {
    return test(tensor);
  }
  /// For a pending call, as in "all_reduce". Null if it has failed, and so uses nothing any more.
  virtual const char* pending_name() const { return nullptr; }

  /// Null stands for a list that this rank does not use.
  const Tensors* in;
  const Tensors* out;
};

/// Throws `InvalidArgument` if a call reads what a pending task writes, or writes what one uses.
void require_unclaimed(const Footprint& call);

/// A task's hold on its call's tensors. Holding and releasing allocate nothing.
class Claim {
 public:
  /// The footprint, and its lists, must outlive this.
  explicit Claim(const Footprint& call);
  Claim(Claim&&) = default;
  Claim& operator=(Claim&&) = delete;
  ~Claim() { release(); }

  void hold();
  void release() noexcept;

  struct Entry {
    const Footprint* call;
    const ConstTensor* tensor;
    Index end;
  };
  /// The kind of tensor, by its span and by whether it is written, and then its address.
  using Key = std::pair<int, Index>;
  using Registry = std::multimap<Key, Entry, std::less<>, Recycling<std::pair<const Key, Entry>>>;

 private:
  struct Place {
    Registry::node_type idle;  ///< Empty while it is held.
    Registry::iterator held;
  };

  RecycledVector<Place> places_;
};

}  // namespace riffle::detail
