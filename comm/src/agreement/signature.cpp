#include "comm/src/agreement/signature.hpp"

#include <algorithm>

#include "comm/src/operation.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/sharding/rule.hpp"

namespace riffle::detail {
namespace {

constexpr std::uint64_t top_bit = std::uint64_t{1} << 63;

/// The value of a `form` fact.
struct PackedForm {
  std::uint32_t size;
  Scalar scalar;
  std::uint8_t rank_and_order;
  std::int8_t axis;
  std::int8_t second_axis;
};

/// What a fact is about, and its value in words.
struct Statement {
  std::string subject;
  std::string value;
};

std::string tensor_name(const Fact& fact, const Tensors* tensors) {
  const auto index = static_cast<std::size_t>(fact.tensor);
  const bool known = tensors != nullptr && index < tensors->size();
  return name_of("tensor", index, known ? (*tensors)[index] : ConstTensor());
}

/// The first part of a form in which it differs from `other`.
Statement state_form(const Fact& fact, const Fact& other, const std::string& tensor) {
  const auto mine = same_bits<PackedForm>(fact.value);
  const auto theirs = same_bits<PackedForm>(other.value);
  if (mine.scalar != theirs.scalar || mine.size != theirs.size) {
    return {"the element type of " + tensor, to_string(ElementType{mine.scalar, mine.size})};
  }
  if (mine.rank_and_order / 2 != theirs.rank_and_order / 2) {
    return {"the number of axes of " + tensor, text(mine.rank_and_order / 2)};
  }
  if (mine.axis != theirs.axis) return {"the axis for " + tensor, text(+mine.axis)};
  if (mine.second_axis != theirs.second_axis) {
    return {"the second axis for " + tensor, text(+mine.second_axis)};
  }
  return {"the layout type of " + tensor,
          mine.rank_and_order % 2 == 1 ? "LayoutLeft" : "LayoutRight or strided"};
}

Statement state(const Fact& fact, const Fact& other, const Tensors* tensors) {
  const Index value = fact.value;
  const auto either = [&](const char* yes, const char* no) { return value != 0 ? yes : no; };
  switch (fact.field) {
    case Field::checked: return {"the mode", either("checked()", "unchecked")};
    case Field::valid: return {"the arguments", either("valid ones", "invalid ones")};
    case Field::operation: return {"the operation", name_of(static_cast<Operation>(value))};
    case Field::sequence: return {"the call's number", text(value)};
    case Field::async: return {"the mode", either("async()", "blocking")};
    case Field::memory: return {"the memory", name_of(static_cast<Memory>(value))};
    case Field::root: return {"the root", text(value)};
    case Field::reduction: return {"the reduction", name_of(static_cast<Op>(value))};
    case Field::combine: return {"how to combine", either("replace", "add")};
    case Field::shift: return {"the distance round the ring", text(value)};
    case Field::sharding_kind:
      return {"the sharding",
              value < 0 ? "equal parts" : name_of(static_cast<ShardingKind>(value))};
    case Field::sharding_length: return {"the sharding's length", text(value)};
    case Field::sharding:
      return {"the sharding's sizes, block or remainder", text("hash ", std::hex, value)};
    case Field::route: return {"the route", text("the one made by call ", value)};
    case Field::knows_counts: return {"recv_counts", either("passed them", "not passed them")};
    case Field::has_neighbours: return {"neighbours", either("passed them", "not passed them")};
    case Field::tensors: return {"the number of tensors", text(value)};
    case Field::form: return state_form(fact, other, tensor_name(fact, tensors));
    case Field::extent:
      return {text("extent ", +fact.axis, " of ", tensor_name(fact, tensors)), text(value)};
  }
  return {};
}

}  // namespace

// Only the facts in use are ever read or sent, and zeroing the rest would cost more than the call.
Facts::Facts(int rank, bool checked) {
  signature_.call = checked ? top_bit : 0;
  signature_.shape = 0;
  signature_.payload = 0;
  signature_.rank = rank;
  signature_.count = 0;
  add(Field::checked, checked ? 1 : 0);
}

void Facts::add(Fact fact) {
  const auto key = static_cast<std::uint64_t>(fact.field);
  if (fact.field == Field::extent) {
    signature_.shape = mix(signature_.shape + key, fact.value) | 1;
  } else {
    signature_.call =
        (signature_.call & top_bit) | (mix(signature_.call + key, fact.value) & ~top_bit);
  }
  if (signature_.count < Signature::capacity) {
    signature_.facts[signature_.count++] = fact;
  } else {
    overflow_.push_back(fact);
  }
}

void Facts::add(const Sharding& sharding) {
  add(Field::sharding_kind, static_cast<Index>(sharding.rule().kind()));
  add(Field::sharding_length, sharding.length());
  add(Field::sharding, static_cast<Index>(sharding.rule().fingerprint()));
}

void Facts::add_form(std::size_t index, const ConstTensor& tensor, Form form) {
  const int rank = tensor.is_partial() ? 1 : tensor.rank();
  const PackedForm packed{
      tensor.type().size, tensor.type().scalar,
      static_cast<std::uint8_t>(2 * rank + (form.order == Order::column ? 1 : 0)),
      static_cast<std::int8_t>(form.axis), static_cast<std::int8_t>(form.second_axis)};
  add(Fact{same_bits<Index>(packed), static_cast<std::int32_t>(index), Field::form, -1});
}

void Facts::add_extents(std::size_t index, const ConstTensor& tensor, int except, int also_except) {
  for (int axis = 0; axis < (tensor.is_partial() ? 1 : tensor.rank()); ++axis) {
    if (axis == except || axis == also_except) continue;
    add(Fact{tensor.is_partial() ? tensor.size() : tensor.extent(axis),
             static_cast<std::int32_t>(index), Field::extent, static_cast<std::int8_t>(axis)});
  }
}

std::vector<Fact> Facts::all() const {
  std::vector<Fact> facts = Account::of(signature_).facts;
  facts.insert(facts.end(), overflow_.begin(), overflow_.end());
  return facts;
}

Account Account::of(const Signature& signature) {
  return {signature.rank, {signature.facts.begin(), signature.facts.begin() + signature.count}};
}

std::string describe_difference(const Account& a, const Account& b, const Tensors* tensors) {
  if (b.rank < a.rank) return describe_difference(b, a, tensors);
  const auto [x, y] = std::mismatch(
      a.facts.begin(), a.facts.end(), b.facts.begin(), b.facts.end(),
      [](const Fact& p, const Fact& q) { return p.field == q.field && p.value == q.value; });
  const std::string ranks = text("ranks ", a.rank, " and ", b.rank, " disagree on ");
  if (x == a.facts.end() || y == b.facts.end() || x->field != y->field) {
    return ranks + "the type or shape of a tensor late in the list; RIFFLE_CHECK=1 says which";
  }
  const Statement first = state(*x, *y, tensors);
  return text(ranks, first.subject, ": rank ", a.rank, " has ", first.value, ", rank ", b.rank,
              " has ", state(*y, *x, tensors).value);
}

}  // namespace riffle::detail
