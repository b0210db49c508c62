#include <riffle/collectives.hpp>
#include <riffle/grid_operations.hpp>
#include <riffle/int32.hpp>
#include <riffle/point_to_point.hpp>
#include <riffle/reductions.hpp>

#include "c/src/arrays.hpp"

using namespace riffle;
using namespace riffle::detail::c;

namespace {

/// Which of an operation's arrays every rank must pass.
enum Needs : std::uint8_t { uses_neither, uses_in, uses_out, uses_both };

struct Arrays {
  const riffle_array* in;
  const riffle_array* out;
  Needs needs = uses_both;
  detail::RefusedCall kind{detail::RefusedCall::collective};
};

template <class Call>
riffle_status operation(const char* function, const riffle_group* group, const Arrays& arrays,
                        riffle_task** task, const Call& call) noexcept {
  const auto make = [&](const Group& caller) {
    return shared_with(function, caller, arrays.kind, [&] {
      if ((arrays.needs & uses_in) != 0) required("the input", arrays.in);
      if ((arrays.needs & uses_out) != 0) required("the output", arrays.out);
      Lists lists(arrays.in, arrays.out);
      return call(caller, lists);
    });
  };
  if (task == nullptr) return guarded(function, [&] { make(of(group)); });
  return made(function, task, [&] { return make(of(group).async()); });
}

Arrays message(const riffle_array* in, int to, const riffle_array* out, int from) {
  const int needs =
      (to != no_rank ? uses_in : uses_neither) | (from != no_rank ? uses_out : uses_neither);
  return {in, out, static_cast<Needs>(needs), {detail::RefusedCall::message, to, from}};
}

Op op_from(int op) { return choice("op", op, Op::avg); }

Combine combine_from(int combine) {
  switch (combine) {
    case RIFFLE_ADD: return Combine::add;
    case RIFFLE_REPLACE: return Combine::replace;
    case RIFFLE_MIN: return Combine::min;
    case RIFFLE_MAX: return Combine::max;
    default: throw Refusal(std::to_string(combine) + " is not a value for combine");
  }
}

/// The grids of a call's local fields, which it also turns where the caller has the boxes last.
class GridsOf {
 public:
  template <class Fields>
  GridsOf(int count, riffle_grid* const* grids, Fields& fields) {
    if (count < 1 || grids == nullptr) throw Refusal("there is no grid");
    first_ = &of(grids[0]);
    for (int i = 0; count > 1 && i < count; ++i) list_.push_back(of(grids[i]));
    if (first_index() == 0 || !detail::has_box_axis(*first_)) return;
    for (ConstTensor& field : fields.list()) field = with_last_axis_first(field);
  }

  operator Grids() const { return list_.empty() ? Grids(*first_) : Grids(list_); }

 private:
  const Grid* first_;
  std::vector<Grid> list_;
};

}  // namespace

riffle_status riffle_barrier(const riffle_group* group, riffle_task** task) {
  return operation(__func__, group, {nullptr, nullptr, uses_neither}, task,
                   [](const Group& g, const Lists& /*none*/) { return barrier(g); });
}

riffle_status riffle_broadcast(const riffle_group* group, const riffle_array* arrays, int root,
                               riffle_task** task) {
  return operation(__func__, group, {nullptr, arrays, uses_out}, task,
                   [&](const Group& g, const Lists& a) { return broadcast(g, a.out, root); });
}

riffle_status riffle_all_gather(const riffle_group* group, const riffle_array* in,
                                const riffle_array* out, int dim, riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return all_gather(g, a.in, a.out, axis_from(dim));
  });
}

riffle_status riffle_gather(const riffle_group* group, const riffle_array* in,
                            const riffle_array* out, int root, int dim, riffle_task** task) {
  return operation(__func__, group, {in, out, uses_in}, task, [&](const Group& g, const Lists& a) {
    return gather(g, a.in, a.out, root, axis_from(dim));
  });
}

riffle_status riffle_scatter(const riffle_group* group, const riffle_array* in,
                             const riffle_array* out, int root, int dim, riffle_task** task) {
  return operation(__func__, group, {in, out, uses_out}, task, [&](const Group& g, const Lists& a) {
    return scatter(g, a.in, a.out, root, axis_from(dim));
  });
}

riffle_status riffle_all_to_all(const riffle_group* group, const riffle_array* in,
                                const riffle_array* out, int split_dim, int concat_dim,
                                riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return all_to_all(g, a.in, a.out, axis_from(split_dim), axis_from(concat_dim));
  });
}

riffle_status riffle_all_gather_int32(const riffle_group* group, int64_t value, int32_t* results) {
  return answer(__func__, results, nullptr, [&] { return all_gather_int32(of(group), value); });
}

riffle_status riffle_all_to_all_int32(const riffle_group* group, const riffle_array* values,
                                      int32_t* results) {
  const char* const function = __func__;
  return answer(function, results, nullptr, [&] {
    return shared_with(function, of(group), {detail::RefusedCall::collective},
                       [&] { return all_to_all_int32(of(group), integers("values", values)); });
  });
}

