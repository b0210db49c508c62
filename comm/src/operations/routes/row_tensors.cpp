#include "comm/src/operations/routes/row_tensors.hpp"

#include <forward_list>

#include "comm/src/operations/routes/images.hpp"
#include "comm/src/runtime/group/group_state.hpp"
#include "kernels/src/lists/particles.hpp"

namespace riffle::detail {
namespace {

ListEngine use_tensors(Call& call, const Tensors& in, const Tensors& out, Lead lead) {
  call.use(&in, &out, lead);
  return lists_for(call.group, call.stream, call.memory);
}

}  // namespace

/// What the plan points into, where that is more than the route.
struct RowTensors::Kept {
  std::vector<List<Index>> starts;
  std::forward_list<std::vector<RowList>> lists;
  AddShifts shifts{};
};

RowTensors::RowTensors(Call& call, const Route& handle, const Tensors& in, const Tensors& out,
                       int dim, Lead lead)
    : route(*Access::state(handle)),
      lists(use_tensors(call, in, out, lead)),
      call_(call),
      handle_(handle),
      dim_(dim) {
  route.use_in(call);
  route.reach.apply_to(call);

  const auto has_blocks = [](const Tensors& list) {
    return std::any_of(list.begin(), list.end(), std::mem_fn(&ConstTensor::is_blocked));
  };
  if (!has_blocks(in) && !has_blocks(out)) return;
  if (route.buckets) reject("a route from Route::by_buckets does not take blocked_rows()");
  if (dim != 0) reject("dim is ", dim, ", but blocked_rows() has its rows on axis 0");
  Unblocked& unblocked = unblocked_.emplace();
  for (const bool is_input : {false, true}) {
    for (const ConstTensor& tensor : is_input ? in : out) {
      unblocked.shapes[is_input ? 1 : 0].push_back(shaped_as_rows(tensor));
      unblocked.memory[is_input ? 1 : 0].push_back(
          tensor.is_blocked() ? with_a_row_at_each_element(tensor) : tensor);
    }
  }
  call.builder.bind(&memory(true), &memory(false), lead);
}

const Tensors& RowTensors::shapes(bool of_inputs) const {
  return unblocked_ ? unblocked_->shapes[of_inputs ? 1 : 0] : memory(of_inputs);
}

const Tensors& RowTensors::memory(bool of_inputs) const {
  return unblocked_ ? unblocked_->memory[of_inputs ? 1 : 0] : *(of_inputs ? call_.in : call_.out);
}

RowTensors::Kept& RowTensors::kept() const {
  if (kept_ != nullptr) return *kept_;
  const auto made = make_recycled<Kept>();
  call_.builder.keep(made);
  return *(kept_ = made.get());
}

RowList RowTensors::rows_of(const ConstTensor& given, RowList rows, Index count) const {
  if (!given.is_blocked()) return rows;
  const List<Index>& starts = kept().starts.emplace_back(lists.make(count));
  lists.run(count, steps::FindRowStarts{rows, spacing_of(given), starts.data});
  return {starts.data, true};
}

ListedRows RowTensors::rows_of(bool of_inputs, RowList rows, Index count) const {
  if (!unblocked_) return {rows};
  std::vector<RowList>& each = kept().lists.emplace_front();
  for (const ConstTensor& tensor : *(of_inputs ? call_.in : call_.out)) {
    each.push_back(rows_of(tensor, rows, count));
  }
  return {rows, each};
}

RouteRows RowTensors::rows_of(const RouteEnds& ends, bool back) const {
  return {ends.partners, rows_of(!back, ends.leaving.rows.in(lists), ends.rows_sent),
          rows_of(back, ends.arriving.rows.in(lists), ends.arriving.extent), dim_};
}

void RowTensors::add_shifts(const ConstTensor& positions) const {
  kept().shifts = shifts_for(handle_, positions, lists);
  call_.builder.add_shifts(kept().shifts);
}

}  // namespace riffle::detail
