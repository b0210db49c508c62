#pragma once

#include "comm/src/node/ring.hpp"
#include "comm/src/plan/plan.hpp"
#include "core/src/tuning.hpp"
#include "kernels/src/host/transposition.hpp"

namespace riffle::detail {

/// Cuts a leg into the chunks in which it crosses the ring.
///
/// A chunk is normally the next stretch of the leg. But where the receiver is likely to transpose a
/// piece with long rows, such a stretch would give it one element for each cache line that it
/// writes. That piece goes as tiles, each a window of many rows.
class Chunks {
 public:
  Chunks(const Plan& plan, const Leg& leg) : plan_(&plan), leg_(&leg) {
    const Span<Piece> pieces = plan.pieces_of(leg);
    has_tiles_ = plan.write <= Write::stream && std::any_of(pieces.begin(), pieces.end(), is_tiled);
  }

  /// All of the leg before this has been cut.
  Index done() const { return done_; }

  Ring::Note next() {
    Index end = std::min(done_ + tuning().chunk_bytes, leg_->bytes);
    if (has_tiles_) {
      const Piece* piece = plan_->piece_at(*leg_, done_);
      if (is_tiled(*piece)) return next_tile(*piece);
      for (; piece != plan_->pieces_of(*leg_).end() && piece->offset < end; ++piece) {
        if (is_tiled(*piece)) end = piece->offset;
      }
    }
    const Index begin = std::exchange(done_, end);
    return {begin, end - begin, 1, 0, end};
  }

 private:
  /// The height of a tile that is about square.
  static Index tile_rows(const Piece& piece) {
    Index rows = 1;
    while (4 * rows * rows * piece.region.type.size <= tuning().chunk_bytes) rows *= 2;
    return std::min(rows, piece.region.bytes / piece.crossing_pitch);
  }

  static bool is_tiled(const Piece& piece) {
    return piece.crossing_pitch > 0 && piece.region.type.size <= host::widest_transposed &&
           tile_rows(piece) > 1 && tile_rows(piece) * piece.crossing_pitch > tuning().chunk_bytes;
  }

  // Down before across, which finishes each of the receiver's columns while its page is in the TLB.
  Ring::Note next_tile(const Piece& piece) {
    const Index pitch = piece.crossing_pitch;
    const Index all_rows = piece.region.bytes / pitch;
    const Index size = piece.region.type.size;
    const Index height = tile_rows(piece);
    const Index width = std::min(tuning().chunk_bytes / height / size * size, pitch - column_);
    Ring::Note tile{piece.offset + row_ * pitch + column_, width, std::min(height, all_rows - row_),
                    pitch, 0};
    row_ += tile.rows;
    if (row_ == all_rows) {
      row_ = 0;
      column_ = (column_ + width) % pitch;
      if (column_ == 0) done_ = piece.offset + piece.region.bytes;
    }
    tile.done = done_;
    return tile;
  }

  const Plan* plan_;
  const Leg* leg_;
  bool has_tiles_;
  Index done_ = 0;
  Index row_ = 0;
  Index column_ = 0;
};

}  // namespace riffle::detail
