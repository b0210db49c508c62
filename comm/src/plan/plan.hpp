#pragma once

#include <algorithm>
#include <forward_list>
#include <memory>
#include <optional>
#include <vector>

#include "core/src/arguments.hpp"
#include "core/src/pool.hpp"
#include "kernels/src/engine.hpp"

namespace riffle::detail {

/// Positions along an axis, for every tensor of a call.
struct Along {
  static Along whole() { return {}; }
  static Along positions(int axis, Selection selection) {
    return {axis, std::move(selection), 0, 0};
  }
  /// The `index`-th of `parts` equal parts, whatever each tensor's extent.
  static Along part(int axis, int index, int parts) { return {axis, std::nullopt, index, parts}; }
  /// The `index`-th of `parts` equal parts of the output of an all-gather. Where the input is
  /// `partial`, that is a range of elements.
  static Along slot(int axis, int index, int parts) {
    return {axis, std::nullopt, index, parts, true};
  }

  int axis = 0;
  std::optional<Selection> selection;
  int index = 0;
  int parts = 0;
  bool follows_input = false;
};

/// A region, and where it starts among the bytes that go to or come from one peer.
struct Piece {
  Region region;
  Index offset;
};

/// All that goes to, or comes from, one peer: a piece of each tensor, at multiples of 16 bytes.
/// Both ends know its length and offsets, and so cut it alike without talking.
struct Leg {
  int peer;
  int first;
  int count;
  Index bytes;
};

/// A call that is exactly a collective of MPI or NCCL, once each list of regions is laid end to
/// end.
struct Native {
  enum Kind : std::uint8_t {
    all_gather,
    all_to_all,
    broadcast,
    all_reduce,
    reduce,
    reduce_scatter
  };
  struct Item {
    std::vector<Region> in;
    std::vector<Region> out;
  };

  Kind kind;
  int root = 0;
  Op op = Op::sum;
  std::vector<Item> items;

  bool reduces() const { return kind >= all_reduce; }
};

/// Whose layout type sets the order on the wire. It must be one that every rank has.
enum class Lead : std::uint8_t { both, inputs, outputs, each_side, row_order };

/// Which slices go where. Planners fill it in; it needs no MPI.
class Plan {
 public:
  Plan(int me, int ranks) : me(me), ranks(ranks) {}

  /// Either list may be null. They are needed only while planning.
  void bind(const Tensors* in, const Tensors* out, Lead lead);
  Order order(std::size_t tensor, bool sending) const;

  /// A part for this rank itself becomes a direct copy, unless `loops_back` is set.
  void send(int peer, Along first, Cut second = {});
  void send_to_all(Along along);
  void receive(int peer, Along first, Cut second = {});
  /// A cut that lasts as long as the plan, for use with many peers.
  Cut share(Along along);

  /// The same for `native`, in the order of its buffers.
  void make_native(Native::Kind kind, int root = 0, Op op = Op::sum);
  void native_in(Along along);
  void native_out(Along along);

  /// Whether a tensor's input and output regions are the same memory.
  bool in_place(std::size_t tensor, Along in, Along out);

  /// Pairs up this rank's own pieces, and picks how outputs are written.
  void finish();

  /// Calls `visit(region, offset in it, offset in the window, bytes)` for a window of a leg.
  template <class Visitor>
  void for_each_piece(const Leg& leg, Index begin, Index bytes, const Visitor& visit) const {
    const auto last = pieces.begin() + leg.first + leg.count;
    auto it = std::partition_point(pieces.begin() + leg.first, last, [&](const Piece& piece) {
      return piece.offset + piece.region.bytes <= begin;
    });
    for (; it != last && it->offset < begin + bytes; ++it) {
      const Index from = std::max(begin, it->offset);
      const Index to = std::min(begin + bytes, it->offset + it->region.bytes);
      visit(it->region, from - it->offset, from - begin, to - from);
    }
  }

  int me;
  int ranks;
  std::vector<Piece> pieces;
  /// By ascending peer. Empty legs are left out.
  std::vector<Leg> sends;
  std::vector<Leg> receives;
  std::vector<Copy> own;
  std::optional<Native> native;
  /// Device only: runs after everything has arrived.
  std::vector<Fold> folds;
  Write write = Write::store;
  /// Outputs must be written in order of source rank. The same on all ranks.
  bool ordered = false;
  bool loops_back = false;
  Index bytes_out = 0;
  Index bytes_in = 0;

  /// What the regions point into, other than the call's tensors.
  Pool::Lease scratch;
  std::shared_ptr<const void> keep;

 private:
  struct Slicer;
  Slicer slicer(Along&& along);
  Region region(std::size_t tensor, bool sending, const Slicer& first, Cut second = {}) const;
  Leg add_leg(int peer, bool sending, Along&& first, Cut second);

  const Tensors* in_ = nullptr;
  const Tensors* out_ = nullptr;
  Lead lead_ = Lead::both;
  Leg own_from_{};
  Leg own_to_{};
  std::forward_list<Selection> selections_;
};

}  // namespace riffle::detail
