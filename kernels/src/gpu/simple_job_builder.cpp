#include "kernels/src/gpu/simple_job_builder.hpp"

#include <array>
#include <optional>

#include "core/src/arithmetic.hpp"
#include "kernels/src/gpu/jobs.hpp"

namespace riffle::detail::gpu {
namespace {

constexpr Index beyond_32_bits = Index{1} << 32;

std::uint32_t wrapped(Index value) { return static_cast<std::uint32_t>(value); }

/// One end of a copy as a simple kernel sees it, if one can. `rows` is null for a box.
std::optional<RowsSide> side_of(const Place& place, const Words& words) {
  RowsSide side{};
  std::array<Index, 3> extents{1, 1, 1};
  std::array<Index, 3> strides{};
  std::size_t axes = 0;
  Index skip = 0;
  const auto add_axis = [&](Index extent, Index stride) {
    if (axes < extents.size()) {
      extents[axes] = extent;
      strides[axes] = stride / words.bytes;
    }
    ++axes;
  };

  if (const Region* const region = place.region) {
    side.box.base = region->base;
    skip = (region->skip + place.offset) / words.bytes;
    if (region->run > words.bytes) add_axis(region->run / words.bytes, words.bytes);
    for (int i = 0; i < region->rank; ++i) {
      const auto& [extent, stride, pick] = region->axes[i];
      if (pick == nullptr) {
        add_axis(extent, stride);
        continue;
      }
      const RowList list = pick->rows();
      if (!list || list.wide || axes > 1 || stride >= beyond_32_bits) return std::nullopt;
      side.rows = static_cast<const std::int32_t*>(list.data);
      side.count = wrapped(extent);
      side.row_stride = wrapped(stride);
      axes = 1;
      add_axis(extent, 0);
    }
  } else {
    side.box.base = place.flat;
    add_axis(words.count, words.bytes);
  }

  Index span = 0;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (strides[i] < 0) return std::nullopt;  // A sharding's blocks may go backwards.
    span += (extents[i] - 1) * strides[i];
  }
  const Index last = std::max({skip + words.count, extents[0], extents[1]});
  if (axes > extents.size() || span >= beyond_32_bits || last > most_simple_words) {
    return std::nullopt;
  }
  side.box.skip = wrapped(skip);
  side.box.first = SmallDivisor::of(extents[0]);
  side.box.second = SmallDivisor::of(extents[1]);
  side.box.steps[0] = wrapped(strides[0]);
  side.box.steps[1] = wrapped(strides[1] - extents[0] * strides[0]);
  side.box.steps[2] = wrapped(strides[2] - extents[1] * strides[1]);
  return side;
}

/// Appends a job that covers that many words, counting those that it passes over.
template <class Job>
void append(SimpleJobs<Job>& list, Job job, const Words& words, Index covered, int tile_size) {
  job.tiles = {wrapped(list.tiles), wrapped(words.count), static_cast<std::uint16_t>(words.bytes),
               static_cast<std::uint16_t>(tile_size)};
  list.jobs.push_back(job);
  list.tiles += divide_up(covered, tile_size);
}

}  // namespace

// As `Divisor::of`, in half the width.
SmallDivisor SmallDivisor::of(Index value) {
  const int shift = log2_up(value);
  return {wrapped((((Index{1} << shift) - value) << 32) / value + 1), wrapped(shift)};
}

bool SimpleJobBuilder::add(const Words& words) {
  const std::optional<RowsSide> from = side_of(words.from, words);
  const std::optional<RowsSide> to = side_of(words.to, words);
  if (!from || !to) return false;
  const bool gathers = from->rows != nullptr;
  const bool scatters = to->rows != nullptr;
  if (const Matrix matrix = Matrix::of(words)) {
    return !gathers && !scatters && add_transpose(words, matrix, from->box, to->box);
  }
  if (gathers && scatters) {
    append(two_lists, {{}, *from, *to}, words, words.count, words.tile_size());
  } else if (gathers || scatters) {
    append(rows, {{}, scatters, scatters ? *to : *from, scatters ? from->box : to->box}, words,
           words.count, words.tile_size());
  } else {
    append(boxes, {{}, from->box, to->box}, words, words.count, words.tile_size());
  }
  return true;
}

bool SimpleJobBuilder::add(const Merge& merge, Arithmetic arithmetic) {
  const Words words{
      {}, Place::in(merge.to), merge.to.bytes / arithmetic.word_bytes, arithmetic.word_bytes};
  const std::optional<RowsSide> to = side_of(words.to, words);
  if (!to || to->rows != nullptr) return false;
  const std::size_t first = terms.size();
  for (const Region& term : merge.terms) {
    const std::optional<RowsSide> from = side_of(Place::in(term), words);
    if (!from || from->rows != nullptr) {
      terms.resize(first);
      return false;
    }
    terms.push_back({from->box, merge.negates(term)});
  }
  append(merges, {{}, static_cast<int>(merge.terms.size()), nullptr, to->box, arithmetic}, words,
         words.count, block_threads);
  return true;
}

bool SimpleJobBuilder::add_transpose(const Words& words, const Matrix& matrix, BoxSide from,
                                     BoxSide to) {
  const int shift = matrix.width_shift();
  const Index height = tile_words >> shift;
  // A cell beyond the last row must not wrap round to a word that is copied.
  if ((matrix.rows + height) * matrix.columns > most_simple_words) return false;
  const Index across = divide_up(matrix.columns, Index{1} << shift);
  const Index squares = across * divide_up(matrix.rows, height);
  append(transposes,
         {{},
          matrix.from_down,
          matrix.to_down,
          static_cast<std::uint8_t>(shift),
          from,
          to,
          wrapped(matrix.columns),
          wrapped(matrix.lead),
          wrapped(squares),
          wrapped(across),
          SmallDivisor::of(across)},
         words, squares * tile_words, tile_bytes / words.bytes);
  return true;
}

}  // namespace riffle::detail::gpu
