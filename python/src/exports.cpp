#include "python/src/exports.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <string_view>

#include <riffle/detail/for_bindings.hpp>

#include <sstream>

namespace riffle::python {
namespace {

using Code = nb::dlpack::dtype_code;
using DLTensor = nb::dlpack::dltensor;

template <class... Parts>
[[noreturn]] void unreadable(const Parts&... parts) {
  std::ostringstream reason;
  (reason << ... << parts);
  throw Unreadable(reason.str());
}

nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

bool is_instance(nb::handle object, nb::handle type) {
  return PyType_IsSubtype(Py_TYPE(object.ptr()), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

/// The start of DLPack's `DLPackExchangeAPI`, which describes a tensor with no capsule in between.
struct ExchangeApi {
  std::uint32_t major;
  std::uint32_t minor;
  const ExchangeApi* previous;
  std::array<void*, 3> other_functions;
  int (*describe)(void* tensor, DLTensor* description);
};

/// Null for a PyTorch that is too old to have it.
const ExchangeApi* exchange_api_of(nb::handle type) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* const api =
      static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), name));
  return api->major == 1 && api->describe != nullptr ? api : nullptr;
}

/// What is used of PyTorch, which only the program ever imports.
struct Torch {
  explicit Torch(nb::handle torch)
      : tensor_type(torch.attr("Tensor")),
        storage_type(torch.attr("UntypedStorage")),
        parameter_type(torch.attr("nn").attr("Parameter")),
        to_dlpack(nb::module_::import_("torch.utils.dlpack").attr("to_dlpack")),
        is_grad_enabled(torch.attr("is_grad_enabled")),
        forward_mode(torch.attr("autograd").attr("forward_ad")),
        profiler(torch.attr("autograd").attr("profiler")) {
    const nb::object names = nb::module_::import_("riffle._private_torch").attr("for_each_call")();
    increment_version = names[0];
    is_tracing = names[1];
    dispatch_modes = names[2];
    is_transformed = names[3];
    current_level = names[4];
    is_profiler_enabled = names[5];
  }

  bool is_subclass(nb::handle tensor) const {
    return !tensor.type().is(tensor_type) && !tensor.type().is(parameter_type);
  }

  bool is_profiling() const { return profiler.attr(is_profiler_enabled).is(Py_True); }

  /// Null until it has been imported. It is never destroyed, since Python may be gone by then.
  static const Torch* get() {
    static const Torch* known = nullptr;
    if (known == nullptr) {
      const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
      if (torch && nb::hasattr(torch, "Tensor")) known = new Torch(torch);
    }
    return known;
  }

  nb::object tensor_type;
  nb::object storage_type;
  nb::object parameter_type;
  const ExchangeApi* exchange_api = exchange_api_of(tensor_type);
  nb::object to_dlpack;
  nb::object is_grad_enabled;
  nb::object is_transformed;
  nb::object increment_version;
  nb::object is_tracing;
  nb::object dispatch_modes;
  nb::object forward_mode;
  nb::object current_level;
  nb::object profiler;
  nb::object is_profiler_enabled;
  nb::object requires_grad = interned("requires_grad");
  nb::object is_meta = interned("is_meta");
  // Looking methods up in every call would take a tenth of a small call's time.
  nb::object is_conj = tensor_type.attr("is_conj");
  nb::object is_neg = tensor_type.attr("is_neg");
  nb::object untyped_storage = tensor_type.attr("untyped_storage");
  nb::object data_ptr = storage_type.attr("data_ptr");
  nb::object nbytes = storage_type.attr("nbytes");
};

struct NumPy {
  static const NumPy& get() {
    static const NumPy& known = *new NumPy;
    return known;
  }

  nb::object array_type = nb::module_::import_("numpy").attr("ndarray");
  nb::object dtype = interned("dtype");
  nb::object kind = interned("kind");
  nb::object isnative = interned("isnative");
};

/// Anything that Riffle has no name for is moved as bytes.
ElementType type_of(int code, std::size_t bits) {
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
  if (bits == 0 || bits % 8 != 0) unreadable("has elements of ", bits, " bits");
  const auto size = static_cast<std::uint32_t>(bits / 8);
  for (const Known& type : known) {
    if (code == static_cast<int>(type.code) && bits == type.bits) return {type.scalar, size};
  }
  constexpr int first_float8 = 7;
  const int float8 = code - first_float8 + static_cast<int>(Scalar::float8_e3m4);
  const bool is_float8 = code >= first_float8 && float8 <= static_cast<int>(Scalar::float8_e8m0fnu);
  return {is_float8 ? static_cast<Scalar>(float8) : Scalar::opaque, size};
}

