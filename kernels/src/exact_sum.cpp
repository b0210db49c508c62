#include "kernels/src/exact_sum.hpp"

#include <cmath>

#include "kernels/src/host/host_engine.hpp"

namespace riffle::detail {
namespace {

using ExactSum = std::array<Index, ExactLayout::size>;

/// Leaves all digits but the last from 0 to 2^32 - 1.
void carry_digits(Index* sum) {
  for (int digit = 0; digit + 1 < ExactLayout::digits; ++digit) {
    sum[digit + 1] += sum[digit] >> ExactLayout::digit_bits;
    sum[digit] &= 0xffffffff;
  }
}

void add_sum(Index* to, Index* sum) {
  carry_digits(sum);
  for (int i = 0; i < ExactLayout::size; ++i) to[i] += sum[i];
  carry_digits(to);
}

/// Adds the significands of numbers with one sign and exponent as integers, which takes about as
/// long as adding the numbers does.
class Bins {
 public:
  template <class T>
  void add(const T* numbers, Index count) {
    for (Index i = 0; i < count; ++i) {
      const auto bits = same_bits<std::uint64_t>(static_cast<double>(numbers[i]));
      const std::size_t bin = bits >> 52;
      const std::uint64_t fraction = bits & (DoubleParts::implicit_bit - 1);
      // The exponents 0 and 2047 are rare, but for zeros.
      if (((bin + 1) & 2046) == 0) {
        if (bits << 1 != 0) add_rare(DoubleParts(numbers[i]));
        continue;
      }
      bins_[bin] += fraction | DoubleParts::implicit_bit;
      if (static_cast<Index>(bins_[bin]) < 0) empty(bin);
    }
  }

  Index* finish() {
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      if (bins_[bin] != 0) empty(bin);
    }
    return sum_.data();
  }

 private:
  void add_parts(const DoubleParts& parts) {
    for (int n = 0; n < 3; ++n) sum_[parts.shift / ExactLayout::digit_bits + n] += parts.digit(n);
    if (++uncarried_ % (1 << 30) == 0) carry_digits(sum_.data());
  }
  [[gnu::noinline]] void add_rare(const DoubleParts& parts) {
    if (parts.shift != DoubleParts::special) return add_parts(parts);
    ++sum_[parts.counter()];
  }
  [[gnu::noinline]] void empty(std::size_t bin) {
    DoubleParts parts(same_bits<double>(std::uint64_t{bin} << 52));
    parts.significand = std::exchange(bins_[bin], 0);
    add_parts(parts);
  }

  std::array<std::uint64_t, 4096> bins_{};
  ExactSum sum_{};
  Index uncarried_ = 0;
};

steps::AddExactly step_for(const ConstTensor& tensor) {
  Region all(tensor, Order::row);
  all.follow_memory();  // The order of the terms does not matter.
  const Index size = real_part(all.type).size;
  return {all.base, Runs::of(all), all.bytes / size, size == sizeof(float), 0, nullptr};
}

void add_on_host(const HostEngine& engine, const steps::AddExactly& step, Index* total) {
  const int parts = engine.parts_for(step.count * Index{sizeof(float)});
  std::vector<ExactSum> sums(parts);
  engine.run(parts, [&](int part) {
    Bins bins;
    const Index last =
        step.count / parts * (part + 1) + (part + 1 == parts ? step.count % parts : 0);
    for (Index n = step.count / parts * part, count = 0; n < last; n += count) {
      const std::byte* const run = step.data + step.runs.start_of(n / step.runs.numbers);
      const Index within = n % step.runs.numbers;
      count = std::min(step.runs.numbers - within, last - n);
      step.is_float ? bins.add(reinterpret_cast<const float*>(run) + within, count)
                    : bins.add(reinterpret_cast<const double*>(run) + within, count);
    }
    std::copy_n(bins.finish(), ExactLayout::size, sums[part].begin());
  });
  for (ExactSum& sum : sums) add_sum(total, sum.data());
}

}  // namespace

std::vector<Index> exact_sums(const ListEngine& lists, Span<ConstTensor> tensors) {
  std::vector<Index> totals(tensors.size() * ExactLayout::size);
  if (lists.memory() == Memory::host) {
    for (std::size_t i = 0; i < tensors.size(); ++i)
      add_on_host(HostEngine(lists.stream()), step_for(tensors[i]), &totals[i * ExactLayout::size]);
    return totals;
  }
  constexpr Index each = steps::AddExactly::sums * ExactLayout::size;
  constexpr Index numbers_of_a_thread = 64;
  std::vector<Index> sums;
  lists.batch([&](const ListEngine& batch) {
    const List<Index> on_device = batch.filled(size_of(tensors) * each, 0);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      steps::AddExactly step = step_for(tensors[i]);
      step.threads = divide_up(step.count, numbers_of_a_thread);
      step.totals = on_device.data + i * each;
      batch.launch(step.threads, step);
    }
    sums = batch.download(on_device);
  });
  for (Index at = 0; at < size_of(sums); at += ExactLayout::size)
    add_sum(&totals[at / each * ExactLayout::size], &sums[at]);
  return totals;
}

double rounded_sum(const Index* sum) {
  const bool has_positive = sum[ExactLayout::positive_infinities] > 0;
  const bool has_negative = sum[ExactLayout::negative_infinities] > 0;
  if (sum[ExactLayout::nans] > 0 || (has_positive && has_negative)) return quiet_nan<double>;
  if (has_positive || has_negative) return has_positive ? greatest<double> : least<double>;
  ExactSum digits;
  std::copy_n(sum, digits.size(), digits.begin());
  carry_digits(digits.data());
  const bool is_negative = digits[ExactLayout::digits - 1] < 0;
  for (Index& digit : digits) digit = is_negative ? -digit : digit;
  carry_digits(digits.data());

  const auto bit = [&](int n) {
    return static_cast<std::uint64_t>(
        digits[n / ExactLayout::digit_bits] >> n % ExactLayout::digit_bits & 1);
  };
  int length = ExactLayout::digits * ExactLayout::digit_bits;
  while (length > 0 && digits[(length - 1) / ExactLayout::digit_bits] == 0)
    length -= ExactLayout::digit_bits;
  while (length > 0 && bit(length - 1) == 0) --length;
  const int shift = std::max(length - 53, 0);
  std::uint64_t significand = 0;
  for (int n = length - 1; n >= shift; --n) significand = 2 * significand + bit(n);
  if (shift > 0 && bit(shift - 1) != 0) {
    bool is_above_half = false;
    for (int n = shift - 2; n >= 0 && !is_above_half; --n) is_above_half = bit(n) != 0;
    significand += is_above_half ? 1 : significand % 2;
  }
  // The implicit bit adds one to the exponent, and so does a carry out of it.
  const std::uint64_t bits = std::min((static_cast<std::uint64_t>(shift) << 52) + significand,
                                      same_bits<std::uint64_t>(greatest<double>));
  return same_bits<double>(bits | std::uint64_t{is_negative} << 63);
}

}  // namespace riffle::detail
