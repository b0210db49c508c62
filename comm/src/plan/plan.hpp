#pragma once

#include <algorithm>
#include <forward_list>
#include <memory>

#include "core/src/arithmetic.hpp"
#include "core/src/containers.hpp"
#include "core/src/pool.hpp"
#include "kernels/src/engine.hpp"
#include "kernels/src/host/box_list.hpp"

namespace riffle::detail {

struct AddShifts;
struct SumRows;

/// Pieces start at multiples of this in a leg, which suits every number type and vector access.
inline constexpr Index piece_alignment = 16;

/// One box of one tensor, and where it starts among the bytes that go to or come from a peer.
struct Piece {
  Piece(const ConstTensor& whole, Order order, Span<Cut> cuts) : region(whole, order, cuts) {}
  explicit Piece(const Region& whole) : region(whole) {}

  Region region;
  Index offset = 0;
  /// If the output's layout is the opposite of the input's: the bytes for each position along the
  /// axis that travels slowest, and that the output has fastest. Otherwise 0.
  Index crossing_pitch = 0;
  int tensor = 0;
};

/// All that goes to, or comes from, one peer. Both ends know its length and the offsets of its
/// pieces, and so cut it into chunks or messages alike without talking.
struct Leg {
  /// Makes it longer by the piece that follows its last.
  void append(Piece& piece) {
    piece.offset = checked_sum(bytes, -bytes & (piece_alignment - 1));
    bytes = checked_sum(piece.offset, piece.region.bytes);
    ++count;
  }

  int peer = 0;
  int peers = 1;  ///< How many consecutive ranks, from `peer` on, have this same leg.
  int first = 0;  ///< Its first piece in the plan.
  int count = 0;
  Index bytes = 0;
};

using Legs = SmallVector<Leg, 4>;

/// What a plan is as a whole, where that is one of the usual collectives. The same on all ranks.
struct Collective {
  enum Kind : std::uint8_t {
    none,
    gather,
    scatter,
    all_to_all,  ///< Most ranks have a leg for most others.
    // Of these, every rank knows the sizes of all parts.
    all_gather,
    broadcast,
    all_reduce,
    reduce,
    reduce_scatter
  };

  bool is_rooted() const { return kind == gather || kind == scatter; }
  bool knows_all_parts() const { return kind >= all_gather; }
  /// If so, the legs that arrive and the rank's own part are terms, and the output is their result.
  bool reduces() const { return kind >= all_reduce; }

  Kind kind = none;
  /// Of the whole: a rank's inputs, or all parts of a gather. 0 where ranks may not know it.
  Index bytes = 0;
  int root = 0;
  Op op = Op::sum;
  Index longest_part = 0;  ///< For `all_gather` and `reduce_scatter`.
};

/// What the stages of a scan need to know of it.
struct Scan : RecycledObject {
  RecycledVector<Region> terms;
  RecycledVector<Region> results;
  RecycledVector<Op> ops;
  bool is_inclusive = false;
  bool is_reverse = false;
};

/// Sums of rows that a plan makes in scratch.
struct RowSums {
  SumRows* jobs = nullptr;
  int count = 0;
  /// Whether they are of inputs, and are then sent. Otherwise they are of what has arrived.
  bool come_first = false;
  Span<std::byte> scratch;
};

/// Which slices go where, for one rank. A `PlanBuilder` fills it in, and after that only its
/// addresses change.
struct Plan {
  Plan(int my_rank, int rank_count) : me(my_rank), ranks(rank_count) {}

  Span<Piece> pieces_of(const Leg& leg) const {
    return {pieces.data() + leg.first, static_cast<std::size_t>(leg.count)};
  }

  /// Calls `visit(region, offset in it, offset in the window, bytes)` for a window of a leg.
  template <class Visitor>
  void for_each_piece(const Leg& leg, Index begin, Index bytes, const Visitor& visit) const {
    const Piece* const last = pieces_of(leg).end();
    for (const Piece* it = piece_at(leg, begin); it != last && it->offset < begin + bytes; ++it) {
      const Index from = std::max(begin, it->offset);
      const Index to = std::min(begin + bytes, it->offset + it->region.bytes);
      visit(it->region, from - it->offset, from - begin, to - from);
    }
  }

  /// Where all legs are boxes, and the ranks have found that the strides of their tensors have the
  /// same order: elements travel in that order.
  void follow_memory() {
    if (boxes) boxes->follow_memory();
    for (const Legs* legs : {&sends, &receives}) {
      for (const Leg& leg : *legs) {
        for (int i = leg.first; i < leg.first + leg.count; ++i) pieces[i].region.follow_memory();
      }
    }
  }

  /// The first piece of a leg that ends after `offset`.
  const Piece* piece_at(const Leg& leg, Index offset) const {
    const Span<Piece> all = pieces_of(leg);
    if (offset == 0) return all.begin();
    return std::partition_point(all.begin(), all.end(), [&](const Piece& piece) {
      return piece.offset + piece.region.bytes <= offset;
    });
  }

  int me;
  int ranks;
  Collective collective;
  /// By ascending peer, unless it `is_stage`. Empty legs are left out.
  Legs sends;
  Legs receives;
  /// The two ends of the leg from this rank to itself, and the copies between them.
  Leg own_from;
  Leg own_to;
  SmallVector<Copy, 2> own;
  RowSums sums;
  /// These run after everything has arrived.
  RecycledVector<Fold> folds;
  RecycledVector<Merge> merges;
  AddShifts* shifts = nullptr;
  std::unique_ptr<Scan> scan;
  Write write = Write::store;
  /// Outputs must be written in order of source rank. The same on all ranks.
  bool ordered = false;
  /// All that is sent must be packed before anything is written. The same on all ranks.
  bool overwrites_inputs = false;
  /// Whether it is a stage of another plan. Its legs are then in the order in which to serve them.
  bool is_stage = false;
  /// Some output has the opposite layout to the order in which its elements arrive.
  bool transposes = false;
  Index bytes_out = 0;
  Index bytes_in = 0;
  SmallVector<Piece, 4> pieces;

  // What the regions point into, other than the call's tensors.
  std::forward_list<Selection, Recycling<Selection>> selections;
  std::unique_ptr<BoxTable> boxes;  ///< Null unless small boxes go in lists.
  Pool::Lease scratch;
  std::shared_ptr<const void> keep;
};

}  // namespace riffle::detail
