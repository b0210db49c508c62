#pragma once

#include <functional>
#include <string>

#include <riffle/tensor_list.hpp>

#include "core/src/containers.hpp"
#include "core/src/tensor_index.hpp"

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

  struct Entry : TensorIndex::Node {
    const Footprint* call;
    bool is_written;
    bool is_held;
  };

 private:
  RecycledVector<Entry> entries_;
};

}  // namespace riffle::detail
