#include "c/src/arrays.hpp"

#include <cstring>
#include <limits>
#include <sstream>

namespace riffle::detail::c {
namespace {

static_assert(RIFFLE_MAX_RANK == max_rank &&
              RIFFLE_COMPLEX128 == static_cast<int>(Scalar::complex128));

bool is_empty(const riffle_array& array) {
  for (int axis = 0; axis < std::min(array.rank, max_rank); ++axis) {
    if (array.extents[axis] == 0) return true;
  }
  return false;
}

/// An array, and its place among the arguments.
struct Given {
  /// It puts the words together itself, so that they take no room in the checks of every call.
  template <class... Words>
  [[noreturn, gnu::cold, gnu::noinline]] void refuse(Words... why) const {
    std::ostringstream message;
    message << name << ' ';
    if (index >= 0) message << index + first_index() << ' ';
    (message << ... << why);
    throw Refusal(message.str());
  }

  const riffle_array* array;
  const char* name;
  Index index;
};

ElementType type_of(const Given& given) {
  static constexpr std::array<std::uint32_t, RIFFLE_FLOAT128 + 1> sizes{
      0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16, 0, 16};
  const riffle_array& array = *given.array;
  if (array.type == RIFFLE_ARRAYS) given.refuse("is a list, where one array is needed");
  if (array.type < 0 || array.type > RIFFLE_FLOAT128) {
    given.refuse("has the type ", array.type, ", which is no riffle_type");
  }
  const Index bytes = array.element_bytes != 0 ? array.element_bytes : sizes[array.type];
  if (bytes < 1 || bytes > std::numeric_limits<std::int32_t>::max() ||
      (array.type > RIFFLE_BOOL && bytes != sizes[array.type])) {
    given.refuse("cannot have elements of ", bytes, " bytes");
  }
  if (array.type == RIFFLE_FLOAT128) return {Scalar::float128, 16};
  // A wide `bool` is an array of bytes, whose least and greatest are those of the whole.
  const bool is_wide = array.type == RIFFLE_BOOL && bytes > 1;
  return {is_wide ? Scalar::opaque : static_cast<Scalar>(array.type),
          static_cast<std::uint32_t>(bytes)};
}

/// With strides in elements.
void set_shape(const Given& given, TensorFields& fields) {
  const riffle_array& array = *given.array;
  const Index element_bytes = fields.type.size;
  const bool has_elements = !is_empty(array);
  if (array.data == nullptr && has_elements) given.refuse("has elements, but its data is null");
  bool is_dense = true;
  for (int axis = 0; is_dense && axis < array.rank; ++axis) is_dense = array.strides[axis] == 0;
  fields.rank = array.rank;
  Index dense = 1;
  for (int i = 0; i < array.rank; ++i) {
    const int axis = array.layout == RIFFLE_COLUMN_MAJOR ? i : array.rank - 1 - i;
    const Index extent = fields.extents[axis] = array.extents[axis];
    const Index bytes = extent > 1 && has_elements ? array.strides[axis] : 0;
    const auto counted = [axis] { return axis + first_index(); };
    if (extent < 0) given.refuse("has a negative or unknown extent on axis ", counted());
    if (bytes == 0 && extent > 1 && !is_dense && has_elements) {
      given.refuse("has no stride on axis ", counted(), "; give one for every axis, or none");
    }
    if (bytes < 0)
      given.refuse("has a negative stride on axis ", counted(), "; pass it in ascending order");
    if (bytes % element_bytes != 0) {
      given.refuse("has a stride of ", bytes, " bytes on axis ", counted(),
                   ", which is no multiple of its elements' ", element_bytes);
    }
    fields.strides[axis] = is_dense ? dense : bytes / element_bytes;
    if (__builtin_mul_overflow(dense, extent, &dense)) given.refuse("has too many elements");
  }
}

/// A member that is set, while the one that gives it a meaning is not, would be ignored.
void require_no_stray_members(const Given& given) {
  const riffle_array& array = *given.array;
  for (int axis = max_rank - 1; axis >= array.rank; --axis) {
    if ((array.extents[axis] | array.strides[axis]) == 0) continue;
    given.refuse("has an extent or a stride on axis ", axis + first_index(), ", but its rank is ",
                 array.rank);
  }
  if (array.part == RIFFLE_WHOLE && (array.first != 0 || array.count != 0)) {
    given.refuse("has a first or a count, but its part is RIFFLE_WHOLE");
  }
}

/// Of the whole array, whatever its part.
TensorFields fields_of(const Given& given, Memory memory) {
  const riffle_array& array = *given.array;
  if (array.rank < 0 || array.rank > max_rank) {
    given.refuse("has ", array.rank, " axes, and may have 0 to 8");
  }
  require_no_stray_members(given);
  TensorFields fields;
  fields.data = array.data;
  fields.type = type_of(given);
  if (array.type == RIFFLE_BOOL) fields.components = Scalar::boolean;
  fields.memory = memory;
  fields.layout = choice("layout", array.layout, Layout::strided);
  set_shape(given, fields);
  return fields;
}

void add_tensor(Tensors& list, const Given& given, Memory memory) try {
  const riffle_array& array = *given.array;
  ConstTensor& tensor = list.emplace_back(std::in_place, [&] { return fields_of(given, memory); });
  switch (array.part) {
    case RIFFLE_WHOLE: return;
    case RIFFLE_PARTIAL: tensor = partial(tensor, array.first, array.count); return;
    case RIFFLE_BLOCKED_ROWS: tensor = blocked_rows(tensor, array.count, array.first); return;
    default: given.refuse("has the unknown part ", array.part);
  }
} catch (const Refusal&) {
  throw;
} catch (const InvalidArgument& error) {
  given.refuse("is refused by ", error.what());
}

template <class Visitor>
void for_each_array(const char* name, const riffle_array* array, const Visitor& visit) {
  if (array == nullptr) return;
  if (array->type != RIFFLE_ARRAYS) return visit(Given{array, name, 0});
  const Index count = array->rank == 1 ? array->extents[0] : -1;
  if (count < 0 || (count > 0 && array->data == nullptr)) {
    throw Refusal(std::string("the list of ") + name + "s needs one axis, and its data");
  }
  const Index stride = array->strides[0] != 0 ? array->strides[0] : Index{sizeof(riffle_array)};
  for (Index i = 0; i < count; ++i) {
    const void* const entry = static_cast<const std::byte*>(array->data) + i * stride;
    visit(Given{static_cast<const riffle_array*>(entry), name, i});
  }
}

Memory memory_of(const riffle_array& array) {
  if (array.memory == RIFFLE_ANY_MEMORY) return detail::memory_of(array.data);
  return choice("memory", array.memory, Memory::device);
}

/// The address of an empty array says little.
bool tells_its_memory(const riffle_array& array) {
  return array.memory != RIFFLE_ANY_MEMORY || !is_empty(array);
}

/// That of the first array of a call that tells its own, or else of the first of all.
[[gnu::noinline]] Memory common_memory(const riffle_array* inputs, const riffle_array* outputs) {
  const riffle_array* model = nullptr;
  const auto consider = [&](const Given& given) {
    if (model == nullptr || (!tells_its_memory(*model) && tells_its_memory(*given.array)))
      model = given.array;
  };
  for_each_array("input", inputs, consider);
  for_each_array("output", outputs, consider);
  return model != nullptr ? memory_of(*model) : Memory::host;
}

}  // namespace

Lists::Lists(const riffle_array* inputs, const riffle_array* outputs) {
  std::optional<Memory> common;
  const auto memory = [&](const riffle_array& array) {
    if (tells_its_memory(array)) return memory_of(array);
    if (!common) common = common_memory(inputs, outputs);
    return *common;
  };
  for_each_array("input", inputs,
                 [&](const Given& x) { add_tensor(in.list(), x, memory(*x.array)); });
  for_each_array("output", outputs,
                 [&](const Given& x) { add_tensor(out.list(), x, memory(*x.array)); });
}

const riffle_array* required(const char* name, const riffle_array* array) {
  if (array == nullptr) throw Refusal(std::string(name) + " is missing");
  return array;
}

Tensor one_array(const char* name, const riffle_array* array) {
  const Given given{required(name, array), name, -1};
  Tensors one;
  add_tensor(one, given, memory_of(*array));
  const ConstTensor& part = one[0];
  Tensor whole(part.fields());
  if (!part.is_partial()) return whole;
  return part.is_blocked() ? blocked_rows(whole, array->count, array->first)
                           : partial(whole, array->first, array->count);
}

Tensor positions_from(const riffle_array* array, const char* name) {
  const Tensor positions = one_array(name, array);
  return first_index() == 1 && positions.rank() > 1 ? with_last_axis_first(positions) : positions;
}

Tensor with_last_axis_first(const ConstTensor& tensor) {
  detail::TensorFields fields = tensor.fields();
  for (auto* values : {&fields.extents, &fields.strides}) {
    if (fields.rank < 2) break;
    std::rotate(values->begin(), values->begin() + fields.rank - 1, values->begin() + fields.rank);
  }
  return Tensor(fields);
}

IndexList integers(const char* name, const riffle_array* array) try {
  return one_array(name, array);
} catch (const Refusal&) {
  throw;
} catch (const InvalidArgument&) {
  throw Refusal(std::string(name) + " must be integers on one axis");
}

IndexList indices(const char* name, const riffle_array* array) {
  IndexList given = integers(name, array);
  return first_index() == 0 ? given : shifted(given.values(), -1);
}

std::vector<double> reals(const char* name, const ConstTensor& tensor) {
  const Scalar scalar = tensor.type().scalar;
  if (tensor.rank() != 1 || tensor.is_partial() || tensor.memory() != Memory::host ||
      (scalar != Scalar::float32 && scalar != Scalar::float64)) {
    throw Refusal(std::string(name) + " must be real numbers on one axis, in host memory");
  }
  std::vector<double> values(tensor.size());
  for (Index i = 0; i < tensor.size(); ++i) {
    const Index at = i * tensor.stride(0);
    values[i] = scalar == Scalar::float32 ? static_cast<const float*>(tensor.data())[at]
                                          : static_cast<const double*>(tensor.data())[at];
  }
  return values;
}

}  // namespace riffle::detail::c

riffle_status riffle_memory_of(const void* address, int* memory) {
  return riffle::detail::c::answer(
      __func__, memory, [&] { return static_cast<int>(riffle::detail::memory_of(address)); });
}
