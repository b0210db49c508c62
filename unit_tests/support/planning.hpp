#pragma once

#include <string>

#include "comm/src/plan/builder.hpp"
#include "core/src/text.hpp"
#include "unit_tests/support/array.hpp"

namespace riffle::test {

/// A plan for one rank, between a row-major tensor of `int` and another.
struct Planning {
  Planning(int me, int ranks, const Shape& in_shape, const Shape& out_shape,
           Layout out_layout = Layout::right)
      : from(Array::filled(in_shape, 0)),
        to(Array::filled(out_shape, 0, out_layout)),
        in{from.tensor()},
        out{to.tensor()},
        plan(me, ranks),
        builder(plan) {
    builder.bind(&in, &out, detail::Lead::both);
  }

  const std::byte* input() const { return static_cast<const std::byte*>(in[0].data()); }
  const std::byte* output() const { return static_cast<const std::byte*>(out[0].data()); }

  Array from;
  Array to;
  detail::Tensors in;
  detail::Tensors out;
  detail::Plan plan;
  detail::PlanBuilder builder;
};

/// As in "0:8 2-5:40", for peers and bytes.
inline std::string summary(const detail::Legs& legs) {
  std::string all;
  for (const detail::Leg& leg : legs) {
    all += detail::text(all.empty() ? "" : " ", leg.peer,
                        leg.peers > 1 ? detail::text('-', leg.peer + leg.peers - 1) : "", ':',
                        leg.bytes);
  }
  return all;
}

}  // namespace riffle::test
