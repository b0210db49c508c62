#include "python/src/arrays.hpp"

#include <nanobind/ndarray.h>

namespace riffle::python {
namespace {

/// What is used of PyTorch, which only the program ever imports.
struct Torch {
  explicit Torch(nb::handle torch)
      : tensor_type(torch.attr("Tensor")),
        to_dlpack(nb::module_::import_("torch.utils.dlpack").attr("to_dlpack")),
        is_grad_enabled(torch.attr("is_grad_enabled")),
        increment_version(torch.attr("autograd").attr("graph").attr("increment_version")),
        current_stream(torch.attr("cuda").attr("current_stream")) {}

  /// Null unless the object is one of its tensors.
  static const Torch* of(nb::handle object) {
    static const Torch* known =
        nullptr;  // It is never destroyed, since Python may be gone by then.
    if (known == nullptr) {
      const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
      if (!torch || !nb::hasattr(torch, "Tensor")) return nullptr;
      known = new Torch(torch);
    }
    auto* const type = reinterpret_cast<PyTypeObject*>(known->tensor_type.ptr());
    return PyType_IsSubtype(Py_TYPE(object.ptr()), type) != 0 ? known : nullptr;
  }

  nb::object tensor_type;
  nb::object to_dlpack;  ///< Many times faster than a tensor's `__dlpack__`.
  nb::object is_grad_enabled;
  nb::object increment_version;
  nb::object current_stream;
  nb::object requires_grad = nb::steal(PyUnicode_InternFromString("requires_grad"));
  nb::object is_conj = nb::steal(PyUnicode_InternFromString("is_conj"));
  nb::object is_neg = nb::steal(PyUnicode_InternFromString("is_neg"));
};

using AnyArray = nb::ndarray<nb::ro>;

/// nanobind takes the GIL to let go of an array, so any thread may end this.
struct ArrayOwner final : detail::Owner {
  ~ArrayOwner() override {
    if (is_exiting) static_cast<void>(new AnyArray(std::move(array)));  // Python may be gone.
  }
  std::string label() const override { return {}; }
  AnyArray array;
};

std::optional<ElementType> type_of(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  struct Known {
    Code code;
    std::uint8_t bits;
    Scalar scalar;
  };
  static constexpr Known known[]{
      {Code::Float, 32, Scalar::float32},     {Code::Float, 64, Scalar::float64},
      {Code::Float, 16, Scalar::half},        {Code::Bfloat, 16, Scalar::bfloat16},
      {Code::Int, 8, Scalar::int8},           {Code::Int, 16, Scalar::int16},
      {Code::Int, 32, Scalar::int32},         {Code::Int, 64, Scalar::int64},
      {Code::UInt, 8, Scalar::uint8},         {Code::UInt, 16, Scalar::uint16},
      {Code::UInt, 32, Scalar::uint32},       {Code::UInt, 64, Scalar::uint64},
      {Code::Complex, 64, Scalar::complex64}, {Code::Complex, 128, Scalar::complex128},
      {Code::Bool, 8, Scalar::boolean}};
  for (const auto& [code, bits, scalar] : known) {
    if (dtype.code != static_cast<int>(code) || dtype.bits != bits || dtype.lanes != 1) continue;
    return ElementType{scalar, static_cast<std::uint32_t>(bits / 8)};
  }
  return std::nullopt;
}

std::optional<Memory> memory_of(int device_type) {
  switch (device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
    case nb::device::rocm_host::value: return Memory::host;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
    case nb::device::rocm::value: return Memory::device;
    default: return std::nullopt;
  }
}

bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

/// A `range` or a generator costs its caller nothing, and is expanded here.
constexpr std::size_t most_lazy_integers = 100'000'000;

/// Only a subclass that is written in Python can be one, which spares plain arrays the lookup.
bool is_masked_array(nb::handle object) {
  if (!PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_HEAPTYPE)) return false;
  const nb::handle masked = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy.ma");
  return masked && nb::isinstance(object, masked.attr("MaskedArray"));
}

std::string words_for(nb::handle object) { return nb::str(object).c_str(); }

}  // namespace

template <class... Parts>
void Arrays::refuse_as(const Role& role, const Parts&... parts) const {
  refuse("riffle.", call_, ": ", role.name, role.index >= 0 ? " " + std::to_string(role.index) : "",
         ' ', parts...);
}

void Arrays::explain_refusal(nb::handle array, const Role& role) const {
  if (!nb::hasattr(array, "dtype")) {
    refuse_as(role, "is of type ", nb::inst_name(array).c_str(),
              ", and not a NumPy array, a PyTorch tensor or anything else with DLPack");
  }
  refuse_as(
      role, "has dtype ", words_for(array.attr("dtype")),
      ", and Riffle cannot read it. It takes bool, integers, float16, bfloat16, float32, "
      "float64, complex64 and complex128, in native byte order and at strides of whole elements");
}

nb::object Arrays::export_from_torch(nb::handle tensor, const Role& role) const {
  const Torch& torch = *Torch::of(tensor);
  if (!role.may_need_gradient && tensor.attr(torch.requires_grad).is(Py_True) &&
      torch.is_grad_enabled().is(Py_True)) {
    refuse_as(role,
              "requires gradients, which a call with out= or a prepared call cannot record. "
              "Detach it, or use torch.no_grad()");
  }
  // So that autograd notices if it had saved the old values.
  if (role.is_written) torch.increment_version(tensor);
  try {
    return torch.to_dlpack(tensor);
  } catch (const nb::python_error& error) {
    refuse_as(role, "is not a dense tensor in host or GPU memory: ", words_for(error.value()));
  }
}

