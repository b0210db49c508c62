#include "comm/src/plan/builder.hpp"

#include <stdexcept>

#include "core/src/arithmetic.hpp"
#include "kernels/src/host/host_engine.hpp"

namespace riffle::detail {
namespace {

bool has_order(const ConstTensor& tensor) { return tensor.rank() > 1 && !tensor.is_partial(); }

/// Whether a tensor's layout type has the axis fastest that travels slowest.
bool is_crossed(const ConstTensor& tensor, Order order) {
  return has_order(tensor) &&
         tensor.layout() == (order == Order::row ? Layout::left : Layout::right);
}

void append(Leg& leg, Piece& piece) {
  piece.offset = round_up(leg.bytes, piece_alignment);
  leg.bytes = checked_sum(piece.offset, piece.region.bytes);
  ++leg.count;
}

Index total_bytes(const Legs& legs) {
  Index bytes = 0;
  for (const Leg& leg : legs) bytes = checked_sum(bytes, checked_product(leg.bytes, leg.peers));
  return bytes;
}

}  // namespace

TensorOrders TensorOrders::of(const Tensors& tensors) {
  unsigned bits = 0;
  for (std::size_t i = 0; i < std::min(tensors.size(), bit_count); ++i) {
    if (order_of(tensors[i], tensors[i]) == Order::column) bits |= 1U << i;
  }
  return {static_cast<std::uint16_t>(bits)};
}

Order TensorOrders::order(std::size_t index, const ConstTensor& tensor) const {
  const bool is_set = (bits >> std::min(index, bit_count - 1) & 1) != 0;
  return is_set && has_order(tensor) ? Order::column : Order::row;
}

void PlanBuilder::bind(const Tensors* in, const Tensors* out, Lead lead) {
  in_ = in;
  out_ = out;
  lead_ = lead;
}

Order PlanBuilder::order(std::size_t tensor, bool sending) const {
  switch (lead_) {
    case Lead::both:
      if ((*out_)[tensor].is_partial()) return Order::row;
      return order_of((*in_)[tensor], (*out_)[tensor]);
    case Lead::inputs: return order_of((*in_)[tensor], (*in_)[tensor]);
    case Lead::outputs: return order_of((*out_)[tensor], (*out_)[tensor]);
    case Lead::each_side: {
      const Tensors& side = sending ? *in_ : *out_;
      return TensorOrders::of(side).order(tensor, side[tensor]);
    }
    case Lead::row_order: break;
  }
  return Order::row;
}

Along PlanBuilder::positions(int axis, Selection selection) {
  if (selection.is_run()) {
    return Along::run(axis, selection.begin()->positions.begin, selection.size());
  }
  return {Along::given, {axis, &plan_.selections.emplace_front(std::move(selection))}, 0, 0};
}

Piece& PlanBuilder::add_piece(SmallVector<Piece, 4>& pieces, std::size_t tensor, bool sending,
                              Alongs box) const {
  const ConstTensor& whole = (sending ? *in_ : *out_)[tensor];
  SmallVector<Cut, max_rank> cuts;
  for (const Along& along : box) {
    if (along.kind == Along::gathered_part && (*in_)[tensor].is_partial()) {
      const Index size = (*in_)[tensor].size();
      return pieces.emplace_back(partial(whole, along.index * size, size), Order::row, Span<Cut>());
    }
    if (along.kind == Along::given) {
      cuts.push_back(along.cut);
    } else if (along.kind != Along::nothing) {
      const Index size = whole.extent(axis_of(whole, along.cut.axis)) / along.parts;
      cuts.push_back(Cut::run(along.cut.axis, along.index * size, size));
    }
  }
  const Order travel = order(tensor, sending);
  Piece& piece = pieces.emplace_back(whole, travel, Span<Cut>(cuts));
  const bool has_output = out_ != nullptr && (!sending || lead_ != Lead::each_side);
  if (has_output && piece.region.bytes > 0 && has_order(whole) && tensor < out_->size() &&
      is_crossed((*out_)[tensor], travel)) {
    const int slowest = travel == Order::row ? 0 : whole.rank() - 1;
    const auto cuts_it = [&](const Cut& cut) { return axis_of(whole, cut.axis) == slowest; };
    const Cut* const cut = std::find_if(cuts.begin(), cuts.end(), cuts_it);
    piece.crossing_pitch =
        piece.region.bytes / (cut != cuts.end() ? cut->size() : whole.extent(slowest));
  }
  return piece;
}

bool PlanBuilder::in_place(std::size_t tensor, Alongs in, Alongs out) const {
  SmallVector<Piece, 4> ends;
  add_piece(ends, tensor, true, in);
  add_piece(ends, tensor, false, out);
  return same_bytes(ends[0].region, ends[1].region);
}

void PlanBuilder::add(bool sending, int peer, int peers, Alongs box) {
  Leg leg{peer, peers, static_cast<int>(plan_.pieces.size())};
  for (std::size_t tensor = 0; tensor < (sending ? *in_ : *out_).size(); ++tensor) {
    Piece& piece = add_piece(plan_.pieces, tensor, sending, box);
    if (piece.region.bytes == 0) {
      plan_.pieces.pop_back();
      continue;
    }
    piece.tensor = static_cast<int>(tensor);
    plan_.transposes = plan_.transposes || (!sending && piece.crossing_pitch > 0);
    append(leg, piece);
  }
  if (leg.bytes == 0) return;
  Legs& legs = sending ? plan_.sends : plan_.receives;
  ascending_ = ascending_ && (legs.empty() || legs.back().peer + legs.back().peers <= peer);
  legs.push_back(leg);
}

void PlanBuilder::is_collective(Collective::Kind kind, int root, Op op) {
  plan_.collective = {kind, 0, root, op};
  for (const ConstTensor& tensor : in_ != nullptr ? *in_ : *out_) {
    plan_.collective.bytes =
        checked_sum(plan_.collective.bytes, tensor.size() * tensor.type().size);
  }
}

void PlanBuilder::combine_by(Write write, bool in_rank_order) {
  plan_.write = write;
  plan_.ordered = in_rank_order;
}

void PlanBuilder::fold(RecycledVector<Fold> folds, Pool::Lease scratch) {
  plan_.folds = std::move(folds);
  plan_.scratch = std::move(scratch);
}

void PlanBuilder::join_legs_of_each_peer() {
  const RecycledVector<Piece> pieces(plan_.pieces.begin(), plan_.pieces.end());
  plan_.pieces.clear();
  for (Legs* legs : {&plan_.sends, &plan_.receives}) {
    RecycledVector<Leg> boxes;
    for (const Leg& leg : *legs) {
      for (int i = 0; i < leg.peers; ++i) boxes.push_back({leg.peer + i, 1, leg.first, leg.count});
    }
    std::sort(boxes.begin(), boxes.end(), [](const Leg& a, const Leg& b) {
      return std::pair(a.peer, a.first) < std::pair(b.peer, b.first);
    });
    legs->clear();
    for (const Leg& box : boxes) {
      if (legs->empty() || legs->back().peer != box.peer) {
        legs->push_back({box.peer, 1, static_cast<int>(plan_.pieces.size())});
      }
      for (int i = box.first; i < box.first + box.count; ++i) {
        append(legs->back(), plan_.pieces.emplace_back(pieces[i]));
      }
    }
  }
}

Leg PlanBuilder::take_own(Legs& legs) const {
  Leg* const found = std::partition_point(
      legs.begin(), legs.end(), [&](const Leg& leg) { return leg.peer + leg.peers <= me(); });
  if (found == legs.end() || found->peer > me()) return {me()};
  const Leg own{me(), 1, found->first, found->count, found->bytes};
  const Leg above{me() + 1, found->peer + found->peers - me() - 1, own.first, own.count, own.bytes};
  found->peers = me() - found->peer;
  if (found->peers == 0) legs.erase(found);
  // A leg for several ranks is for all of them, and so is the only one.
  if (above.peers > 0) legs.push_back(above);
  return own;
}

void PlanBuilder::finish() {
  if (!ascending_) join_legs_of_each_peer();
  if (!sends_to_self_) {
    plan_.own_from = take_own(plan_.sends);
    plan_.own_to = take_own(plan_.receives);
  }
  plan_.bytes_out = total_bytes(plan_.sends);
  plan_.bytes_in = total_bytes(plan_.receives);
  if (plan_.write == Write::store) plan_.write = write_for(plan_.bytes_in + plan_.own_to.bytes);
  in_ = out_ = nullptr;
  if (plan_.collective.reduces()) return;
  for (int i = 0; i < plan_.own_to.count; ++i) {
    const Region& to = plan_.pieces[plan_.own_to.first + i].region;
    if (i >= plan_.own_from.count ||
        plan_.pieces[plan_.own_from.first + i].region.bytes != to.bytes) {
      throw std::logic_error("riffle: a planner sends a rank other boxes than it receives");
    }
    const Region& from = plan_.pieces[plan_.own_from.first + i].region;
    if (same_bytes(from, to)) continue;
    plan_.own.push_back({Place::in(from), Place::in(to), to.bytes, plan_.write});
  }
}

void PlanBuilder::drop_side(bool sending) {
  (sending ? plan_.sends : plan_.receives).clear();
  (sending ? plan_.bytes_out : plan_.bytes_in) = 0;
}

}  // namespace riffle::detail