constexpr int no_code = -1;

Memory memory_of(int device_type) {
  switch (device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
    case nb::device::rocm_host::value: return Memory::host;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
    case nb::device::rocm::value: return Memory::device;
    default: unreadable("is on a device that is neither a CUDA nor a ROCm GPU");
  }
}

/// `strides` are in units of which an element has `unit`. Null ones stand for row-major order.
template <class Integer>
void set_shape(detail::TensorFields& fields, int axes, const Integer* extents,
               const Integer* strides, Index unit) {
  if (axes > max_rank) unreadable("has ", axes, " axes, of at most ", max_rank);
  fields.layout = Layout::strided;
  fields.rank = axes;
  const bool is_empty = std::find(extents, extents + axes, 0) != extents + axes;
  Index dense = unit;
  for (int axis = axes - 1; axis >= 0; --axis) {
    fields.extents[axis] = extents[axis];
    const Index stride = is_empty || extents[axis] == 1 ? unit
                         : strides != nullptr           ? strides[axis]
                                                        : dense;
    if (stride < 0)
      unreadable("has a negative stride on axis ", axis, ", as x[::-1] has; pass a copy");
    if (stride % unit != 0) {
      unreadable("has a stride of ", stride, " bytes on axis ", axis,
                 ", which is no whole number of its elements; pass a copy");
    }
    fields.strides[axis] = stride / unit;
    if (strides == nullptr) dense *= extents[axis];
  }
}

void read_description(const DLTensor& tensor, Exported& exported) {
  detail::TensorFields& fields = exported.fields;
  const nb::dlpack::dtype dtype = tensor.dtype;
  fields.data = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset;
  fields.type =
      type_of(dtype.lanes == 1 ? dtype.code : no_code, std::size_t{dtype.bits} * dtype.lanes);
  fields.memory = memory_of(tensor.device.device_type);
  if (fields.memory == Memory::device) exported.device = tensor.device.device_id;
  set_shape(fields, tensor.ndim, tensor.shape, tensor.strides, 1);
}

/// The start of DLPack's `DLManagedTensorVersioned`.
struct Versioned {
  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  DLTensor tensor;
};

/// The capsule is not consumed, and so it frees its tensor when it is dropped.
Exported read_capsule(nb::object capsule) {
  Exported exported;
  const DLTensor* tensor = nullptr;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    tensor = static_cast<const DLTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    exported.is_read_only = true;  // It cannot say whether its array may be changed.
  } else {
    const void* const versioned = PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned");
    if (versioned == nullptr) throw nb::python_error();
    const Versioned& managed = *static_cast<const Versioned*>(versioned);
    if (managed.major != 1) unreadable("has version ", managed.major, " of DLPack, and not 1");
    tensor = &managed.tensor;
    constexpr std::uint64_t read_only_or_copied = 3;
    exported.is_read_only = (managed.flags & read_only_or_copied) != 0;
  }
  read_description(*tensor, exported);
  exported.keeper = std::move(capsule);
  return exported;
}

/// A storage may have been shrunk under its tensor, and that of a zero tensor has no memory.
bool lies_in(const Torch& torch, nb::handle storage, const detail::TensorFields& fields) {
  Index last = 0;
  for (int axis = 0; axis < fields.rank; ++axis) {
    if (fields.extents[axis] == 0) return true;
    last += (fields.extents[axis] - 1) * fields.strides[axis];
  }
  const auto begin = PyLong_AsSize_t(torch.data_ptr(storage).ptr());
  const auto end = begin + PyLong_AsSize_t(torch.nbytes(storage).ptr());
  const auto first = reinterpret_cast<std::uintptr_t>(fields.data);
  return begin != 0 && first >= begin && first + (last + 1) * fields.type.size <= end;
}

