#include "python/src/arrays.hpp"

namespace riffle::python {
namespace {

thread_local std::vector<PreparedArray>* noted = nullptr;
thread_local const Arrays::Known* known = nullptr;

bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

/// A `range` or a generator costs its caller nothing, and is expanded here.
constexpr std::size_t most_lazy_integers = 100'000'000;

}  // namespace

Arrays::Noting::Noting(std::vector<PreparedArray>& list) { noted = &list; }
Arrays::Noting::~Noting() { noted = nullptr; }

Arrays::Known::Known(nb::handle its_input, nb::handle its_result)
    : input(its_input), result(its_result) {
  known = this;
}
Arrays::Known::~Known() { known = nullptr; }

template <class... Parts>
void Arrays::refuse_as(const Role& role, const Parts&... parts) const {
  refuse(call_, role.name, role.index >= 0 ? " " + std::to_string(role.index) : "", ' ', parts...);
}

bool Arrays::join(nb::handle array, int device) {
  nb::object getter = hooks().stream_getter(array, device);
  if (getter.is_none()) getter.reset();
  if (device_ < 0) {
    device_ = device;
    stream_ = getter ? stream_from(getter) : Stream(nullptr);
    current_stream_ = getter;
  } else if (device_ != device) {
    throw Unreadable("is on GPU " + std::to_string(device) + ", but another array is on GPU " +
                     std::to_string(device_));
  } else if (!getter.is(current_stream_)) {
    current_stream_.reset();
  }
  return current_stream_.is_valid();
}

Exported Arrays::export_from_torch(nb::handle tensor, const Role& role) {
  if (!profiled_) profiled_.emplace(call_);
  if (known != nullptr && tensor.is(role.is_written ? known->result : known->input)) {
    if (auto exported = export_ordinary(tensor, role.is_written)) return std::move(*exported);
  }
  if (!role.may_need_gradient && is_followed(tensor)) {
    throw Unreadable(
        "requires gradients, which a call with out= or a prepared call cannot record. Detach it, "
        "or use torch.no_grad()");
  }
  if (!is_watched_) is_watched_ = is_torch_watching();
  return export_tensor(tensor, role.is_written, !role.is_written && !role.is_kept,
                       role.may_need_gradient && !role.is_kept, *is_watched_);
}

Exported Arrays::export_any(nb::handle array, const Role& role) {
  if (is_numpy_array(array)) return export_numpy_array(array, role.is_written);
  if (is_tensor(array)) {
    Exported exported = export_from_torch(array, role);
    if (exported.device >= 0 && !join(array, exported.device)) {
      // Only this export makes the call's stream wait for PyTorch's.
      export_by_dlpack(array.attr("new_empty")(0), stream_.fields().native);
    }
    return exported;
  }
  const bool is_new = nb::isinstance(array, hooks().new_array_type);
  const nb::object own = is_new ? array.attr("array") : nb::borrow(array);
  const int device = device_of(own);
  if (device >= 0) join(own, device);
  Exported exported =
      export_by_dlpack(own, device >= 0 ? std::optional(stream_.fields().native) : std::nullopt);
  // An immutable array may be filled once, before the program has seen it.
  if (is_new && !role.is_kept) exported.is_read_only = false;
  return exported;
}

detail::TensorFields Arrays::describe(nb::handle array, Role role) try {
  role.is_kept = role.is_kept || noted != nullptr;
  const Py_ssize_t references = Py_REFCNT(array.ptr());
  Exported exported = export_any(array, role);
  if (role.is_written && exported.is_read_only) throw Unreadable("is read-only");
  if (exported.fields.type.scalar == Scalar::opaque) {
    records_.push_back({role.index, role.is_written, nb::borrow(array)});
  }
  const auto owner = detail::make_recycled<ArrayOwner>();
  owner->keeper = exported.keeper.release();
  exported.fields.owner = owner;
  if (exported.device >= 0) on_device_.push_back(owner);
  if (noted != nullptr) {
    noted->push_back({nb::borrow(array), role.is_written, exported.fields, !is_numpy_array(array)});
    const bool is_record = exported.fields.type.scalar == Scalar::opaque;
    noted->back().references = Py_REFCNT(array.ptr()) - references - (is_record ? 1 : 0);
  }
  return std::move(exported.fields);
} catch (const Unreadable& reason) {
  refuse_as(role, reason.what());
}

void Arrays::require_unmoved(const PreparedArray& prepared) {
  const Role role{prepared.is_written ? "an output" : "an input", -1, prepared.is_written, true,
                  true};
  const detail::TensorFields now = describe(prepared.array, role);
  const detail::TensorFields& then = prepared.place;
  if (now.data == then.data && now.type == then.type && now.rank == then.rank &&
      now.extents == then.extents && now.strides == then.strides) {
    return;
  }
  refuse_as(
      role,
      "has moved or changed its shape since it was prepared, as by resize_(), share_memory_() "
      "or .data =. Prepare the call again");
}

void Arrays::require_same_records() const {
  const auto outputs =
      std::find_if(records_.begin(), records_.end(), [](const Record& r) { return r.is_written; });
  for (auto in = records_.begin(), out = outputs; in != outputs && out != records_.end();
       ++in, ++out) {
    const nb::object from = nb::getattr(in->array, "dtype", nb::none());
    const nb::object to = nb::getattr(out->array, "dtype", from);
    if (in->index != out->index || from.equal(to)) continue;
    refuse(call_, "input ", in->index, " has dtype ", words_for(from), ", but output ", out->index,
           " has ", words_for(to));
  }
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
  const Role role{name, -1, false, false};
  if (nb::hasattr(list.object, "__dlpack__")) {
    const ConstTensor array = parameter(list.object, name);
    try {
      return array;
    } catch (const InvalidArgument&) {
      refuse_as(role, "must be integers on one axis, but is ", to_string(array.type()),
                " with ndim ", array.rank());
    }
  }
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
  if (!group.handle) {
    refuse(call_, "the group is empty, since it was unpickled where its ranks are not ",
           "a group. Put one in its place, or for the world call riffle.world() before loading");
  }
  const int own = device_ < 0 ? -1 : group.handle.device();
  if (own >= 0 && own != device_) {
    refuse(call_, "the arrays are on GPU ", device_, ", but the group uses GPU ", own,
           ", which is Group.device");
  }
  return group.handle.on(stream_);
}

}  // namespace riffle::python
