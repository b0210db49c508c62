#include "core/src/scalars.hpp"
#include "unit_tests/support/recipes.hpp"

namespace riffle::test {
namespace {

/// Every rank's arrays and list of copies.
struct RandomCopies {
  RandomCopies(Scenario& s, Combine combine)
      : how(combine), axes(1 + s.random.below(3)), in_place(s.random.one_in(2)), lists(s.ranks) {
    has_numbers = how != Combine::replace || s.random.one_in(2);
    for (int t = 0; t < s.tensors; ++t) {
      const bool is_like_last = t > 0 && s.random.one_in(2);
      const Combine need = has_numbers && how == Combine::replace ? Combine::add : how;
      types.push_back(is_like_last ? types.back() : random_type_for(s.random, need));
      trailing.push_back(is_like_last ? trailing.back()
                                      : Shape(s.random.below(2), s.random.between(1, 3)));
    }
    for (auto* const side : {&sources, &targets}) {
      for (int i = 0; i < s.ranks * s.tensors; ++i) {
        Shape& shape = side->emplace_back(trailing[i % s.tensors]);
        for (int a = 0; a < axes; ++a) shape.insert(shape.begin(), s.random.between(1, 24 / axes));
      }
    }
    if (in_place) targets = sources;
    const bool is_plain = s.random.one_in(3);
    for (int r = 0; r < s.ranks; ++r) {
      const int count = s.random.below(s.random.one_in(6) ? 20 : 4);
      for (int i = 0; i < count; ++i) lists[r].push_back(any_copy(s, r, is_plain));
    }
  }

  BoxCopy any_copy(Scenario& s, int wanting, bool is_plain) const {
    Random& random = s.random;
    BoxCopy copy{random.below(s.ranks), random.below(s.tensors), {}, random.below(s.tensors), {}};
    if (types[copy.source_array] != types[copy.target_array] ||
        trailing[copy.source_array] != trailing[copy.target_array])
      copy.target_array = copy.source_array;
    const Shape& from = sources[copy.rank * s.tensors + copy.source_array];
    const Shape& to = targets[wanting * s.tensors + copy.target_array];
    for (int a = 0; a < axes && !is_plain; ++a) {
      copy.axes.insert(copy.axes.begin() + random.below(a + 1), a);
      copy.reversed.push_back(random.below(2));
    }
    copy.source = copy.target = {Shape(axes), Shape(axes)};
    for (int a = 0; a < axes; ++a) {
      const int along = is_plain ? a : copy.axes[a];
      const Index size = random.one_in(20) ? 0 : random.between(1, std::min(from[along], to[a]));
      copy.source.begin[along] = random.between(0, from[along] - size);
      copy.source.end[along] = copy.source.begin[along] + size;
      copy.target.begin[a] = random.between(0, to[a] - size);
      copy.target.end[a] = copy.target.begin[a] + size;
    }
    const Scalar scalar = types[copy.source_array].scalar;
    const bool is_unsigned = scalar >= Scalar::uint8 && scalar <= Scalar::uint64;
    copy.negated = has_numbers && !is_plain && !is_unsigned && random.one_in(3);
    if (random.one_in(15)) copy.rank = no_rank;
    return copy;
  }

  /// Calls `visit(source, target)` with the row-major places of each element of a copy.
  template <class Visitor>
  void for_each_pair(const BoxCopy& copy, const Shape& from, const Shape& to,
                     const Visitor& visit) const {
    Shape size(axes);
    for (int a = 0; a < axes; ++a) size[a] = copy.target.end[a] - copy.target.begin[a];
    const Index components = product(trailing[copy.source_array]);
    for (Index n = 0; n < product(size); ++n) {
      Shape source = copy.source.begin;
      Shape target = copy.target.begin;
      for (Index a = axes - 1, rest = n; a >= 0; rest /= size[a--]) {
        const Index step = rest % size[a];
        const bool is_reversed = !copy.reversed.empty() && copy.reversed[a] != 0;
        target[a] += step;
        source[copy.axes.empty() ? a : copy.axes[a]] += is_reversed ? size[a] - 1 - step : step;
      }
      Index source_place = 0;
      Index target_place = 0;
      for (int a = 0; a < axes; ++a) {
        source_place = source_place * from[a] + source[a];
        target_place = target_place * to[a] + target[a];
      }
      for (Index c = 0; c < components; ++c)
        visit(source_place * components + c, target_place * components + c);
    }
  }

