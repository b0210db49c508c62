// The operations. Each takes (group, inputs, outputs, is_async, ...), and returns a task or None.
#include <riffle/collectives.hpp>
#include <riffle/detail/for_bindings.hpp>
#include <riffle/grid_operations.hpp>
#include <riffle/int32.hpp>
#include <riffle/point_to_point.hpp>
#include <riffle/reductions.hpp>
#include <riffle/route.hpp>
#include <riffle/shard.hpp>

#include "python/src/arrays.hpp"

namespace riffle::python {

/// A parameter that takes a grid, or a tuple with one for each field.
struct SomeGrids {
  operator Grids() const { return is_list ? Grids(list) : Grids(list[0]); }

  std::vector<Grid> list;
  bool is_list = false;
};

}  // namespace riffle::python

template <>
struct nanobind::detail::type_caster<riffle::python::SomeGrids> {
  NB_TYPE_CASTER(riffle::python::SomeGrids, const_name("Grid | tuple[Grid, ...]"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const auto add = [&](handle grid) {
      const riffle::Grid* known = nullptr;
      if (try_cast(grid, known, false) && known != nullptr) value.list.push_back(*known);
      return known != nullptr;
    };
    value.is_list = PyTuple_Check(source.ptr());
    if (!value.is_list) return add(source);
    for (const handle grid : source) {
      if (!add(grid)) return false;
    }
    return true;
  }
};

namespace riffle::python {
namespace {

using G = const Group&;
using I = const In&;
using O = const Out&;
using S = const Sharding&;
/// None stands for equal parts.
using MaybeS = const Sharding*;

/// An integer in an enumeration's place is more likely an axis than a choice.
template <class Parameter>
auto unnamed() {
  if constexpr (std::is_enum_v<Parameter>) {
    return nb::arg().noconvert();
  } else if constexpr (std::is_pointer_v<Parameter>) {
    return nb::arg().none();
  } else {
    return nb::arg();
  }
}

/// How a call's inputs and outputs belong together.
enum class Lists : std::uint8_t { paired, separate, outputs_only };

/// Messages give `called`, which is its name in the package.
template <Lists Kind = Lists::paired, class... Parameters>
void bind(nb::module_& m, const char* name, const char* called,
          Task (*call)(G, I, O, Parameters...)) {
  m.def(
      name,
      [called, call](const PyGroup& group, nb::handle inputs, nb::handle outputs, bool is_async,
                     Parameters... parameters) -> std::optional<PyTask> {
        Arrays arrays(called);
        const bool is_one_array = inputs.is(outputs) && is_tensor(inputs);
        In in = Kind == Lists::outputs_only || is_one_array ? In() : arrays.inputs(inputs);
        const Out out = arrays.outputs(outputs);
        if (is_one_array) in = In(out.list()[0]);
        if (Kind == Lists::paired) arrays.require_same_records();
        const Group on_stream = arrays.on(group);
        // All ranks choose alike, whichever library their arrays are of.
        const bool queues = arrays.device() >= 0 && detail::can_queue(on_stream);
        const bool has_stream = queues && arrays.current_stream().is_valid();
        Task task = without_gil([&] {
          if (!is_async && !queues) return call(on_stream, in, out, parameters...);
          Task pending = call(on_stream.async(), in, out, parameters...);
          if (!is_async || (queues && orders_by_stream))
            has_stream ? pending.wait(arrays.stream()) : pending.wait();
          return pending;
        });
        if (is_async) return PyTask(std::move(task), arrays.current_stream(), arrays.queued());
        if (has_stream) arrays.queued().let_go();
        return std::nullopt;
      },
      nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), unnamed<Parameters>()...);
}

void bind_slices(nb::module_& m) {
  bind(
      m, "all_gather", "all_gather",
      +[](G g, I in, O out, int dim) { return all_gather(g, in, out, dim); });
  bind(
      m, "unshard", "unshard", +[](G g, I in, O out, MaybeS s, int dim) {
        return s != nullptr ? unshard(g, *s, in, out, dim) : all_gather(g, in, out, dim);
      });
  bind(
      m, "reshard", "reshard",
      +[](G g, I in, O out, S from, S to, int dim) { return reshard(g, from, to, in, out, dim); });
  bind(
      m, "gather", "gather", +[](G g, I in, O out, MaybeS s, int root, int dim) {
        return s != nullptr ? gather(g, *s, in, out, root, dim) : gather(g, in, out, root, dim);
      });
  bind(
      m, "scatter", "scatter", +[](G g, I in, O out, MaybeS s, int root, int dim) {
        return s != nullptr ? scatter(g, *s, in, out, root, dim) : scatter(g, in, out, root, dim);
      });
  bind(
      m, "all_to_all", "all_to_all",
      +[](G g, I in, O out, MaybeS split, MaybeS concat, int split_dim, int concat_dim) {
        if (split == nullptr && concat == nullptr)
          return all_to_all(g, in, out, split_dim, concat_dim);
        if (split == nullptr || concat == nullptr)
          throw nb::type_error("riffle.all_to_all takes two shardings, or none");
        return all_to_all(g, *split, *concat, in, out, split_dim, concat_dim);
      });
  bind<Lists::outputs_only>(
      m, "broadcast", "broadcast",
      +[](G g, I, O out, int root) { return broadcast(g, out, root); });
  bind<Lists::outputs_only>(m, "barrier", "barrier", +[](G g, I, O) { return barrier(g); });
  bind(m, "send", "send", +[](G g, I in, O, int to, int) { return send(g, in, to); });
  bind<Lists::outputs_only>(
      m, "recv", "recv", +[](G g, I, O out, int, int from) { return recv(g, out, from); });
  bind<Lists::separate>(
      m, "send_recv", "send_recv",
      +[](G g, I in, O out, int to, int from) { return send_recv(g, in, to, out, from); });
  bind(m, "shift", "shift", +[](G g, I in, O out, int by) { return shift(g, in, out, by); });
}

void bind_reductions(nb::module_& m) {
  bind(
      m, "all_reduce", "all_reduce",
      +[](G g, I in, O out, Op op) { return all_reduce(g, in, out, op); });
  bind(
      m, "reduce", "reduce",
      +[](G g, I in, O out, int root, Op op) { return reduce(g, in, out, root, op); });
  bind(
      m, "reduce_scatter", "reduce_scatter", +[](G g, I in, O out, MaybeS s, int dim, Op op) {
        return s != nullptr ? reduce_scatter(g, *s, in, out, dim, op)
                            : reduce_scatter(g, in, out, dim, op);
      });
  bind(
      m, "inclusive_scan", "inclusive_scan",
      +[](G g, I in, O out, Op op) { return inclusive_scan(g, in, out, op); });
  bind(
      m, "exclusive_scan", "exclusive_scan",
      +[](G g, I in, O out, Op op) { return exclusive_scan(g, in, out, op); });
  bind(m, "reverse_scan", "inclusive_scan or exclusive_scan", detail::reverse_scan);
  m.def("exact_sum", [](const PyGroup& group, nb::handle terms) {
    Arrays arrays("exact_sum");
    const In in = arrays.inputs(terms);
    const Group on_stream = arrays.on(group);
    return without_gil([&] { return exact_sum(on_stream, in); });
  });
}

void bind_rows_and_grids(nb::module_& m) {
  using R = const Route&;
  using Boxes = const SomeGrids&;
  bind(
      m, "exchange", "exchange",
      +[](G g, I in, O out, R route, int dim) { return exchange(g, route, in, out, dim); });
  bind(
      m, "exchange_back", "exchange_back",
      +[](G g, I in, O out, R route, Combine combine, int dim) {
        return exchange_back(g, route, in, out, combine, dim);
      });
  bind(
      m, "exchange_entries", "exchange_back",
      +[](G g, I in, O out, R route) { return exchange(g, detail::entries_of(route), in, out); });
  bind(
      m, "exchange_entries_back", "exchange_back", +[](G g, I in, O out, R route) {
        return exchange_back(g, detail::entries_of(route), in, out);
      });
  // The weights are the last input.
  bind<Lists::separate>(
      m, "exchange_back_weighted", "exchange_back",
      +[](G g, I in, O out, R route, int dim, bool have_arrived) {
        const std::vector<ConstTensor> rows(in.list().begin(), in.list().end() - 1);
        return have_arrived
                   ? detail::exchange_back_scaled(g, route, rows, out, in.list().back(), dim)
                   : exchange_back(g, route, rows, out, in.list().back(), dim);
      });
  bind<Lists::outputs_only>(
      m, "migrate", "migrate",
      +[](G g, I, O out, R route, int dim) { return migrate(g, route, out, dim); });
  bind<Lists::outputs_only>(
      m, "fill_ghosts", "fill_ghosts", +[](G g, I, O out, R route) {
        std::array<std::vector<Tensor>, 2> parts;
        for (const ConstTensor& tensor : out.list()) {
          parts[parts[0].empty() ? 0 : 1].emplace_back(tensor.fields());
        }
        return fill_ghosts(g, route, parts[0], parts[1]);
      });
  bind<Lists::outputs_only>(
      m, "fill_ghosts_unshifted", "fill_ghosts",
      +[](G g, I, O out, R route) { return fill_ghosts(g, route, {}, out); });
  bind<Lists::outputs_only>(
      m, "fold_ghosts", "fold_ghosts",
      +[](G g, I, O out, R route, Combine combine) { return fold_ghosts(g, route, out, combine); });
  bind<Lists::outputs_only>(
      m, "fill_halo", "fill_halo",
      +[](G g, I, O out, Boxes grid, Stencil stencil) { return fill_halo(g, grid, out, stencil); });
  bind<Lists::outputs_only>(
      m, "fold_halo", "fold_halo",
      +[](G g, I, O out, Boxes grid, Combine combine, Stencil stencil) {
        return fold_halo(g, grid, out, combine, stencil);
      });
  bind<Lists::separate>(
      m, "copy_boxes", "copy_boxes", +[](G g, I in, O out, const BoxRoute& route, Combine combine) {
        return copy_boxes(g, route, in, out, combine);
      });
  bind<Lists::separate>(
      m, "copy_boxes_back", "copy_boxes_back",
      +[](G g, I in, O out, const BoxRoute& route, Combine combine) {
        return copy_boxes_back(g, route, in, out, combine);
      });
  bind(
      m, "reshard_grid", "reshard",
      +[](G g, I in, O out, Boxes from, Boxes to) { return reshard(g, from, to, in, out); });
  bind(
      m, "gather_grid", "gather",
      +[](G g, I in, O out, Boxes grid, int root) { return gather(g, grid, in, out, root); });
  bind(
      m, "scatter_grid", "scatter",
      +[](G g, I in, O out, Boxes grid, int root) { return scatter(g, grid, in, out, root); });
  bind(
      m, "reshard_grid_back", "reshard", +[](G g, I in, O out, Boxes from, Boxes to) {
        const std::array<Grids, 2> grids{from, to};
        return detail::reshard_back(g, &grids[0], &grids[1], in, out, 0);
      });
  bind(
      m, "gather_grid_back", "gather", +[](G g, I in, O out, Boxes grid, int root) {
        const Grids from = grid;
        return detail::reshard_back(g, &from, nullptr, in, out, root);
      });
  bind(
      m, "scatter_grid_back", "scatter", +[](G g, I in, O out, Boxes grid, int root) {
        const Grids to = grid;
        return detail::reshard_back(g, nullptr, &to, in, out, root);
      });
}

/// The package passes one array as a list of one, and a batch as a longer one.
std::vector<Tensor> each_changed(Arrays& arrays, nb::handle given, const char* name) {
  if (!PyList_Check(given.ptr())) return {arrays.changed(given, name)};
  std::vector<Tensor> tensors;
  for (const nb::handle array : given) tensors.push_back(arrays.changed(array, name));
  return tensors;
}

/// As `bind`, for a call that needs no group, and returns when it is done.
template <class... Parameters>
void bind_local(nb::module_& m, const char* name, const char* called,
                void (*call)(Arrays&, nb::handle, nb::handle, Parameters...)) {
  m.def(
      name,
      [called, call](nb::handle /*group*/, nb::handle inputs, nb::handle outputs, bool /*is_async*/,
                     Parameters... parameters) {
        Arrays arrays(called);
        call(arrays, inputs, outputs, parameters...);
      },
      nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(), unnamed<Parameters>()...);
}

void bind_local_calls(nb::module_& m) {
  using H = nb::handle;
  bind_local(
      m, "shard", "shard", +[](Arrays& arrays, H inputs, H outputs, S s, int rank, int dim) {
        const In in = arrays.inputs(inputs);
        const Out out = arrays.outputs(outputs);
        arrays.require_same_records();
        const nb::gil_scoped_release release;
        shard(arrays.local_stream(), s, rank, in, out, dim);
      });
  bind_local(
      m, "fill_indices", "fill_indices", +[](Arrays& arrays, H, H outputs, S s, int rank) {
        const Out out = arrays.outputs(outputs);
        const nb::gil_scoped_release release;
        fill_indices(arrays.local_stream(), s, rank, out);
      });
  bind_local(
      m, "wrap", "Domain.wrap", +[](Arrays& arrays, H, H positions, const Domain& domain) {
        for (const Tensor& tensor : each_changed(arrays, positions, "positions")) {
          without_gil([&] { domain.wrap(arrays.stream(), tensor); });
        }
      });
  // The positions come first, and then their images.
  bind_local(
      m, "wrap_with_images", "Domain.wrap", +[](Arrays& arrays, H, H both, const Domain& domain) {
        const std::size_t count = nb::len(both) / 2;
        for (std::size_t i = 0; i < count; ++i) {
          const Tensor positions = arrays.changed(both[i], "positions");
          const Tensor images = arrays.changed(both[count + i], "images");
          without_gil([&] { domain.wrap(arrays.stream(), positions, images); });
        }
      });
  bind_local(
      m, "add_images", "add_images", +[](Arrays& arrays, H, H positions, const Route& route) {
        for (const Tensor& tensor : each_changed(arrays, positions, "ghost_positions")) {
          without_gil([&] { add_images(arrays.stream(), route, tensor); });
        }
      });
}

void bind_integers(nb::module_& m) {
  m.def(
      "all_gather_int32",
      [](const PyGroup& group, Index value) {
        return without_gil([&] { return all_gather_int32(group.handle, value); });
      },
      "group"_a, "value"_a, "Every rank's integer, in rank order. It must fit in 32 bits.");
  m.def(
      "all_to_all_int32",
      [](const PyGroup& group, Integers values) {
        Arrays arrays("all_to_all_int32");
        const IndexList list = arrays.integers(values, "values");
        const Group on_stream = arrays.on(group);
        return without_gil([&] { return all_to_all_int32(on_stream, list); });
      },
      "group"_a, "values"_a,
      "Sends values[q] to rank q, and returns what each rank has sent here.");
}

}  // namespace

void bind_operations(nb::module_& m) {
  bind_slices(m);
  bind_reductions(m);
  bind_rows_and_grids(m);
  bind_local_calls(m);
  bind_integers(m);
}

}  // namespace riffle::python
