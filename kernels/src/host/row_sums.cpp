#include "kernels/src/row_sums.hpp"

#include "core/src/sharding/held_runs.hpp"
#include "kernels/src/host/host_engine.hpp"
#include "kernels/src/host/quad.hpp"

namespace riffle::detail {
namespace {

/// So many running totals stay in the first cache while the terms pass.
constexpr Index summed_at_once = 1024;

double weight_of(const SumRows::Weights& weights, Index term) {
  if (weights.data == nullptr) return 1;
  const Index entry = steps::row_of(weights.picks, term, DirectAccess());
  return weights.read(weights.spacing.start_of(entry), DirectAccess());
}

template <Op op, class T>
void sum_some_rows(const SumRows& job, Index first_sum, Index last_sum) {
  using Wide = Running<T>;
  std::array<Wide, summed_at_once> totals;
  for (Index sum = first_sum; sum < last_sum; ++sum) {
    const Index first = job.first_terms[sum];
    const Index last = job.first_terms[sum + 1];
    T* to = reinterpret_cast<T*>(job.to) + sum * job.columns;
    for (Index column = 0, count = 0; column < job.columns; column += count, to += count) {
      const Index within = column % job.runs.numbers;
      const std::byte* const start = job.from + job.runs.start_of(column / job.runs.numbers);
      count = std::min(summed_at_once, job.runs.numbers - within);
      for (Index term = first; term < last; ++term) {
        const Index row = steps::row_of(job.rows, term, DirectAccess());
        const T* const values = reinterpret_cast<const T*>(start + row * job.row_stride) + within;
        const auto weight = static_cast<Wide>(weight_of(job.weights, term));
        const auto value = [&](Index i) {
          return combine<Op::prod>(weight, static_cast<Wide>(values[i]));
        };
        if (term == first) {
          for (Index i = 0; i < count; ++i) totals[i] = value(i);
        } else {
          for (Index i = 0; i < count; ++i) totals[i] = combine<op>(totals[i], value(i));
        }
      }
      for (Index i = 0; i < count; ++i) to[i] = T(totals[i]);
    }
  }
}

}  // namespace

void SumRows::read(const ConstTensor& tensor) {
  const Region row(tensor, Order::row, Cut::run(0, 0, 1));
  const ElementType real = real_part(row.type);
  from = row.base;
  row_stride = tensor.stride(0) * tensor.type().size;
  runs = Runs::of(row);
  columns = row.bytes / real.size;
  numbers = real.scalar;
}

void host::sum_rows(const HostEngine& engine, const SumRows& job) {
  visit_host_real(job.numbers, [&](auto number) {
    using T = decltype(number);
    const auto sum = job.op == Op::sum   ? sum_some_rows<Op::sum, T>
                     : job.op == Op::min ? sum_some_rows<Op::min, T>
                                         : sum_some_rows<Op::max, T>;
    engine.share(job.sums * job.columns * Index{sizeof(T)}, [&](int part, int parts) {
      sum(job, job.sums * part / parts, job.sums * (part + 1) / parts);
    });
  });
}

}  // namespace riffle::detail
