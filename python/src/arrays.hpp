#pragma once

#include <riffle/index_list.hpp>
#include <riffle/tensor_list.hpp>

#include "python/src/binding.hpp"

namespace riffle::python {

/// A parameter that takes a sequence of integers, or an array of them.
struct Integers {
  nb::handle object;
  bool may_be_bool = false;  ///< Otherwise a list of `bool` is taken for a mask, and refused.
};

/// Describes the arrays of one call to the library, without copying them. The descriptions keep
/// them alive. It notes their stream and their GPU on the way.
class Arrays {
 public:
  explicit Arrays(const char* call) : call_(call) {}

  /// Each takes one array, a list or a tuple of them, or None. Unless it is switched off, a tensor
  /// that autograd is following is refused, since its caller would have recorded the call.
  In inputs(nb::handle arrays);
  Out outputs(nb::handle arrays);

  /// For an array that gradients do not flow through, or that they pass unchanged.
  ConstTensor parameter(nb::handle array, const char* name);
  Tensor changed(nb::handle array, const char* name);
  IndexList integers(Integers list, const char* name);

  /// PyTorch's current stream, if there has been a tensor of its on a GPU.
  const Stream& stream() const { return stream_; }
  /// The group on that stream. It must be on the same GPU as the arrays.
  Group on(const PyGroup& group) const;

 private:
  struct Role {
    const char* name;
    int index;  ///< In its list, or -1.
    bool is_written;
    bool may_need_gradient;
  };

  template <class Element>
  detail::TensorList<Element> list_of(nb::handle arrays, const char* name);
  detail::TensorFields describe(nb::handle array, const Role& role);
  nb::object export_from_torch(nb::handle tensor, const Role& role) const;
  [[noreturn]] void explain_refusal(nb::handle array, const Role& role) const;
  template <class... Parts>
  [[noreturn]] void refuse_as(const Role& role, const Parts&... parts) const;

  const char* call_;
  Stream stream_;
  int device_ = -1;
};

}  // namespace riffle::python

template <>
struct nanobind::detail::type_caster<riffle::python::Integers> {
  NB_TYPE_CASTER(riffle::python::Integers, const_name("collections.abc.Iterable[int]"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = source;
    return true;
  }
};
