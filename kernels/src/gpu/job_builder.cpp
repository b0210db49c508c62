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
  tiles += divide_up(words.count * words.bytes, tile_bytes);
}

void JobBuilder::add(const Fold& fold) {
  if (fold.count == 0 || fold.row_bytes == 0) return;
  const Place to = Place::in(fold.to);
  const ElementType real = real_part(fold.to.type);
  FoldJob job{};
  job.first_tile = tiles;
  job.word_bytes =
      fold.op ? static_cast<int>(real.size) : widest_word(Place::at(fold.from), to, fold.row_bytes);
  job.from = fold.from;
  job.to = side(to, job.word_bytes);
  job.rows = numbers_of(fold.rows);
  job.sources = numbers_of(fold.sources);
  job.count = fold.count;
  job.columns = fold.row_bytes / job.word_bytes;
  job.down = runs_down(to, job.word_bytes);
  job.fastest = Divisor::of(job.down ? job.count : job.columns);
  job.numbers = fold.op ? real.scalar : Scalar::opaque;
  job.op = fold.op.value_or(Op::sum);
  tiles += divide_up(job.count * job.columns, tile_words);
  folds.push_back(job);
}

void JobBuilder::add(const Merge& merge) {
  const Place to = Place::in(merge.to);
  const ElementType real = real_part(merge.to.type);
  // Of terms that replace, only the last counts.
  const detail::Span<Region> terms =
      merge.op ? detail::Span<Region>(merge.terms) : detail::Span<Region>(&merge.terms.back(), 1);
  MergeJob job{};
  job.first_tile = tiles;
  job.word_bytes =
      merge.op ? static_cast<int>(real.size) : widest_word(Place::in(terms[0]), to, merge.to.bytes);
  job.to = side(to, job.word_bytes);
  job.words = merge.to.bytes / job.word_bytes;
  job.terms = static_cast<int>(terms.size());
  job.overwrites = merge.overwrites;
  job.numbers = merge.op ? real.scalar : Scalar::opaque;
  job.op = merge.op.value_or(Op::sum);
  tiles += divide_up(job.words, tile_words);
  if (terms.empty()) merges.push_back(job);
  for (const Region& term : terms) {
    job.from = side(Place::in(term), job.word_bytes);
    job.negates = !merge.negated.empty() && merge.negated[&term - terms.begin()] != 0;
    merges.push_back(job);
  }
}

}  // namespace riffle::detail::gpu