  void write(Dense& to, Index at, const Dense& from, Index from_at, bool is_negated) const {
    const Index size = to.type.size;
    if (!has_numbers) {
      std::copy_n(from.bytes.begin() + from_at * size, size, to.bytes.begin() + at * size);
      return;
    }
    const Index width = detail::is_complex(to.type.scalar) ? 2 : 1;
    for (Index part = 0; part < width; ++part) {
      const double term = from.number(from_at * width + part) * (is_negated ? -1 : 1);
      const double old = to.number(at * width + part);
      to.set_number(at * width + part, how == Combine::replace ? term : combined(how, old, term));
    }
  }

  Combine how;
  int axes;
  bool in_place;
  bool has_numbers;
  std::vector<ElementType> types;
  std::vector<Shape> trailing;
  std::vector<Shape> sources;  ///< By rank, and then by array.
  std::vector<Shape> targets;
  std::vector<std::vector<BoxCopy>> lists;
};

void make_box_copies(Scenario& s, const Group& group, bool is_back) {
  const RandomCopies copies(s, s.random.one_in(3) ? Combine::replace : random_combine(s.random));
  const auto filled = [&](const std::vector<Shape>& shapes, int rank, int array, int salt) {
    const int place = rank * s.tensors + array;
    const Dense noise = s.data(place * 2 + salt, copies.types[array], shapes[place]);
    return copies.has_numbers ? small_numbers(noise) : noise;
  };
  std::vector<Dense> in;
  std::vector<Dense> before;
  in.reserve(static_cast<std::size_t>(s.ranks) * s.tensors);
  before.reserve(s.tensors);
  for (int i = 0; i < s.ranks * s.tensors; ++i)
    in.push_back(
        filled(is_back ? copies.targets : copies.sources, i / s.tensors, i % s.tensors, 0));
  for (int t = 0; t < s.tensors; ++t) {
    before.push_back(
        filled(is_back ? copies.sources : copies.targets, s.me, t, copies.in_place ? 0 : 1));
  }
  std::vector<Dense> after = before;
  for (int wanting = 0; wanting < s.ranks; ++wanting) {
    for (const BoxCopy& copy : copies.lists[wanting]) {
      if (copy.rank == no_rank || (is_back ? copy.rank : wanting) != s.me) continue;
      const int from = copy.rank * s.tensors + copy.source_array;
      const int to = wanting * s.tensors + copy.target_array;
      copies.for_each_pair(
          copy, copies.sources[from], copies.targets[to], [&](Index source, Index target) {
            is_back
                ? copies.write(after[copy.source_array], source, in[to], target, copy.negated)
                : copies.write(after[copy.target_array], target, in[from], source, copy.negated);
          });
    }
  }
  for (int t = 0; t < s.tensors; ++t) s.add(in[s.me * s.tensors + t], before[t], after[t]);
  const BoxRoute route = BoxRoute::by_request(group, copies.lists[s.me]);
  const auto call = is_back ? copy_boxes_back : copy_boxes;
  const Combine how = copies.how;
  const bool in_place = copies.in_place;
  s.call = [=](const Group& g, In sources, const Out& out) {
    if (in_place) sources.list() = out.list();
    return call(g, route, sources, out, how);
  };
}

}  // namespace

void make_copy_boxes(Scenario& s, const Group& group) { make_box_copies(s, group, false); }
void make_copy_boxes_back(Scenario& s, const Group& group) { make_box_copies(s, group, true); }

}  // namespace riffle::test