riffle_status riffle_unshard(const riffle_group* group, const riffle_sharding* sharding,
                             const riffle_array* in, const riffle_array* out, int dim,
                             riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return unshard(g, of(sharding), a.in, a.out, axis_from(dim));
  });
}

riffle_status riffle_reshard(const riffle_group* group, const riffle_sharding* from,
                             const riffle_sharding* to, const riffle_array* in,
                             const riffle_array* out, int dim, riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return reshard(g, of(from), of(to), a.in, a.out, axis_from(dim));
  });
}

riffle_status riffle_gather_sharded(const riffle_group* group, const riffle_sharding* sharding,
                                    const riffle_array* in, const riffle_array* out, int root,
                                    int dim, riffle_task** task) {
  return operation(__func__, group, {in, out, uses_in}, task, [&](const Group& g, const Lists& a) {
    return gather(g, of(sharding), a.in, a.out, root, axis_from(dim));
  });
}

riffle_status riffle_scatter_sharded(const riffle_group* group, const riffle_sharding* sharding,
                                     const riffle_array* in, const riffle_array* out, int root,
                                     int dim, riffle_task** task) {
  return operation(__func__, group, {in, out, uses_out}, task, [&](const Group& g, const Lists& a) {
    return scatter(g, of(sharding), a.in, a.out, root, axis_from(dim));
  });
}

riffle_status riffle_all_to_all_sharded(const riffle_group* group, const riffle_sharding* split,
                                        const riffle_sharding* concat, const riffle_array* in,
                                        const riffle_array* out, int split_dim, int concat_dim,
                                        riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return all_to_all(g, of(split), of(concat), a.in, a.out, axis_from(split_dim),
                      axis_from(concat_dim));
  });
}

riffle_status riffle_all_reduce(const riffle_group* group, const riffle_array* in,
                                const riffle_array* out, int op, riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return all_reduce(g, a.in, a.out, op_from(op));
  });
}

riffle_status riffle_reduce(const riffle_group* group, const riffle_array* in,
                            const riffle_array* out, int root, int op, riffle_task** task) {
  return operation(__func__, group, {in, out, uses_in}, task, [&](const Group& g, const Lists& a) {
    return reduce(g, a.in, a.out, root, op_from(op));
  });
}

riffle_status riffle_reduce_scatter(const riffle_group* group, const riffle_array* in,
                                    const riffle_array* out, int dim, int op, riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return reduce_scatter(g, a.in, a.out, axis_from(dim), op_from(op));
  });
}

riffle_status riffle_reduce_scatter_sharded(const riffle_group* group,
                                            const riffle_sharding* sharding, const riffle_array* in,
                                            const riffle_array* out, int dim, int op,
                                            riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return reduce_scatter(g, of(sharding), a.in, a.out, axis_from(dim), op_from(op));
  });
}

riffle_status riffle_inclusive_scan(const riffle_group* group, const riffle_array* in,
                                    const riffle_array* out, int op, riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return inclusive_scan(g, a.in, a.out, op_from(op));
  });
}

riffle_status riffle_exclusive_scan(const riffle_group* group, const riffle_array* in,
                                    const riffle_array* out, int op, riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    for (const ConstTensor& tensor : a.in.list()) {
      if (op != RIFFLE_MIN || tensor.numbers() != Scalar::boolean || tensor.type().size == 1)
        continue;
      throw Refusal(
          "it cannot give rank 0 a true of more than one byte, which compilers write differently; "
          "use one of one byte");
    }
    return exclusive_scan(g, a.in, a.out, op_from(op));
  });
}

riffle_status riffle_exact_sum(const riffle_group* group, const riffle_array* arrays,
                               double* sums) {
  const char* const function = __func__;
  return answer(function, sums, nullptr, [&] {
    return shared_with(function, of(group), {detail::RefusedCall::collective}, [&] {
      return exact_sum(of(group), Lists(required("the input", arrays), nullptr).in);
    });
  });
}

riffle_status riffle_send(const riffle_group* group, const riffle_array* in, int to,
                          riffle_task** task) {
  return operation(__func__, group, message(in, to, nullptr, no_rank), task,
                   [&](const Group& g, const Lists& a) { return send(g, a.in, to); });
}

riffle_status riffle_recv(const riffle_group* group, const riffle_array* out, int from,
                          riffle_task** task) {
  return operation(__func__, group, message(nullptr, no_rank, out, from), task,
                   [&](const Group& g, const Lists& a) { return recv(g, a.out, from); });
}

riffle_status riffle_send_recv(const riffle_group* group, const riffle_array* in, int to,
                               const riffle_array* out, int from, riffle_task** task) {
  return operation(
      __func__, group, message(in, to, out, from), task,
      [&](const Group& g, const Lists& a) { return send_recv(g, a.in, to, a.out, from); });
}

riffle_status riffle_shift(const riffle_group* group, const riffle_array* in,
                           const riffle_array* out, int by, riffle_task** task) {
  return operation(__func__, group, {in, out}, task,
                   [&](const Group& g, const Lists& a) { return shift(g, a.in, a.out, by); });
}