/// Nothing, unless the tensor has its storage. A new one has, and nobody can give it another.
std::optional<Exported> read_memory(const Torch& torch, nb::handle tensor, bool is_new) {
  Exported exported;
  if (torch.exchange_api == nullptr) {
    exported = read_capsule(torch.to_dlpack(tensor));
  } else if (DLTensor description; torch.exchange_api->describe(tensor.ptr(), &description) == 0) {
    read_description(description, exported);
  } else {
    throw nb::python_error();
  }
  // The storage, and not the tensor, which `.data =` can give another.
  exported.keeper = is_new ? nb::borrow(tensor) : torch.untyped_storage(tensor);
  exported.is_read_only = false;
  if (!is_new && !lies_in(torch, exported.keeper, exported.fields)) return std::nullopt;
  return exported;
}

/// Nothing, unless the tensor's values are those in its storage.
std::optional<Exported> read_tensor(const Torch& torch, nb::handle tensor) {
  if (torch.is_neg(tensor).is(Py_True)) return std::nullopt;
  std::optional<Exported> exported = read_memory(torch, tensor, false);
  if (!exported) return std::nullopt;
  const Scalar scalar = exported->fields.type.scalar;
  const bool may_be_complex = scalar >= Scalar::complex64 || scalar == Scalar::opaque;
  if (may_be_complex && torch.is_conj(tensor).is(Py_True)) return std::nullopt;
  return exported;
}

/// Only a subclass that is written in Python can be one, which spares plain arrays the lookup.
bool is_masked_array(nb::handle object) {
  if (!PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_HEAPTYPE)) return false;
  const nb::handle masked = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy.ma");
  return masked && nb::isinstance(object, masked.attr("MaskedArray"));
}

int code_of_kind(char kind) {
  switch (kind) {
    case 'b': return static_cast<int>(Code::Bool);
    case 'i': return static_cast<int>(Code::Int);
    case 'u': return static_cast<int>(Code::UInt);
    case 'f': return static_cast<int>(Code::Float);
    case 'c': return static_cast<int>(Code::Complex);
    default: return no_code;
  }
}

/// An error of an array's own library becomes the reason, but Ctrl-C stays what it is.
template <class Body>
auto refusing_as(const char* words, const Body& body) try {
  return body();
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw;
  unreadable(words, words_for(error.value()));
}

/// Of a tensor, or of the tensors in a list or a tuple.
bool are_plain(const Torch& torch, nb::handle x) {
  if (PyList_Check(x.ptr()) || PyTuple_Check(x.ptr())) {
    for (std::size_t i = 0, count = nb::len(x); i < count; ++i) {
      if (!are_plain(torch, x[i])) return false;
    }
    return true;
  }
  return !is_tensor(x) ||
         (!torch.is_subclass(x) && !is_followed(x) && !x.attr(torch.is_meta).is(Py_True));
}

}  // namespace

bool is_tensor(nb::handle object) {
  const Torch* const torch = Torch::get();
  return torch != nullptr && is_instance(object, torch->tensor_type);
}

bool is_numpy_array(nb::handle object) { return is_instance(object, NumPy::get().array_type); }

bool is_followed(nb::handle tensor) {
  const Torch& torch = *Torch::get();
  return tensor.attr(torch.requires_grad).is(Py_True) && torch.is_grad_enabled().is(Py_True);
}

bool is_torch_watching() {
  const Torch& torch = *Torch::get();
  return torch.is_tracing().is(Py_True) || PyLong_AsLong(torch.dispatch_modes().ptr()) > 0 ||
         PyLong_AsLong(nb::object(torch.forward_mode.attr(torch.current_level)).ptr()) >= 0;
}

std::optional<Exported> describe_ordinary(nb::handle object) try {
  const Torch* const torch = Torch::get();
  if (torch == nullptr || torch->is_subclass(object) || torch->is_neg(object).is(Py_True) ||
      torch->is_transformed().is(Py_True) || is_torch_watching()) {
    return std::nullopt;
  }
  std::optional<Exported> exported = export_ordinary(object, true);
  constexpr std::array reals{Scalar::half, Scalar::bfloat16, Scalar::float32, Scalar::float64};
  if (!exported || std::count(reals.begin(), reals.end(), exported->fields.type.scalar) == 0)
    return std::nullopt;
  return exported;
} catch (const Unreadable&) {
  return std::nullopt;
}

bool need_no_dispatch(nb::handle arguments) {
  const Torch& torch = *Torch::get();
  return are_plain(torch, arguments) && !is_torch_watching() &&
         !torch.is_transformed().is(Py_True) && !torch.is_profiling();
}

