// The module riffle._core, with its errors and enumerations.
#include <sys/mman.h>

#include <riffle/detail/for_bindings.hpp>
#include <riffle/grid.hpp>
#include <riffle/point_to_point.hpp>
#include <riffle/sharding.hpp>
#include <riffle/version.hpp>

#include "python/src/arrays.hpp"

namespace riffle::python {
namespace {

enum class Peer : std::int8_t { none = no_rank };

void bind_errors(nb::module_& m) {
  const auto add = [](nb::handle error, const char* meaning) { error.attr("__doc__") = meaning; };
  const nb::exception<Error> base(m, "Error", PyExc_RuntimeError);
  add(base, "The base of everything that Riffle raises.");
  add(nb::exception<InvalidArgument>(m, "InvalidArgument", base),
      "A call was wrong on its face. Nothing was sent or written.");
  add(nb::exception<Mismatch>(m, "Mismatch", base), "Ranks disagree about a call.");
  add(nb::exception<Timeout>(m, "Timeout", base),
      "A call made no progress for the group's timeout.");
  add(nb::exception<Unsupported>(m, "Unsupported", base),
      "This build or back end cannot do what was asked. Nothing was sent or written.");
  add(nb::exception<TransportError>(m, "TransportError", base),
      "MPI, NCCL or the GPU failed, memory ran out, or the group had already failed.");
}

/// The names are those of the values 0, 1, 2, ...
template <class Enum>
void bind_enum(nb::module_& m, const char* name, const char* meaning,
               std::initializer_list<const char*> names) {
  nb::enum_<Enum> type(m, name, meaning);
  int value = 0;
  for (const char* const value_name : names) type.value(value_name, static_cast<Enum>(value++));
}

void set_hooks(nb::object ordinary_tensor, nb::object type_hash, nb::object stream_getter,
               nb::object free_cached_memory, nb::object new_array_type, nb::object facts_of,
               nb::object is_reraising) {
  hooks() = {std::move(ordinary_tensor),    std::move(type_hash),      std::move(stream_getter),
             std::move(free_cached_memory), std::move(new_array_type), std::move(facts_of),
             std::move(is_reraising)};
  detail::set_memory_reclaimer([] {
    if (is_exiting) return;
    const nb::gil_scoped_acquire gil;
    try {
      hooks().free_cached_memory();
    } catch (nb::python_error& error) {
      error.discard_as_unraisable("riffle, while freeing cached GPU memory");
    }
  });
}

/// The first touch of each page of a new result would otherwise take longer than the call.
void advise_huge_pages(std::uintptr_t address, std::size_t bytes) {
  constexpr std::uintptr_t huge_page = std::uintptr_t{2} << 20;
  const std::uintptr_t first = (address + huge_page - 1) / huge_page * huge_page;
  if (first + huge_page > address + bytes) return;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  madvise(reinterpret_cast<void*>(first), address + bytes - first,
          MADV_HUGEPAGE);  // It may be refused.
}

/// Tells calls on ordinary tensors apart by all but the elements. Nothing for any other call.
std::optional<nb::bytes> key_of_call(nb::handle operation, nb::handle input,
                                     const nb::typed<nb::tuple, nb::any, nb::ellipsis>& others) {
  const std::optional<Exported> exported = describe_ordinary(input);
  if (!exported) return std::nullopt;
  const detail::TensorFields& fields = exported->fields;
  detail::SmallVector<Index, 32> words;
  words.push_back(reinterpret_cast<std::intptr_t>(operation.ptr()));
  words.push_back(static_cast<Index>(fields.type.scalar));
  words.push_back(exported->device);
  words.push_back(fields.rank);
  for (int axis = 0; axis < fields.rank; ++axis) {
    words.push_back(fields.extents[axis]);
    words.push_back(fields.strides[axis]);
  }
  for (const nb::handle other : others)
    words.push_back(reinterpret_cast<std::intptr_t>(other.ptr()));
  return nb::bytes(words.begin(), words.size() * sizeof(Index));
}

}  // namespace
}  // namespace riffle::python

NB_MODULE(_core, m) {  // NOLINT(performance-unnecessary-value-param)
  using namespace riffle;
  using namespace riffle::python;
  // A call that has failed keeps its arrays and its group for good, and nanobind would report
  // those.
  nb::set_leak_warnings(false);
  m.attr("version") =
      nb::str("{}.{}.{}").format(RIFFLE_VERSION_MAJOR, RIFFLE_VERSION_MINOR, RIFFLE_VERSION_PATCH);
  nb::enum_<Peer>(m, "Peer", nb::is_arithmetic(), "What can stand in the place of a rank.")
      .value("no_rank", Peer::none);
  Turn::set_up();
  bind_errors(m);
  bind_enum<Op>(m, "Op", "How a reduction combines the ranks' values.",
                {"sum", "prod", "min", "max", "avg"});
  bind_enum<Combine>(m, "Combine", "What is done with a row or a ghost cell that returns.",
                     {"add", "replace", "min", "max"});
  bind_enum<Stencil>(m, "Stencil", "Whether a halo call covers all ghosts, or those across a face.",
                     {"box", "star"});
  bind_enum<Shared>(m, "Shared", "Whose the point between two boxes is, on a staggered axis.",
                    {"owned", "kept"});
  bind_enum<Remainder>(m, "Remainder", "How a zigzag cuts a length that its chunks do not divide.",
                       {"spread", "tail", "pad", "rotate"});
  bind_enum<Memory>(m, "Memory", "Where an array's elements are.", {"host", "device"});
  bind_enum<Transport>(m, "Transport", "Which paths a group may take.",
                       {"automatic", "messages", "staged", "gpu_aware", "nccl"});
  m.def(
      "is_ordinary", [](nb::handle x) { return describe_ordinary(x).has_value(); },
      nb::arg().none());
  m.def("key_of_call", key_of_call, nb::arg(), nb::arg().none(), nb::arg());
  m.def("need_no_dispatch", need_no_dispatch);
  m.def("can_be_read", [](nb::handle ordinary) {
    const std::optional<Exported> exported = export_ordinary(ordinary, false);
    return exported && !detail::is_being_written(ConstTensor(exported->fields));
  });
  m.def("call_on_ordinary",
        [](nb::handle call, const nb::typed<nb::tuple, nb::any, nb::ellipsis>& others,
           nb::handle group, nb::handle input, nb::handle result) {
          const Arrays::Known known(input, result);
          call(group, input, result, *others);
        });
  m.def("advise_huge_pages", advise_huge_pages, "address"_a, "bytes"_a);
  m.def("set_hooks", set_hooks, "ordinary_tensor"_a, "type_hash"_a, "stream_getter"_a,
        "free_cached_memory"_a, "new_array_type"_a, "facts_of"_a, "is_reraising"_a);
  m.def(
      "raise_later",
      [](nb::handle error, nb::handle /*reference*/) {
        PyErr_SetObject(error.type().ptr(), error.ptr());
        raise_later(nb::python_error());
      },
      "error"_a, "reference"_a, "The callback of a weak reference, with its error bound.");
  m.def(
      "forget_migration_of",
      [](std::uintptr_t address) {
        detail::forget_migration_of(
            reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
      },
      "address"_a);
  m.def("order_by_stream", [] { orders_by_stream = true; });
  m.def("gpu_vendor", detail::gpu_vendor);
  bind_groups(m);
  bind_prepared(m);
  bind_job(m);
  bind_layouts(m);
  bind_routes(m);
  bind_operations(m);
}
