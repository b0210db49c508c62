#include "comm/src/agreement/signature/explanation.hpp"

#include <algorithm>
#include <iomanip>

#include "comm/src/agreement/signature/operation.hpp"
#include "core/src/sharding/rule.hpp"

namespace riffle::detail {
namespace {

/// What a fact is about, and its value in words.
struct Wording {
  std::string subject;
  std::string value;
};

const char* in_words(Mode mode) {
  return mode == Mode::blocking ? "blocking" : mode == Mode::async ? "async()" : "a prepared call";
}

const char* in_words(Purpose purpose) {
  return protocol_of(purpose) != Protocol::check ? "unchecked"
         : purpose == Purpose::preparing         ? "prepare()"
                                                 : "checked()";
}

/// As in "0, 2".
std::string list_bits(Index bits) {
  std::string list;
  for (int bit = 0; bit < max_rank; ++bit) {
    if ((bits >> bit & 1) != 0) list += text(list.empty() ? "" : ", ", counted(bit));
  }
  return list.empty() ? "none" : list;
}

std::string operation_name(Operation operation) {
  const bool is_overload = operation == Operation::reshard_grid ||
                           operation == Operation::gather_grid ||
                           operation == Operation::scatter_grid;
  return text(name_of(operation), is_overload ? " on a grid" : "");
}

std::string tensor_name(const Fact& fact, const Tensors* tensors) {
  const auto index = static_cast<std::size_t>(fact.tensor);
  const bool known = tensors != nullptr && index < tensors->size();
  return name_of("tensor", index, known ? (*tensors)[index] : ConstTensor());
}

/// The first part of a form in which it differs from `other`.
Wording state_form(const Fact& fact, const Fact& other, const std::string& tensor) {
  const auto mine = same_bits<PackedForm>(fact.value);
  const auto theirs = same_bits<PackedForm>(other.value);
  if (mine.scalar != theirs.scalar || mine.size != theirs.size) {
    return {"the element type of " + tensor, to_string(ElementType{mine.scalar, mine.size})};
  }
  if (mine.axes != theirs.axes) {
    return {"the number of axes of " + tensor, text(+mine.axes)};
  }
  if (mine.axis != theirs.axis) return {"the axis for " + tensor, text(counted_axis(mine.axis))};
  if (mine.second_axis != theirs.second_axis) {
    return {"the second axis for " + tensor, text(counted_axis(mine.second_axis))};
  }
  return {"the layout type of " + tensor,
          mine.column_order != 0 ? "LayoutLeft" : "LayoutRight or strided"};
}

Wording state_points(const Fact& fact, const Fact& other) {
  const auto mine = same_bits<PackedPoints>(fact.value);
  const auto theirs = same_bits<PackedPoints>(other.value);
  if (mine.first_field != theirs.first_field)
    return {"the next field with a grid of its own", text(mine.first_field)};
  const std::string whose = mine.first_field == 0 ? "" : text(" of field ", mine.first_field);
  if (mine.staggered != theirs.staggered)
    return {"the staggered axes" + whose, list_bits(mine.staggered)};
  if (mine.leading_axes != theirs.leading_axes)
    return {"the leading axes" + whose, text(+mine.leading_axes)};
  if (mine.keeps_shared != theirs.keeps_shared)
    return {"the shared points" + whose, mine.keeps_shared ? "kept" : "owned"};
  if (mine.along != theirs.along)
    return {"the axis to go along" + whose,
            mine.along < 0 ? "all" : text(counted_axis(mine.along))};
  if (mine.is_uneven != theirs.is_uneven)
    return {"the halo" + whose, mine.is_uneven ? "unequal sides" : "equal sides"};
  return {"the depth" + whose, mine.is_shallow ? "part of the halo" : "all of it"};
}

Wording state_derivative(const Fact& fact, const Fact& other) {
  const auto mine = same_bits<PackedDerivative>(fact.value);
  const auto theirs = same_bits<PackedDerivative>(other.value);
  if (mine.of == theirs.of && mine.tensors != theirs.tensors) {
    return {"which tensors of the list need gradients", text("hash ", std::hex, +mine.tensors)};
  }
  return {"the backward pass", text(mine.is_tangent != 0 ? "the tangent of " : "the gradient of ",
                                    mine.of_message != 0 ? "their message " : "call ", +mine.of)};
}

Wording state(const Fact& fact, const Fact& other, const Tensors* tensors) {
  const Index value = fact.value;
  const auto either = [&](const char* yes, const char* no) { return value != 0 ? yes : no; };
  switch (fact.field) {
    case Field::operation: return {"the operation", operation_name(static_cast<Operation>(value))};
    case Field::mode: return {"the mode", in_words(static_cast<Mode>(value))};
    case Field::derivative: return state_derivative(fact, other);
    case Field::memory: return {"the memory", name_of(static_cast<Memory>(value))};
    case Field::root: return {"the root", text(value)};
    case Field::reduction: return {"the reduction", name_of(static_cast<Op>(value))};
    case Field::combine:
      return {"how to combine", std::array{"add", "replace", "min", "max"}.at(value)};
    case Field::components:
      return {"the numbers in an array", to_string(ElementType{static_cast<Scalar>(value), 0})};
    case Field::shift: return {"the distance round the ring", text(value)};
    case Field::sharding_kind:
      return {"the sharding",
              value < 0 ? "equal parts" : name_of(static_cast<ShardingKind>(value))};
    case Field::sharding_length: return {"the sharding's length", text(value)};
    case Field::sharding:
      return {"the sharding's sizes, block or remainder", text("hash ", std::hex, value)};
    case Field::route: return {"the route", text("the one made by call ", value)};
    case Field::route_group:
      return {"the route", text("one made by the group with id ", std::hex, value)};
    case Field::knows_counts: return {"recv_counts", either("passed them", "not passed them")};
    case Field::has_neighbours: return {"neighbours", either("passed them", "not passed them")};
    case Field::grid_axes: return {"the number of the grid's axes", text(value)};
    case Field::grid_extent:
      return {text("extent ", counted(fact.axis), " of the grid"), text(value)};
    case Field::boxes: return {"the grid's boxes", text("hash ", std::hex, value)};
    case Field::halo: return {text("the halo's width on axis ", counted(fact.axis)), text(value)};
    case Field::points: return state_points(fact, other);
    case Field::halo_above:
      return {text("the halo's upper width on axis ", counted(fact.axis)), text(value)};
    case Field::depth: return {text("the depth on axis ", counted(fact.axis)), text(value)};
    case Field::depth_above:
      return {text("the upper depth on axis ", counted(fact.axis)), text(value)};
    case Field::carried_axes: return {"the axes whose ghosts are taken along", list_bits(value)};
    case Field::periodic: return {"the periodic axes", list_bits(value)};
    case Field::stencil: return {"the stencil", either("star", "box")};
    case Field::domain: return {"the domain's corners or tilt", text("hash ", std::hex, value)};
    case Field::cutoff:
      return {"the cutoff", text(std::setprecision(17), same_bits<double>(value))};
    case Field::has_positions: return {"whether there are positions", either("some", "none")};
    case Field::weights: return {"whether there are weights", either("some", "none")};
    case Field::collectives: return {"the number of collectives in the body", text(value)};
    case Field::route_order: return {"the route", either("its in_place()", "the route itself")};
    case Field::tensors: return {"the number of tensors", text(value)};
    case Field::form: return state_form(fact, other, tensor_name(fact, tensors));
    case Field::type_hash:
      return {"the dtype of " + tensor_name(fact, tensors), text("hash ", std::hex, value)};
    case Field::axes: return {"the number of axes of " + tensor_name(fact, tensors), text(value)};
    case Field::extent:
      return {text("extent ", counted(fact.axis), " of ", tensor_name(fact, tensors)), text(value)};
  }
  return {};
}

/// What differs, in the words of each of two ranks. No subject means that nothing was found.
struct Disagreement {
  std::string subject;
  std::string first;
  std::string second;
};

Disagreement on_purpose(Purpose a, Purpose b) {
  const int checking =
      (protocol_of(a) == Protocol::check ? 1 : 0) + (protocol_of(b) == Protocol::check ? 1 : 0);
  if (a == b || checking == 0) return {};
  if (checking == 1 || (a != Purpose::refusing && b != Purpose::refusing)) {
    return {"the mode", in_words(a), in_words(b)};
  }
  const auto arguments = [](Purpose p) {
    return p == Purpose::refusing ? "invalid ones" : "valid ones";
  };
  return {"the arguments", arguments(a), arguments(b)};
}

Disagreement on_facts(const Account& a, const Account& b, const Tensors* tensors) {
  const auto [x, y] = std::mismatch(
      a.facts.begin(), a.facts.end(), b.facts.begin(), b.facts.end(),
      [](const Fact& p, const Fact& q) { return p.field == q.field && p.value == q.value; });
  if (x == a.facts.end() || y == b.facts.end()) return {};
  if ((x->field == Field::derivative) != (y->field == Field::derivative)) {
    const auto pass = [](const Fact& fact) {
      return fact.field == Field::derivative ? state(fact, fact, nullptr).value : "a forward call";
    };
    return {"the backward pass", pass(*x), pass(*y)};
  }
  if ((x->field == Field::points) != (y->field == Field::points)) {
    const auto grid = [](const Fact& fact) {
      return fact.field == Field::points ? "another" : "the same";
    };
    return {"the grid of a later field", grid(*x), grid(*y)};
  }
  if ((x->field == Field::type_hash) != (y->field == Field::type_hash)) {
    const Wording known = state(x->field == Field::type_hash ? *x : *y, *x, tensors);
    const auto type = [&](const Fact& fact) {
      return fact.field == Field::type_hash ? known.value : "plain bytes";
    };
    return {known.subject, type(*x), type(*y)};
  }
  if (x->field != y->field) return {};
  const Wording first = state(*x, *y, tensors);
  return {first.subject, first.value, state(*y, *x, tensors).value};
}

/// The difference that is most likely to be the cause of any others.
Disagreement first_difference(const Account& a, const Account& b, const Tensors* tensors) {
  Disagreement found = on_purpose(a.header.purpose, b.header.purpose);
  if (!found.subject.empty()) return found;
  if (a.prepared_as != b.prepared_as && a.prepared_as != 0 && b.prepared_as != 0) {
    return {"the prepared call", text("the one prepared as call ", a.prepared_as),
            text("the one prepared as call ", b.prepared_as)};
  }
  found = on_facts(a, b, tensors);
  if (!found.subject.empty()) return found;
  if (a.header.sequence != b.header.sequence) {
    return {"the call's number", text(a.header.sequence), text(b.header.sequence)};
  }
  if (a.header.is_started == b.header.is_started) return {};
  const auto way = [](const Header& header) { return header.is_started ? "start()" : "run()"; };
  return {"the mode", way(a.header), way(b.header)};
}

}  // namespace

Account Account::of(int rank, const Header& header, const Signature* signature) {
  if (signature == nullptr) return {rank, header, 0, {}};
  return {rank,
          header,
          signature->prepared_as,
          {signature->facts.begin(), signature->facts.begin() + signature->count}};
}

std::string describe_difference(const Account& a, const Account& b, const Tensors* tensors) {
  if (b.rank < a.rank) return describe_difference(b, a, tensors);
  const std::string ranks = text("ranks ", a.rank, " and ", b.rank, " disagree on ");
  const Disagreement found = first_difference(a, b, tensors);
  if (!found.subject.empty()) {
    return text(ranks, found.subject, ": rank ", a.rank, " has ", found.first, ", rank ", b.rank,
                " has ", found.second);
  }
  if (a.facts.empty() || b.facts.empty()) {
    return ranks +
           "a call that one of them made long ago, or is not waiting for; RIFFLE_CHECK=1 says how";
  }
  return ranks + "the type or shape of a tensor late in the list; RIFFLE_CHECK=1 says which";
}

}  // namespace riffle::detail
