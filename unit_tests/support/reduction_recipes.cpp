#include <algorithm>
#include <cmath>

#include "core/src/scalars.hpp"
#include "unit_tests/support/recipes.hpp"

namespace riffle::test {
namespace {

enum Kind : std::uint8_t { to_all, to_root, scattered };

/// The reduction of the first `count` terms, of which there is at least one.
Dense reduction_of(const std::vector<Dense>& terms, int count, Op op) {
  Dense total = terms[0];
  for (Index i = 0; i < total.numbers(); ++i) {
    double x = terms[0].number(i);
    for (int r = 1; r < count; ++r) {
      const double y = terms[r].number(i);
      x = op == Op::prod  ? x * y
          : op == Op::min ? std::min(x, y)
          : op == Op::max ? std::max(x, y)
                          : x + y;
    }
    total.set_number(i, op == Op::avg ? x / count : x);
  }
  return total;
}

Dense identities(Dense dense, Op op) {
  const ElementType real = detail::real_part(dense.type);
  const bool is_signed = real.scalar < Scalar::uint8;
  for (Index i = 0; i < dense.numbers(); ++i) {
    if (op == Op::sum || op == Op::prod || !detail::is_integer(real.scalar)) {
      dense.set_number(i, op == Op::sum    ? 0
                          : op == Op::prod ? 1
                          : op == Op::min  ? HUGE_VAL
                                           : -HUGE_VAL);
      continue;
    }
    const std::uint64_t sign = is_signed ? std::uint64_t{1} << (8 * real.size - 1) : 0;
    const std::uint64_t bits = op == Op::min ? ~sign : sign;
    std::memcpy(&dense.bytes[i * real.size], &bits, real.size);
  }
  return dense;
}

ElementType type_with(Scenario& s, Op op, bool by_nccl) {
  const ElementType type = random_type(s.random, true);
  const bool refused = detail::is_integer(type.scalar)
                           ? op == Op::avg || (by_nccl && type.size == 2)
                           : detail::is_complex(type.scalar) && op != Op::sum && op != Op::avg;
  return refused ? element_type_of<float>() : type;
}

std::vector<Dense> terms_of(const Scenario& s, ElementType type, const Shape& shape) {
  std::vector<Dense> terms(s.ranks);
  for (int r = 0; r < s.ranks; ++r) terms[r] = small_numbers(s.data(r, type, shape));
  return terms;
}

void make_reduction(Scenario& s, Kind kind) {
  const Axis a(s, s.random.one_in(2));
  const int root = s.random.below(s.ranks);
  auto op = static_cast<Op>(s.random.below(5));
  if (op == Op::avg && s.nccl && s.ranks == 3) op = Op::sum;  // NCCL rounds 1/3 first.
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = type_with(s, op, s.nccl);
    const Shape shape = a.whole(random_shape(s.random, a.rank));
    const std::vector<Dense> inputs = terms_of(s, type, shape);
    const Dense total = reduction_of(inputs, s.ranks, op);
    const Dense before = s.poison(type, kind == scattered ? a.part(shape, s.me) : shape);
    Dense after = kind == to_all || (kind == to_root && s.me == root) ? total : before;
    if (kind == scattered) a.take(after, total, s.me);
    s.add(inputs[s.me], before, after);
  }
  CALL(kind == to_all    ? all_reduce(g, in, out, op)
       : kind == to_root ? reduce(g, in, out, root, op)
       : a.even          ? reduce_scatter(g, in, out, a.dim, op)
                         : reduce_scatter(g, a.sharding, in, out, a.dim, op));
}

}  // namespace

void make_scan(Scenario& s, const Group& /*group*/) {
  const auto op = static_cast<Op>(s.random.below(4));
  const bool inclusive = s.random.one_in(2);
  const bool in_place = s.random.one_in(3);
  const int count = s.me + (inclusive ? 1 : 0);
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = type_with(s, op, false);
    const Shape shape = random_shape(s.random, s.random.below(4));
    const std::vector<Dense> inputs = terms_of(s, type, shape);
    s.add(inputs[s.me], in_place ? inputs[s.me] : s.poison(type, shape),
          count > 0 ? reduction_of(inputs, count, op) : identities(inputs[0], op));
  }
  s.call = [=](const Group& g, const In& in, const Out& out) {
    const In terms = in_place ? In(std::vector(out.list().begin(), out.list().end())) : in;
    return inclusive ? inclusive_scan(g, terms, out, op) : exclusive_scan(g, terms, out, op);
  };
}

void make_all_reduce(Scenario& s, const Group& /*group*/) { make_reduction(s, to_all); }
void make_reduce(Scenario& s, const Group& /*group*/) { make_reduction(s, to_root); }
void make_reduce_scatter(Scenario& s, const Group& /*group*/) { make_reduction(s, scattered); }

}  // namespace riffle::test
