#include "kernels/src/host/merge.hpp"

#include "core/src/arithmetic.hpp"
#include "kernels/src/host/quad.hpp"
#include "kernels/src/host/reduce.hpp"
#include "kernels/src/operators.hpp"

namespace riffle::detail::host {
namespace {

/// For a merge of consecutive numbers of one type. False if it is not one.
bool merge_in_one_pass(const Merge& job, Op op) {
  const ElementType real = real_part(job.to.type);
  std::byte* const result = job.to.consecutive();
  SmallVector<const std::byte*, 16> terms;
  if (!job.overwrites) terms.push_back(result);
  for (const Region& term : job.terms) {
    terms.push_back(term.type.scalar == job.to.type.scalar ? term.consecutive() : nullptr);
    if (terms.back() == nullptr) return false;
  }
  const bool averages = job.divisor > 1;
  if (result == nullptr || terms.empty() || (averages && job.divisor != size_of(terms)))
    return false;
  reduce_kernel(real.scalar, averages ? Op::avg : op)(terms, result, job.to.bytes / real.size);
  return true;
}

/// Whether it only combines one term into what is there.
bool is_plain_copy(const Merge& job, Op op) {
  return job.terms.size() == 1 && !job.overwrites && job.negated.empty() && job.divisor == 1 &&
         op != Op::prod && job.terms[0].type == job.to.type;
}

/// `T` is the narrowest type among the regions.
template <class T>
void merge_in_batches(const HostEngine& engine, const Merge& job, Op op) {
  using Wide = Running<T>;
  using Limits = std::conditional_t<std::is_same_v<T, Quad>, double, Wide>;
  constexpr Index batch = 1024;
  std::array<T, batch> narrow;
  std::array<Wide, batch> numbers;
  std::array<Wide, batch> totals;
  const auto bytes_of = [](auto& array) { return reinterpret_cast<std::byte*>(array.data()); };
  const auto size_in = [](const Region& region) { return Index{real_part(region.type).size}; };
  const ReduceKernel kernel =
      reduce_kernel(std::is_same_v<T, Wide> ? real_part(job.to.type).scalar : Scalar::float32, op);
  const Index all = job.to.bytes / size_in(job.to);
  for (Index first = 0; first < all; first += batch) {
    const Index count = std::min(batch, all - first);
    bool is_first = true;
    const auto take = [&](const Region& term, bool is_negated) {
      auto& wide = is_first ? totals : numbers;
      const Index size = size_in(term);
      const bool converts = size != Index{sizeof(Wide)};
      engine.copy({Place::in(term, first * size),
                   Place::at(converts ? bytes_of(narrow) : bytes_of(wide)), count * size});
      for (Index i = 0; converts && i < count; ++i) wide[i] = static_cast<Wide>(narrow[i]);
      for (Index i = 0; is_negated && i < count; ++i)
        wide[i] = combine<Op::prod>(wide[i], static_cast<Wide>(-1));
      if (std::exchange(is_first, false)) return;
      kernel({bytes_of(totals), bytes_of(numbers)}, bytes_of(totals), count);
    };
    if (!job.overwrites) take(job.to, false);
    for (std::size_t i = 0; i < job.terms.size(); ++i)
      take(job.terms[i], job.negates(job.terms[i]));
    if (is_first) totals.fill(Wide(identity_of<Limits>(op)));
    if constexpr (!std::is_integral_v<Wide>) {
      for (Index i = 0; job.divisor > 1 && i < count; ++i)
        totals[i] /= static_cast<Wide>(job.divisor);
    }
    const Index size = size_in(job.to);
    const bool converts = size != Index{sizeof(Wide)};
    for (Index i = 0; converts && i < count; ++i) narrow[i] = T(totals[i]);
    engine.copy({Place::at(converts ? bytes_of(narrow) : bytes_of(totals)),
                 Place::in(job.to, first * size), count * size});
  }
}

template <class T>
Running<T> number_at(const std::byte* address) {
  T number;
  std::memcpy(&number, address, sizeof number);
  return static_cast<Running<T>>(number);
}

/// Entries [first, last) of the job are the copies of `row`.
template <Op op, class T>
void fold_row(const Fold& job, Index row, Index first, Index last) {
  constexpr Index size = sizeof(T);
  std::array<Running<T>, 256> totals;
  for (Index at = 0, count = 0; at < job.row_bytes; at += count * size) {
    const Region::Run run = job.to.run_at(row * job.row_bytes + at);
    count = std::min({run.bytes / size, (job.row_bytes - at) / size, size_of(totals)});
    for (Index i = 0; i < count; ++i) totals[i] = number_at<T>(run.address + i * size);
    for (Index entry = first; entry < last; ++entry) {
      const std::byte* const copy =
          job.from + (job.sources ? job.sources[entry] : entry) * job.row_bytes + at;
      for (Index i = 0; i < count; ++i)
        totals[i] = combine<op>(totals[i], number_at<T>(copy + i * size));
    }
    for (Index i = 0; i < count; ++i) reinterpret_cast<T*>(run.address)[i] = T(totals[i]);
  }
}

}  // namespace

void merge(const HostEngine& engine, const Merge& job) {
  if (!job.op) {
    // The boxes of a list may overlap.
    const Write write = job.to.list != nullptr ? Write::replace : Write::store;
    return engine.copy({Place::in(job.terms.back()), Place::in(job.to), job.to.bytes, write});
  }
  if (job.negated.empty() && merge_in_one_pass(job, *job.op)) return;
  if (is_plain_copy(job, *job.op)) {
    const Write write = job.op == Op::sum   ? Write::add
                        : job.op == Op::min ? Write::min
                                            : Write::max;
    return engine.copy({Place::in(job.terms[0]), Place::in(job.to), job.to.bytes, write});
  }
  const bool widens = !job.terms.empty() && is_short_float(job.terms[0].type.scalar);
  visit_host_real(
      real_part((widens ? job.terms[0] : job.to).type).scalar,
      [&, op = *job.op](auto number) { merge_in_batches<decltype(number)>(engine, job, op); });
}

void fold(const Fold& job) {
  const auto row_of = [&](Index entry) { return job.rows ? job.rows[entry] : entry; };
  visit_host_real(real_part(job.to.type).scalar, [&](auto number) {
    using T = decltype(number);
    const auto fold_one = job.op == Op::min   ? fold_row<Op::min, T>
                          : job.op == Op::max ? fold_row<Op::max, T>
                                              : fold_row<Op::sum, T>;
    for (Index first = 0, last = 0; first < job.count; first = last) {
      while (last < job.count && row_of(last) == row_of(first)) ++last;
      fold_one(job, row_of(first), first, last);
    }
  });
}

}  // namespace riffle::detail::host
