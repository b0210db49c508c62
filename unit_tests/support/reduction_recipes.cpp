#include <algorithm>

#include "core/src/scalars.hpp"
#include "unit_tests/support/recipes.hpp"

namespace riffle::test {
namespace {

enum Kind : std::uint8_t { to_all, to_root, scattered };

void make_reduction(Scenario& s, Kind kind) {
  const Axis a(s, s.random.one_in(2));
  const int root = s.random.below(s.ranks);
  auto op = static_cast<Op>(s.random.below(5));
  if (op == Op::avg && s.nccl && s.ranks == 3) op = Op::sum;  // NCCL rounds 1/3 first.
  for (int t = 0; t < s.tensors; ++t) {
    ElementType type = random_type(s.random, true);
    const bool refused = detail::is_integer(type.scalar)
                             ? op == Op::avg || (s.nccl && type.size == 2)
                             : detail::is_complex(type.scalar) && op != Op::sum && op != Op::avg;
    if (refused) type = element_type_of<float>();
    const Shape shape = a.whole(random_shape(s.random, a.rank));
    std::vector<Dense> inputs(s.ranks);
    for (int r = 0; r < s.ranks; ++r) inputs[r] = small_numbers(s.data(r, type, shape));
    Dense total = inputs[0];
    for (Index i = 0; i < total.numbers(); ++i) {
      double x = inputs[0].number(i);
      for (int r = 1; r < s.ranks; ++r) {
        const double y = inputs[r].number(i);
        x = op == Op::prod  ? x * y
            : op == Op::min ? std::min(x, y)
            : op == Op::max ? std::max(x, y)
                            : x + y;
      }
      total.set_number(i, op == Op::avg ? x / s.ranks : x);
    }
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

void make_all_reduce(Scenario& s, const Group& /*group*/) { make_reduction(s, to_all); }
void make_reduce(Scenario& s, const Group& /*group*/) { make_reduction(s, to_root); }
void make_reduce_scatter(Scenario& s, const Group& /*group*/) { make_reduction(s, scattered); }

}  // namespace riffle::test