riffle_status riffle_exchange(const riffle_group* group, const riffle_route* route,
                              const riffle_array* in, const riffle_array* out, int dim,
                              riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return exchange(g, of(route), a.in, a.out, axis_from(dim));
  });
}

riffle_status riffle_exchange_back(const riffle_group* group, const riffle_route* route,
                                   const riffle_array* in, const riffle_array* out, int combine,
                                   int dim, riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return exchange_back(g, of(route), a.in, a.out, combine_from(combine), axis_from(dim));
  });
}

riffle_status riffle_exchange_back_weighted(const riffle_group* group, const riffle_route* route,
                                            const riffle_array* in, const riffle_array* out,
                                            const riffle_array* weights, int dim,
                                            riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, const Lists& a) {
    return exchange_back(g, of(route), a.in, a.out, positions_from(weights, "weights"),
                         axis_from(dim));
  });
}

riffle_status riffle_migrate(const riffle_group* group, const riffle_route* route,
                             const riffle_array* fields, int dim, riffle_task** task) {
  return operation(
      __func__, group, {nullptr, fields, uses_out}, task,
      [&](const Group& g, const Lists& a) { return migrate(g, of(route), a.out, axis_from(dim)); });
}

riffle_status riffle_fill_ghosts(const riffle_group* group, const riffle_route* route,
                                 const riffle_array* positions, const riffle_array* fields, int dim,
                                 riffle_task** task) {
  return operation(__func__, group, {positions, fields, positions != nullptr ? uses_in : uses_out},
                   task, [&](const Group& g, const Lists& a) {
                     Out points;
                     points.list() = a.in.list();
                     return fill_ghosts(g, of(route), points, a.out, axis_from(dim));
                   });
}

riffle_status riffle_fold_ghosts(const riffle_group* group, const riffle_route* route,
                                 const riffle_array* fields, int combine, int dim,
                                 riffle_task** task) {
  return operation(__func__, group, {nullptr, fields, uses_out}, task,
                   [&](const Group& g, const Lists& a) {
                     return fold_ghosts(g, of(route), a.out, combine_from(combine), axis_from(dim));
                   });
}

riffle_status riffle_copy_boxes(const riffle_group* group, const riffle_box_route* route,
                                const riffle_array* in, const riffle_array* out, int combine,
                                riffle_task** task) {
  return operation(__func__, group, {in, out, uses_neither}, task,
                   [&](const Group& g, const Lists& a) {
                     return copy_boxes(g, of(route), a.in, a.out, combine_from(combine));
                   });
}

riffle_status riffle_copy_boxes_back(const riffle_group* group, const riffle_box_route* route,
                                     const riffle_array* in, const riffle_array* out, int combine,
                                     riffle_task** task) {
  return operation(__func__, group, {in, out, uses_neither}, task,
                   [&](const Group& g, const Lists& a) {
                     return copy_boxes_back(g, of(route), a.in, a.out, combine_from(combine));
                   });
}

riffle_status riffle_fill_halo(const riffle_group* group, int count, riffle_grid* const* grids,
                               const riffle_array* fields, int stencil, riffle_task** task) {
  return operation(__func__, group, {nullptr, fields, uses_out}, task,
                   [&](const Group& g, Lists& a) {
                     const GridsOf all(count, grids, a.out);
                     return fill_halo(g, all, a.out, choice("stencil", stencil, Stencil::star));
                   });
}

riffle_status riffle_fold_halo(const riffle_group* group, int count, riffle_grid* const* grids,
                               const riffle_array* fields, int combine, int stencil,
                               riffle_task** task) {
  return operation(__func__, group, {nullptr, fields, uses_out}, task,
                   [&](const Group& g, Lists& a) {
                     const GridsOf all(count, grids, a.out);
                     return fold_halo(g, all, a.out, combine_from(combine),
                                      choice("stencil", stencil, Stencil::star));
                   });
}

riffle_status riffle_reshard_grid(const riffle_group* group, int from_count,
                                  riffle_grid* const* from, int to_count, riffle_grid* const* to,
                                  const riffle_array* in, const riffle_array* out,
                                  riffle_task** task) {
  return operation(__func__, group, {in, out}, task, [&](const Group& g, Lists& a) {
    const GridsOf before(from_count, from, a.in);
    const GridsOf after(to_count, to, a.out);
    return reshard(g, before, after, a.in, a.out);
  });
}

riffle_status riffle_gather_grid(const riffle_group* group, int count, riffle_grid* const* grids,
                                 const riffle_array* local, const riffle_array* whole, int root,
                                 riffle_task** task) {
  return operation(__func__, group, {local, whole, uses_in}, task, [&](const Group& g, Lists& a) {
    const GridsOf all(count, grids, a.in);
    return gather(g, all, a.in, a.out, root);
  });
}

riffle_status riffle_scatter_grid(const riffle_group* group, int count, riffle_grid* const* grids,
                                  const riffle_array* whole, const riffle_array* local, int root,
                                  riffle_task** task) {
  return operation(__func__, group, {whole, local, uses_out}, task, [&](const Group& g, Lists& a) {
    const GridsOf all(count, grids, a.out);
    return scatter(g, all, a.in, a.out, root);
  });
}
