#pragma once

#include "kernels/src/engine.hpp"

// How a GPU's threads see a copy.
namespace riffle::detail::gpu {

/// A copy, or a stretch of one, as words of one width.
struct Words {
  /// How many of them a block takes at a time.
  int tile_size() const;

  Place from;
  Place to;
  Index count;
  int bytes;  ///< Of a word.
};

/// The longest start of a copy that goes in its widest word. A ragged end is left for another call,
/// so that it does not narrow the word for all the rest.
Words leading_words(const Copy& copy);

/// The widest access, up to 16 bytes, that suits every address of two places and a length.
int widest_word(const Place& from, const Place& to, Index bytes = 0);

/// A sequence of words as a matrix, on at least one side of which it is the neighbours in a column
/// that are adjacent in memory. Such a side is `down`.
struct Matrix {
  static Matrix of(const Words& words);

  /// False where a copy gains nothing from going through shared memory.
  explicit operator bool() const { return columns > 0; }
  /// The columns of a tile of `tile_words`, as a power of two. It is square,
  /// unless the matrix is narrower or flatter than that.
  int width_shift() const;

  Index columns = 0;
  Index rows = 0;
  Index height = 0;  ///< How many words of a column are adjacent.
  Index lead = 0;    ///< How many of the first row's words are not copied.
  bool from_down = false;
  bool to_down = false;
};

/// Whether neighbouring threads should take the words of a column of this place, not of a row.
bool runs_down(const Place& place, int word_bytes);

/// The least n for which 2^n is at least `value`.
int log2_up(Index value);

}  // namespace riffle::detail::gpu