ProfiledCall::ProfiledCall(const char* name) {
  const Torch& torch = *Torch::get();
  if (!torch.is_profiling()) return;
  region_ = torch.profiler.attr("record_function")(std::string("riffle::") + name);
  region_.attr("__enter__")();
}

ProfiledCall::~ProfiledCall() {
  if (!region_) return;
  const nb::error_scope keep_current_error;
  Py_XDECREF(PyObject_CallMethod(region_.ptr(), "__exit__", "OOO", Py_None, Py_None, Py_None));
}

Exported export_tensor(nb::handle tensor, bool is_written, bool may_copy, bool ignores_derivatives,
                       bool is_watched) {
  const Torch& torch = *Torch::get();
  const auto read = [&](nb::handle dense) {
    return refusing_as("is not a dense tensor in host or GPU memory: ",
                       [&] { return read_tensor(torch, dense); });
  };
  std::optional<Exported> exported;
  try {
    if (!torch.is_subclass(tensor) && !is_watched) exported = read(tensor);
  } catch (const Unreadable&) {  // NOLINT(bugprone-empty-catch): a copy may still be read.
  }
  if (!exported) {
    exported = read(refusing_as(
        "", [&] { return hooks().ordinary_tensor(tensor, may_copy, ignores_derivatives); }));
  }
  if (!exported) unreadable("has no memory for its elements: its storage has been freed or shrunk");
  // So that autograd notices if it had saved the old values.
  if (is_written) torch.increment_version(nb::make_tuple(tensor));
  return std::move(*exported);
}

std::optional<Exported> export_ordinary(nb::handle tensor, bool is_new) try {
  return read_memory(*Torch::get(), tensor, is_new);
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw;
  return std::nullopt;
}

Exported export_numpy_array(nb::handle array, bool is_written) {
  const NumPy& numpy = NumPy::get();
  if (is_masked_array(array)) {
    unreadable("is a masked array, whose mask would be ignored; pass x.filled(value)");
  }
  const nb::object dtype = array.attr(numpy.dtype);
  const int code = dtype.attr(numpy.isnative).is(Py_True)
                       ? code_of_kind(*nb::str(dtype.attr(numpy.kind)).c_str())
                       : no_code;
  if (code == no_code && dtype.attr("hasobject").is(Py_True)) {
    unreadable("has dtype ", words_for(dtype), ", whose elements point to this process's objects");
  }
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, PyBuffer_Release);
  Exported exported{{}, nb::borrow(array), -1, view.readonly != 0};
  exported.fields.data = view.buf;
  exported.fields.type = type_of(code, 8 * view.itemsize);
  if (code == no_code) {
    exported.fields.type_hash = nb::cast<std::uint32_t>(
        refusing_as("", [&] { return hooks().type_hash(array, is_written); }));
  }
  set_shape(exported.fields, view.ndim, view.shape, view.strides, view.itemsize);
  return exported;
}

int device_of(nb::handle array) {
  if (!nb::hasattr(array, "__dlpack__")) {
    unreadable("is of type ", nb::inst_name(array).c_str(),
               ", and not a NumPy array, a PyTorch tensor or anything else with DLPack");
  }
  return refusing_as("does not say where it is: ", [&] {
    const nb::object place = array.attr("__dlpack_device__")();
    const auto entry = [&](int i) { return static_cast<int>(nb::int_(nb::object(place[i]))); };
    return memory_of(entry(0)) == Memory::device ? entry(1) : -1;
  });
}

Exported export_by_dlpack(nb::handle array, std::optional<void*> stream) {
  nb::object number = nb::none();
  if (stream) {
    // DLPack calls CUDA's default stream 1, and ROCm's 0.
    const bool is_one = *stream == nullptr && std::string_view(detail::gpu_vendor()) != "HIP";
    number = nb::int_(is_one ? 1 : reinterpret_cast<std::uintptr_t>(*stream));
  }
  return refusing_as("cannot be exported by DLPack: ", [&] {
    const nb::object give = array.attr("__dlpack__");
    try {
      return read_capsule(give("stream"_a = number, "max_version"_a = nb::make_tuple(1, 1)));
    } catch (const nb::python_error& error) {
      // That is how a library from before DLPack 1.0 answers.
      if (!error.matches(PyExc_TypeError)) throw;
      return read_capsule(stream ? give("stream"_a = number) : give());
    }
  });
}

}  // namespace riffle::python
