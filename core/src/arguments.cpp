#include "core/src/arguments.hpp"

#include <algorithm>

#include "core/src/claims.hpp"
#include "core/src/gpu/runtime.hpp"
#include "core/src/overlap.hpp"
#include "core/src/process.hpp"
#include "core/src/region.hpp"
#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

/// Far more than a program means to pass, and few enough for a plan to fit in memory.
constexpr std::size_t most_tensors = std::size_t{1} << 17;

void check_axis(const char* role, std::size_t i, const ConstTensor& tensor, int axis) {
  if (axis < -tensor.rank() || axis >= tensor.rank()) {
    reject(name_of(role, i, tensor), " has shape ", shape_of(tensor), ", and so no axis ",
           counted_axis(axis));
  }
}

void check_extents(const char* role, const Tensors& tensors, const Expected& expected) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    check_axis(role, i, tensors[i], expected.axis);
    const int axis = axis_of(tensors[i], expected.axis);
    const Index extent = tensors[i].extent(axis);
    if (extent == expected.extent) continue;
    reject(name_of(role, i, tensors[i]), " has ",
           axis == 0 ? text(extent, " rows")
                     : text("extent ", extent, " on axis ", counted_axis(axis)),
           ", but ", expected.because, ' ', expected.extent,
           tensors[i].rank() > 1 ? text("; rows are on axis ", counted_axis(axis), " of its shape ",
                                        shape_of(tensors[i]))
                                 : "");
  }
}

bool shapes_match(const ConstTensor& a, const ConstTensor& b, std::initializer_list<int> except) {
  if (a.rank() != b.rank()) return false;
  bool equal = true;
  for (int axis = 0; axis < a.rank(); ++axis) {
    const auto is_this = [&](int other) { return axis_of(a, other) == axis; };
    if (std::none_of(except.begin(), except.end(), is_this)) {
      equal = equal && a.extent(axis) == b.extent(axis);
    } else if (a.extent(axis) == 0 || b.extent(axis) == 0) {
      return true;
    }
  }
  return equal;
}

}  // namespace

template <class Visitor>
void Arguments::for_each(const Visitor& visitor) const {
  const auto visit_all = [&](const char* role, const Tensors& list) {
    std::size_t i = 0;
    for (const ConstTensor& tensor : list) visitor(role, i++, tensor);
  };
  if (has_in()) visit_all("input", in());
  if (has_out()) visit_all("output", out());
}

Arguments::Arguments(const Tensors* in, const Tensors* out) : in_(in), out_(out) {
  for (const Tensors* list : {in, out}) {
    if (list == nullptr || list->size() <= most_tensors) continue;
    reject("a list has ", list->size(), " tensors, and can have at most ", most_tensors);
  }
  bool first = true;
  for_each([&](const char* role, std::size_t i, const ConstTensor& tensor) {
    if (first) memory_ = tensor.memory();
    first = false;
    has_partial_ = has_partial_ || tensor.is_partial();
    fewest_axes_ = std::min(fewest_axes_, tensor.rank());
    if (tensor.memory() != memory_) {
      reject(name_of(role, i, tensor), " is in ", name_of(tensor.memory()),
             " memory, but the call's first tensor is in ", name_of(memory_), " memory");
    }
    if (tensor.data() == nullptr && tensor.size() > 0) {
      reject(name_of(role, i, tensor), " has shape ", shape_of(tensor), " but was never allocated");
    }
  });
}

int Arguments::device(int of_group) const {
  int bound = of_group;
  int preferred = -1;
  for_each([&](const char* role, std::size_t i, const ConstTensor& tensor) {
    const gpu::Home home = tensor.size() > 0 ? gpu::home_of(tensor.data()) : gpu::Home();
    if (preferred < 0) preferred = home.device;
    if (!home.is_bound) return;
    if (bound >= 0 && home.device != bound) {
      reject(name_of(role, i, tensor), " is on GPU ", home.device, ", but ",
             of_group >= 0 ? "the group's is " : "an earlier tensor is on GPU ", bound);
    }
    bound = home.device;
  });
  return bound >= 0 ? bound : preferred;
}

void Arguments::reject_partial() const {
  for_each([](const char* role, std::size_t i, const ConstTensor& tensor) {
    if (!tensor.is_partial()) return;
    reject(name_of(role, i, tensor),
           tensor.is_blocked()
               ? " is blocked_rows(), which is for the rows of a route and for positions"
               : " is partial(), which only point-to-point calls and all_gather's input can be");
  });
}

void Arguments::require_same_types() const {
  if (!has_in() || !has_out()) return;
  if (in().size() != out().size()) {
    reject("there are ", in().size(), " inputs, but ", out().size(), " outputs");
  }
  for (std::size_t i = 0; i < in().size(); ++i) {
    if (in()[i].type() == out()[i].type()) continue;
    reject(name_of("input", i, in()[i]), " is ", to_string(in()[i].type()), ", but ",
           name_of("output", i, out()[i]), " is ", to_string(out()[i].type()));
  }
}

void Arguments::require_same_shapes(std::initializer_list<int> except) const {
  require_whole();
  require_same_types();
  for (const int axis : except) require_axis(axis);
  for (std::size_t i = 0; has_in() && has_out() && i < in().size(); ++i) {
    if (shapes_match(in()[i], out()[i], except)) continue;
    reject(name_of("input", i, in()[i]), " has shape ", shape_of(in()[i]), ", which does not fit ",
           name_of("output", i, out()[i]), " of shape ", shape_of(out()[i]),
           except.size() == 1
               ? text("; they may differ only on axis ", counted(axis_of(in()[i], *except.begin())),
                      ", where the rows are")
               : "");
  }
}

void Arguments::require_in(const Expected& expected) const {
  if (has_in()) check_extents("input", in(), expected);
}

void Arguments::require_out(const Expected& expected) const {
  if (has_out()) check_extents("output", out(), expected);
}

void Arguments::check_axes(int axis) const {
  for_each([&](const char* role, std::size_t i, const ConstTensor& tensor) {
    check_axis(role, i, tensor, axis);
  });
}

void Arguments::require_disjoint(bool (*in_place)(const void*, std::size_t),
                                 const void* excuse) const {
  if (!has_out()) return;
  for (std::size_t o = 0; o < out().size(); ++o) {
    if (!repeats(out()[o])) continue;
    reject(name_of("output", o, out()[o]), " has strides that repeat elements");
  }
  const std::size_t inputs = has_in() ? in().size() : 0;
  const auto use = [&](std::size_t i) {
    return i < inputs ? TensorUse{&in()[i], false} : TensorUse{&out()[i - inputs], true};
  };
  for_each_clash(inputs + out().size(), use, [&](std::size_t output, std::size_t other) {
    const std::size_t o = output - inputs;
    const bool excusable = other < inputs && in_place != nullptr;
    if (excusable && other == o && in_place(excuse, o)) return;
    reject(name_of("output", o, out()[o]), " overlaps ",
           other < inputs ? name_of("input", other, in()[other])
                          : name_of("output", other - inputs, out()[other - inputs]),
           excusable ? ", and not as this operation allows in place" : "");
  });
}

void admit_local_call(const Tensors* in, const Tensors* out) {
  require_unclaimed({in, out});
  if (!is_recording) return;
  reject("it is a local call, so in the body of a prepare it would run once and not be recorded; ",
         "call it before or after each run");
}

void require_rank(const char* what, Index rank, int ranks) {
  if (rank < 0 || rank >= ranks) reject(what, ' ', rank, " is not one of the ", ranks, " ranks");
}

}  // namespace riffle::detail
