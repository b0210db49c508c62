#include "kernels/src/host/merge.hpp"

#include "kernels/src/operators.hpp"

namespace riffle::detail::host {
namespace {

template <class T>
void merge_numbers(const HostEngine& engine, const Merge& job, Op op) {
  constexpr Index batch = 1024;
  constexpr Index size = sizeof(T);
  std::array<T, batch> numbers;
  std::array<Running<T>, batch> totals;
  const Place buffer = Place::at(reinterpret_cast<std::byte*>(numbers.data()));
  for (Index offset = 0; offset < job.to.bytes; offset += batch * size) {
    const Index count = std::min(batch, (job.to.bytes - offset) / size);
    bool is_first = true;
    const auto take = [&](const Region& term) {
      engine.copy({Place::in(term, offset), buffer, count * size});
      for (Index i = 0; i < count; ++i) {
        const auto number = static_cast<Running<T>>(numbers[i]);
        totals[i] = is_first ? number : combine(op, totals[i], number);
      }
      is_first = false;
    };
    if (!job.overwrites) take(job.to);
    for (const Region& term : job.terms) take(term);
    for (Index i = 0; i < count; ++i) {
      numbers[i] = T(is_first ? identity_of<Running<T>>(op) : totals[i]);
    }
    engine.copy({buffer, Place::in(job.to, offset), count * size});
  }
}

template <class T>
Running<T> number_at(const std::byte* address) {
  T number;
  std::memcpy(&number, address, sizeof number);
  return static_cast<Running<T>>(number);
}

/// Entries [first, last) of the job are the copies of `row`.
template <class T>
void fold_row(const Fold& job, Op op, Index row, Index first, Index last) {
  Region::Run run{nullptr, 0};
  for (Index at = 0; at < job.row_bytes; at += sizeof(T)) {
    if (run.bytes == 0) run = job.to.run_at(row * job.row_bytes + at);
    Running<T> total = number_at<T>(run.address);
    for (Index entry = first; entry < last; ++entry) {
      const Index source = job.sources ? job.sources[entry] : entry;
      total = combine(op, total, number_at<T>(job.from + source * job.row_bytes + at));
    }
    const T result(total);
    std::memcpy(run.address, &result, sizeof result);
    run = {run.address + sizeof(T), run.bytes - Index{sizeof(T)}};
  }
}

}  // namespace

void merge(const HostEngine& engine, const Merge& job) {
  if (!job.op) return engine.copy({Place::in(job.terms.back()), Place::in(job.to), job.to.bytes});
  visit_real(real_part(job.to.type).scalar,
             [&, op = *job.op](auto number) { merge_numbers<decltype(number)>(engine, job, op); });
}

void fold(const Fold& job) {
  const auto row_of = [&](Index entry) { return job.rows ? job.rows[entry] : entry; };
  visit_real(real_part(job.to.type).scalar, [&, op = job.op.value_or(Op::sum)](auto number) {
    for (Index first = 0, last = 0; first < job.count; first = last) {
      while (last < job.count && row_of(last) == row_of(first)) ++last;
      fold_row<decltype(number)>(job, op, row_of(first), first, last);
    }
  });
}

}  // namespace riffle::detail::host
