#include "kernels/src/gpu/job_builder.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/scalars.hpp"

namespace riffle::detail::gpu {
namespace {

RowNumbers numbers_of(RowList list) { return {list.data, list.wide}; }

}  // namespace

// Granlund and Montgomery's method, without the step that numbers of 64 bits would need.
Divisor Divisor::of(Index value) {
  __extension__ using Wide = unsigned __int128;
  const int shift = log2_up(value);
  const Wide excess = (Wide{1} << shift) - static_cast<Wide>(value);
  return {value, static_cast<std::uint64_t>((excess << 64) / static_cast<Wide>(value)) + 1, shift};
}

Arithmetic Arithmetic::of(ElementType type, std::optional<Op> op, bool overwrites, int widest) {
  if (!op) {
    constexpr std::array bits{Scalar::uint8, Scalar::uint16, Scalar::uint32, Scalar::uint64,
                              Scalar::uint32};
    return {widest, bits.at(log2_up(widest)), Op::sum, true};
  }
  const ElementType real = real_part(type);
  bool is_wide = false;
  visit_real(real.scalar,
             [&](auto number) { is_wide = widest == 16 && has_wide_words<decltype(number)>; });
  return {is_wide ? widest : static_cast<int>(real.size), real.scalar, *op, overwrites};
}

Side JobBuilder::side(const Place& place, int word_bytes) {
  const Region* const region = place.region;
  Side side{region == nullptr ? place.flat : region->base,
            region == nullptr ? 0 : (region->skip + place.offset) / word_bytes,
            static_cast<int>(axes.size()), 0};
  // The outermost axis is never divided, so its extent does not matter.
  const int rank = region == nullptr ? 0 : region->rank;
  if (rank == 0 || region->run > word_bytes) {
    axes.push_back({Divisor::of(rank == 0 ? 1 : region->run / word_bytes), word_bytes, {}, 0, 0});
  }
  for (int i = 0; i < rank; ++i) {
    const auto& [extent, stride, pick] = region->axes[i];
    Axis& axis = axes.emplace_back(Axis{Divisor::of(extent), stride, {}, 0, 0});
    if (pick == nullptr) continue;
    axis.rows = numbers_of(pick->rows());
    if (pick->rows()) continue;
    const auto [known, is_new] = first_span_.try_emplace(pick, size_of(spans));
    axis.first_span = known->second;
    axis.spans = pick->end() - pick->begin();
    if (!is_new) continue;
    for (const auto& [first, positions] : *pick) {
      spans.push_back({first, positions.begin, positions.step, Divisor::of(positions.block)});
    }
  }
  side.axes = static_cast<int>(axes.size()) - side.first_axis;
  return side;
}

void JobBuilder::add(Copy copy) {
  while (copy.bytes > 0) {
    const Words words = leading_words(copy);
    if (!simple.add(words)) add(words);
    const Index done = words.count * words.bytes;
    copy = {copy.from.after(done), copy.to.after(done), copy.bytes - done};
  }
}

void JobBuilder::add(const Words& words) {
  CopyJob& job = copies.emplace_back();
  job.first_tile = tiles;
  job.from = side(words.from, words.bytes);
  job.to = side(words.to, words.bytes);
  job.words = words.count;
  job.word_bytes = words.bytes;
  job.tile_size = words.tile_size();
  tiles += divide_up(words.count, job.tile_size);
}

void JobBuilder::add(const Fold& fold) {
  if (fold.count == 0 || fold.row_bytes == 0) return;
  const Place to = Place::in(fold.to);
  FoldJob job{};
  job.first_tile = tiles;
  job.arithmetic = Arithmetic::of(fold.to.type, fold.op, false,
                                  widest_word(Place::at(fold.from), to, fold.row_bytes));
  const int word_bytes = job.arithmetic.word_bytes;
  job.from = fold.from;
  job.to = side(to, word_bytes);
  job.rows = numbers_of(fold.rows);
  job.sources = numbers_of(fold.sources);
  job.count = fold.count;
  job.columns = fold.row_bytes / word_bytes;
  job.down = runs_down(to, word_bytes);
  job.fastest = Divisor::of(job.down ? job.count : job.columns);
  tiles += divide_up(job.count * job.columns, block_threads);
  folds.push_back(job);
}

void JobBuilder::add(const Merge& merge) {
  if (merge.to.bytes == 0) return;
  const Place to = Place::in(merge.to);
  const detail::Span<Region> terms = merge.terms;
  int widest = widest_word(to, to, merge.to.bytes);
  for (const Region& term : terms) widest = widest_word(Place::in(term), to, widest);
  MergeJob job{};
  job.arithmetic = Arithmetic::of(merge.to.type, merge.op, merge.overwrites, widest);
  if (simple.add(merge, job.arithmetic)) return;
  const int word_bytes = job.arithmetic.word_bytes;
  job.first_tile = tiles;
  job.to = side(to, word_bytes);
  job.words = merge.to.bytes / word_bytes;
  job.terms = static_cast<int>(terms.size());
  tiles += divide_up(job.words, block_threads);
  if (terms.empty()) merges.push_back(job);
  for (const Region& term : terms) {
    job.from = side(Place::in(term), word_bytes);
    job.negates = merge.negates(term);
    merges.push_back(job);
  }
}

}  // namespace riffle::detail::gpu
