#include "kernels/src/gpu/words.hpp"

#include <algorithm>

#include "core/src/arithmetic.hpp"
#include "kernels/src/gpu/jobs.hpp"
#include "kernels/src/gpu/simple_jobs.hpp"

namespace riffle::detail::gpu {
namespace {

Place simplified(const Place& place, Index bytes) {
  if (place.region == nullptr) return Place::at(place.flat + place.offset);
  const std::byte* const flat = place.region->consecutive(place.offset, bytes);
  return flat != nullptr ? Place::at(flat) : place;
}

/// Has a bit set wherever an address that the place can produce may have one.
Index address_bits(const Place& place) {
  if (place.region == nullptr) return reinterpret_cast<std::intptr_t>(place.flat + place.offset);
  const Region& region = *place.region;
  Index bits = reinterpret_cast<std::intptr_t>(region.base) | (region.skip + place.offset);
  if (region.rank > 0) bits |= region.run;
  for (int i = 0; i < region.rank; ++i) bits |= region.axes[i].stride;
  return bits;
}

/// Sets `columns` and `height` only, and only if the place runs down.
Matrix shape_of(const Place& place, int word_bytes) {
  if (place.region == nullptr || place.region->run != word_bytes) return {};
  Index columns = 1;
  for (int i = 0; i < place.region->rank; ++i) {
    const Region::Axis& axis = place.region->axes[i];
    if (axis.stride == word_bytes) return i > 0 ? Matrix{columns, 0, axis.extent} : Matrix{};
    columns *= axis.extent;
  }
  return {};
}

}  // namespace

// A copy that is too short to fill a GPU is over soonest if no block has to loop.
int Words::tile_size() const {
  constexpr Index blocks_to_fill_a_gpu = 256;
  return count * bytes < blocks_to_fill_a_gpu * tile_bytes ? tile_words : tile_bytes / bytes;
}

int log2_up(Index value) {
  int bits = 0;
  while ((std::uint64_t{1} << bits) < static_cast<std::uint64_t>(value)) ++bits;
  return bits;
}

int widest_word(const Place& from, const Place& to, Index bytes) {
  const Index bits = address_bits(from) | address_bits(to) | bytes | 16;
  return static_cast<int>(bits & -bits);
}

Words leading_words(const Copy& copy) {
  const Place from = simplified(copy.from, copy.bytes);
  const Place to = simplified(copy.to, copy.bytes);
  int bytes = widest_word(from, to);
  while (bytes > copy.bytes) bytes /= 2;
  return {from, to, copy.bytes / bytes, bytes};
}

bool runs_down(const Place& place, int word_bytes) {
  return shape_of(place, word_bytes).columns > 0;
}

Matrix Matrix::of(const Words& words) {
  const Matrix source = shape_of(words.from, words.bytes);
  const Matrix target = shape_of(words.to, words.bytes);
  Matrix matrix = source ? source : target;
  if (matrix.columns < 2 || words.count < 2 * matrix.columns) return {};
  matrix.from_down = source.columns == matrix.columns;
  matrix.to_down = target.columns == matrix.columns;
  const Place& down = matrix.from_down ? words.from : words.to;
  matrix.lead = (down.region->skip + down.offset) / words.bytes % matrix.columns;
  matrix.rows = divide_up(matrix.lead + words.count, matrix.columns);
  return matrix;
}

int Matrix::width_shift() const {
  const int all = log2_up(tile_words);
  const int height_shift = std::min(log2_up(std::min(rows, height)), all / 2);
  return std::clamp(std::min(log2_up(columns), all - height_shift), narrowest_square,
                    widest_square);
}

}  // namespace riffle::detail::gpu
