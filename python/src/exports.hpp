#pragma once

#include <optional>

#include <riffle/tensor.hpp>

#include "python/src/binding.hpp"

// How the memory of each kind of array is found. These throw `Unreadable`.
namespace riffle::python {

/// The rest of a sentence about an array, such as "is read-only".
struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Exported {
  detail::TensorFields fields;  ///< They have no owner yet.
  nb::object keeper;            ///< The memory lasts as long as this does.
  int device = -1;
  bool is_read_only = false;
};

bool is_tensor(nb::handle object);
bool is_numpy_array(nb::handle object);
/// Whether a tensor needs gradients, and autograd is on.
bool is_followed(nb::handle tensor);
/// An ordinary tensor is a dense one of real floats, of no subclass, that only reverse mode can
/// see. Nothing for any other object. PyTorch need not have been imported.
std::optional<Exported> describe_ordinary(nb::handle object);
/// Whether something other than the backward pass may be recording what happens to tensors.
bool is_torch_watching();
/// Whether PyTorch's dispatcher would only pass these arguments of an operator on to its kernel.
bool need_no_dispatch(nb::handle arguments);

/// With `may_copy`, a tensor whose elements are not plainly in memory is exported as a copy. One
/// that has a tangent, or that `torch.func` follows, is refused unless the call
/// `ignores_derivatives`.
Exported export_tensor(nb::handle tensor, bool is_written, bool may_copy, bool ignores_derivatives,
                       bool is_watched);
/// For one that has just been found ordinary, or that `is_new` and has been made like such a one.
std::optional<Exported> export_ordinary(nb::handle tensor, bool is_new);
Exported export_numpy_array(nb::handle array, bool is_written);

/// The GPU that any other array is on, or -1.
int device_of(nb::handle array);
/// Its library makes `stream`, which is for an array on a GPU, wait for the work on the array.
Exported export_by_dlpack(nb::handle array, std::optional<void*> stream);

/// While it lasts, PyTorch's profiler shows a call of that name. PyTorch must have been imported.
class ProfiledCall {
 public:
  explicit ProfiledCall(const char* name);
  ProfiledCall(ProfiledCall&&) = default;
  ProfiledCall& operator=(ProfiledCall&&) = delete;
  ~ProfiledCall();

 private:
  nb::object region_;
};

}  // namespace riffle::python