detail::TensorFields Arrays::describe(nb::handle object, const Role& role) {
  const Torch* const torch = Torch::of(object);
  if (torch == nullptr && is_masked_array(object)) {
    refuse_as(role, "is a masked array, whose mask would be ignored; pass x.filled(value)");
  }
  const nb::object source = torch != nullptr ? export_from_torch(object, role) : nb::borrow(object);
  const auto owner = detail::make_recycled<ArrayOwner>();
  AnyArray& array = owner->array;
  if (nb::ndarray<> writable; role.is_written && nb::try_cast(source, writable, false)) {
    array = AnyArray(writable);
  } else if (!nb::try_cast(source, array, false)) {
    explain_refusal(object, role);
  } else if (role.is_written) {
    refuse_as(role, "is read-only");
  }

  const std::optional<ElementType> type = type_of(array.dtype());
  const std::optional<Memory> memory = memory_of(array.device_type());
  if (!type) explain_refusal(object, role);
  const bool is_complex = type->scalar >= Scalar::complex64;
  if (torch != nullptr && (object.attr(torch->is_neg)().is(Py_True) ||
                           (is_complex && object.attr(torch->is_conj)().is(Py_True)))) {
    refuse_as(role, "is lazily conjugated or negated; call resolve_conj() or resolve_neg() first");
  }
  if (!memory) refuse_as(role, "is on a device that is neither a CUDA nor a ROCm GPU");
  if (array.ndim() > max_rank)
    refuse_as(role, "has ", array.ndim(), " axes, of at most ", max_rank);
  detail::TensorFields fields{
      array.data(), *type, *memory, Layout::strided, static_cast<int>(array.ndim()), {}, {}, owner};
  for (int axis = 0; axis < fields.rank; ++axis) {
    fields.extents[axis] = static_cast<Index>(array.shape(axis));
    fields.strides[axis] = array.shape(axis) > 1 && array.size() > 0 ? array.stride(axis) : 1;
    if (fields.strides[axis] >= 0) continue;
    refuse_as(role, "has a negative stride on axis ", axis, ", as x[::-1] has; pass a copy");
  }

  if (*memory == Memory::device && device_ < 0) {
    device_ = array.device_id();
    if (torch != nullptr) {
      const nb::object handle = torch->current_stream(device_).attr("cuda_stream");
      stream_ = Stream(PyLong_AsVoidPtr(handle.ptr()));
    }
  } else if (*memory == Memory::device && device_ != array.device_id()) {
    refuse_as(role, "is on GPU ", array.device_id(), ", but another array is on GPU ", device_);
  }
  return fields;
}

template <class Element>
detail::TensorList<Element> Arrays::list_of(nb::handle arrays, const char* name) {
  constexpr bool is_written = std::is_same_v<Element, Tensor>;
  if (arrays.is_none()) return {};
  if (!is_sequence(arrays)) return Element(describe(arrays, {name, 0, is_written, false}));
  if (nb::len(arrays) == 1) return Element(describe(arrays[0], {name, 0, is_written, false}));
  std::vector<Element> tensors;
  tensors.reserve(nb::len(arrays));
  for (const nb::handle array : arrays) {
    tensors.emplace_back(
        describe(array, {name, static_cast<int>(tensors.size()), is_written, false}));
  }
  return tensors;
}

In Arrays::inputs(nb::handle arrays) { return list_of<ConstTensor>(arrays, "input"); }

Out Arrays::outputs(nb::handle arrays) { return list_of<Tensor>(arrays, "output"); }

ConstTensor Arrays::parameter(nb::handle array, const char* name) {
  return ConstTensor(describe(array, {name, -1, false, true}));
}

Tensor Arrays::changed(nb::handle array, const char* name) {
  return Tensor(describe(array, {name, -1, true, true}));
}

IndexList Arrays::integers(Integers list, const char* name) {
  if (nb::hasattr(list.object, "__dlpack__")) return parameter(list.object, name);
  const Role role{name, -1, false, false};
  const auto admit = [&, is_lazy = !is_sequence(list.object)](std::size_t count) {
    if (!is_lazy || count <= most_lazy_integers) return;
    refuse_as(role, "yields more than ", most_lazy_integers, " integers; pass an array");
  };
  std::vector<Index> values;
  try {
    admit(nb::len_hint(list.object));
    for (const nb::handle value : list.object) {
      admit(values.size() + 1);
      if (PyBool_Check(value.ptr()) && !list.may_be_bool) {
        refuse_as(role, "must be integers, and not bool; numpy.flatnonzero gives those of a mask");
      }
      const nb::object integer = nb::steal(PyNumber_Index(value.ptr()));
      values.push_back(integer ? PyLong_AsLongLong(integer.ptr()) : 0);
      if (PyErr_Occurred() != nullptr) throw nb::python_error();
    }
  } catch (const nb::python_error& error) {
    refuse_as(role, "must be integers that fit in int64: ", words_for(error.value()));
  }
  return values;
}

Group Arrays::on(const PyGroup& group) const {
  const int own = device_ < 0 ? -1 : group.handle.device();
  if (own >= 0 && own != device_) {
    refuse("riffle.", call_, ": the arrays are on GPU ", device_, ", but the group uses GPU ", own,
           ", which is Group.device");
  }
  return group.handle.on(stream_);
}

}  // namespace riffle::python
