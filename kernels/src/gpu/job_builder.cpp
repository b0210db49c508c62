#include "kernels/src/gpu/job_builder.hpp"

#include <algorithm>

#include "core/src/arithmetic.hpp"
#include "core/src/scalars.hpp"

namespace riffle::detail::gpu {
namespace {

int log2_up(Index value) {
  int bits = 0;
  while ((std::uint64_t{1} << bits) < static_cast<std::uint64_t>(value)) ++bits;
  return bits;
}

Place simplified(const Place& place, Index bytes) {
  if (place.region == nullptr) return Place::at(place.flat + place.offset);
  const std::byte* const flat = place.region->consecutive(place.offset, bytes);
  return flat != nullptr ? Place::at(flat) : place;
}

/// Has a bit set wherever an address that the place can produce may have one.
Index address_bits(const Place& place) {
  if (place.region == nullptr) return reinterpret_cast<std::intptr_t>(place.flat);
  const Region& region = *place.region;
  Index bits = reinterpret_cast<std::intptr_t>(region.base) | (region.skip + place.offset);
  if (region.rank > 0) bits |= region.run;
  for (int i = 0; i < region.rank; ++i) bits |= region.axes[i].stride;
  return bits;
}

/// The widest access, up to 16 bytes, that divides everything in `bits`.
int widest_word(Index bits) {
  bits |= 16;
  return static_cast<int>(bits & -bits);
}

/// Whether neighbours in memory are `columns` apart in the sequence, and if so, how many; else 0.
struct Transposition {
  Index columns = 0;
  Index height = 0;
};

Transposition transposition(const Place& place, int word_bytes) {
  if (place.region == nullptr || place.region->run != word_bytes) return {};
  Index columns = 1;
  for (int i = 0; i < place.region->rank; ++i) {
    const Region::Axis& axis = place.region->axes[i];
    if (axis.stride == word_bytes)
      return i > 0 ? Transposition{columns, axis.extent} : Transposition{};
    columns *= axis.extent;
  }
  return {};
}

/// Sets a job up for the tiled path if it needs it, and returns its number of tiles.
Index choose_path(CopyJob& job, const Place& from, const Place& to) {
  const Transposition source = transposition(from, job.word_bytes);
  const Transposition target = transposition(to, job.word_bytes);
  const auto [columns, height] = source.columns > 0 ? source : target;
  job.transposes = job.word_bytes <= 8 && columns > 1 && job.words >= 2 * columns;
  if (!job.transposes) return divide_up(job.words * job.word_bytes, tile_bytes);
  job.from_down = source.columns == columns;
  job.to_down = target.columns == columns;
  job.columns = columns;
  job.lead = (job.from_down ? job.from : job.to).skip % columns;
  const Index rows = divide_up(job.lead + job.words, columns);
  // Square, unless the matrix is narrower or flatter than that.
  job.tile_shift = std::min(log2_up(columns), 10 - std::min(log2_up(std::min(rows, height)), 5));
  job.tile_shift = std::clamp(job.tile_shift, 1, 9);
  job.tiles_across = Divisor::of(divide_up(columns, Index{1} << job.tile_shift));
  return job.tiles_across.value * divide_up(rows, tile_words >> job.tile_shift);
}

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
    axes.push_back(
        {Divisor::of(rank == 0 ? 1 : region->run / word_bytes), word_bytes, nullptr, 0, 0});
  }
  for (int i = 0; i < rank; ++i) {
    const auto& [extent, stride, pick] = region->axes[i];
    Axis& axis = axes.emplace_back(Axis{Divisor::of(extent), stride, nullptr, 0, 0});
    if (pick == nullptr) continue;
    axis.rows = static_cast<const Index*>(pick->rows().data);
    if (axis.rows != nullptr) continue;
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

void JobBuilder::add(const Copy& copy) {
  Place from = simplified(copy.from, copy.bytes);
  Place to = simplified(copy.to, copy.bytes);
  // A ragged end becomes jobs of its own, so that it does not narrow the word for all the rest.
  for (Index left = copy.bytes; left > 0;) {
    CopyJob job{};
    job.word_bytes = widest_word(address_bits(from) | address_bits(to));
    while (job.word_bytes > left) job.word_bytes /= 2;
    job.first_tile = tiles;
    job.from = side(from, job.word_bytes);
    job.to = side(to, job.word_bytes);
    job.words = left / job.word_bytes;
    tiles += choose_path(job, from, to);
    copies.push_back(job);
    const Index done = job.words * job.word_bytes;
    left -= done;
    for (Place* place : {&from, &to}) {
      *place = place->region == nullptr ? Place::at(place->flat + done)
                                        : Place::in(*place->region, place->offset + done);
    }
  }
}

void JobBuilder::add(const Fold& fold) {
  if (fold.count == 0 || fold.row_bytes == 0) return;
  const Place to = Place::in(fold.to);
  const ElementType real = real_part(fold.to.type);
  const bool adds = fold.combine == Combine::add;
  FoldJob job{};
  job.first_tile = tiles;
  job.word_bytes =
      adds ? static_cast<int>(real.size)
           : widest_word(address_bits(to) | address_bits(Place::at(fold.from)) | fold.row_bytes);
  job.from = fold.from;
  job.to = side(to, job.word_bytes);
  job.rows = fold.rows;
  job.sources = fold.sources;
  job.count = fold.count;
  job.columns = fold.row_bytes / job.word_bytes;
  job.down = transposition(to, job.word_bytes).columns > 0;
  job.fastest = Divisor::of(job.down ? job.count : job.columns);
  job.adds = adds ? real.scalar : Scalar::opaque;
  tiles += divide_up(job.count * job.columns, tile_words);
  folds.push_back(job);
}

}  // namespace riffle::detail::gpu
