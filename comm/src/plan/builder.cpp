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

Index slowest_extent(const ConstTensor& tensor, Order order, Span<Cut> cuts) {
  const int slowest = order == Order::row ? 0 : tensor.rank() - 1;
  for (const Cut& cut : cuts) {
    if (axis_of(tensor, cut.axis) == slowest) return cut.size();
  }
  return tensor.extent(slowest);
}

/// The `index`-th range of `size` elements.
[[gnu::noinline]] Piece& add_range(SmallVector<Piece, 4>& pieces, const ConstTensor& whole,
                                   int index, Index size) {
  return pieces.emplace_back(partial(whole, index * size, size), Order::row, Span<Cut>());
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

[[gnu::always_inline]] inline Piece& PlanBuilder::add_piece(SmallVector<Piece, 4>& pieces,
                                                            std::size_t tensor, bool sending,
                                                            Alongs box) const {
  const ConstTensor& whole = (sending ? *in_ : *out_)[tensor];
  std::array<Cut, max_rank> all_cuts;
  std::size_t count = 0;
  for (const Along& along : box) {
    if (along.kind == Along::given) {
      all_cuts.at(count++) = along.cut;
    } else if (along.kind == Along::gathered_part && (*in_)[tensor].is_partial()) {
      return add_range(pieces, whole, along.index, (*in_)[tensor].size());
    } else if (along.kind != Along::nothing) {
      const Index size = whole.extent(axis_of(whole, along.cut.axis)) / along.parts;
      all_cuts.at(count++) = Cut::run(along.cut.axis, along.index * size, size);
    }
  }
  const Span<Cut> cuts(all_cuts.data(), count);
  if (!has_order(whole)) return pieces.emplace_back(whole, Order::row, cuts);
  const Order travel = order(tensor, sending);
  Piece& piece = pieces.emplace_back(whole, travel, cuts);
  const bool knows_output = out_ != nullptr && (!sending || lead_ != Lead::each_side);
  if (knows_output && piece.region.bytes > 0 && is_crossed((*out_)[tensor], travel)) {
    piece.crossing_pitch = piece.region.bytes / slowest_extent(whole, travel, cuts);
  }
  return piece;
}

bool PlanBuilder::in_place(std::size_t tensor, Alongs in, Alongs out) const {
  SmallVector<Piece, 4> ends;
  add_piece(ends, tensor, true, in);
  add_piece(ends, tensor, false, out);
  return same_bytes(ends[0].region, ends[1].region);
}

[[gnu::always_inline]] inline void PlanBuilder::assign(bool sending, int first, int peer,
                                                       int peers) {
  const auto with_new_pieces = [&](Leg leg) {
    std::for_each(plan_.pieces.begin() + first, plan_.pieces.end(),
                  [&](Piece& piece) { leg.append(piece); });
    return leg;
  };
  if (first == static_cast<int>(plan_.pieces.size())) return;
  Legs& legs = sending ? plan_.sends : plan_.receives;
  Leg& own = sending ? plan_.own_from : plan_.own_to;
  const bool has_own_part = !sends_to_self_ && me() >= peer && me() < peer + peers;
  // Box after box for one peer makes its leg longer, with nothing left to join.
  const Addressee addressee{sending, peers == 1 ? peer : -1};
  if (std::exchange(last_addressee_, addressee) == addressee && peers == 1 && ascending_) {
    Leg* const last = has_own_part ? &own : &legs.back();
    const Index before = last->bytes;
    *last = with_new_pieces(*last);
    Index& total = sending ? plan_.bytes_out : plan_.bytes_in;
    if (!has_own_part) total = checked_sum(total, last->bytes - before);
    return;
  }
  const Leg leg = with_new_pieces({peer, peers, first});
  if (!has_own_part) return add_leg(sending, leg, peer, peers);
  shares_own_pieces_ = shares_own_pieces_ || peers > 1;
  add_leg(sending, leg, peer, me() - peer);
  add_leg(sending, leg, me() + 1, peer + peers - me() - 1);
  if (own.count == 0) {
    own = {me(), 1, leg.first, leg.count, leg.bytes};
  } else {
    add_leg(sending, leg, me(), 1);  // It joins the first in `finish`.
    ascending_ = false;
  }
}

template <bool sending>
void PlanBuilder::add(int peer, int peers, TensorRange tensors, Alongs box) {
  auto first = static_cast<int>(plan_.pieces.size());
  for (std::size_t tensor = tensors.first; tensor < tensors.last; ++tensor) {
    Piece& piece = add_piece(plan_.pieces, tensor, sending, box);
    if (piece.region.bytes == 0) {
      plan_.pieces.pop_back();
      continue;
    }
    piece.tensor = static_cast<int>(tensor);
    plan_.transposes = plan_.transposes || (!sending && piece.crossing_pitch > 0);
    if (!plan_.boxes) continue;
    if (!list_last_piece(sending, peer, (sending ? *in_ : *out_)[tensor].data()))
      assign(sending, first, peer, 1);
    first = static_cast<int>(plan_.pieces.size());
  }
  assign(sending, first, peer, peers);
}

template void PlanBuilder::add<true>(int peer, int peers, TensorRange tensors, Alongs box);
template void PlanBuilder::add<false>(int peer, int peers, TensorRange tensors, Alongs box);

void PlanBuilder::add_box(bool sending, int peer, const Region& box, const void* origin) {
  if (box.bytes == 0) return;
  plan_.pieces.emplace_back(box);
  if (plan_.boxes && list_last_piece(sending, peer, origin)) return;
  assign(sending, static_cast<int>(plan_.pieces.size()) - 1, peer, 1);
}

bool PlanBuilder::list_last_piece(bool sending, int peer, const void* origin) {
  const auto last = static_cast<int>(plan_.pieces.size()) - 1;
  const Region& box = plan_.pieces[last].region;
  if (box.bytes >= tuning().listed_box_bytes) return false;
  Region* const open =
      last_addressee_ == Addressee{sending, peer} ? &plan_.pieces[last - 1].region : nullptr;
  if (open == nullptr || open->list == nullptr || open->type != box.type) {
    Region list = plan_.boxes->new_list(box.type);
    plan_.boxes->append(list, box, origin);
    plan_.pieces[last] = Piece(list);
    return false;
  }
  plan_.boxes->append(*open, box, origin);
  Leg& own = sending ? plan_.own_from : plan_.own_to;
  (peer == me() ? own : (sending ? plan_.sends : plan_.receives).back()).bytes += box.bytes;
  if (peer != me()) (sending ? plan_.bytes_out : plan_.bytes_in) += box.bytes;
  plan_.pieces.pop_back();
  return true;
}

void PlanBuilder::finish_lists() {
  for (const bool sending : {true, false}) {
    for (const Leg& leg : sending ? plan_.sends : plan_.receives) {
      for (const Piece& piece : plan_.pieces_of(leg)) {
        if (piece.region.list == nullptr) continue;
        sending ? plan_.boxes->finish(&piece.region, nullptr, Write::store)
                : plan_.boxes->finish(nullptr, &piece.region, plan_.write);
      }
    }
  }
}

inline void PlanBuilder::add_leg(bool sending, const Leg& pieces, int peer, int peers) {
  if (peers == 0) return;
  Legs& legs = sending ? plan_.sends : plan_.receives;
  ascending_ = ascending_ && (legs.empty() || legs.back().peer + legs.back().peers <= peer);
  legs.emplace_back(peer, peers, pieces.first, pieces.count, pieces.bytes);
  Index& total = sending ? plan_.bytes_out : plan_.bytes_in;
  total = checked_sum(total, checked_product(pieces.bytes, peers));
}

void PlanBuilder::is_collective(Collective::Kind kind, int root, Op op) {
  if (ranks() == 1) return;  // Any collective is then a copy.
  plan_.collective = {kind, 0, root, op};
}

void PlanBuilder::has_size_of(const Tensors& tensors, int times) {
  Index bytes = 0;
  for (const ConstTensor& tensor : tensors)
    bytes = checked_sum(bytes, tensor.size() * tensor.type().size);
  plan_.collective.bytes = checked_product(bytes, times);
}

void PlanBuilder::measure_parts(const Legs& legs, const Leg& own, Index others) {
  Collective& collective = plan_.collective;
  collective.bytes = checked_sum(others, own.bytes);
  collective.longest_part = own.bytes;
  for (const Leg& leg : legs)
    collective.longest_part = std::max(collective.longest_part, leg.bytes);
}

void PlanBuilder::combine_by(Write write, bool in_rank_order) {
  plan_.write = write;
  plan_.ordered = in_rank_order;
}

void PlanBuilder::fold(RecycledVector<Fold> folds, Pool::Lease scratch) {
  plan_.folds = std::move(folds);
  plan_.scratch = std::move(scratch);
}

void PlanBuilder::merge(RecycledVector<Merge> merges, Pool::Lease scratch) {
  plan_.merges = std::move(merges);
  plan_.scratch = std::move(scratch);
}

void PlanBuilder::join_legs_of_each_peer() {
  const RecycledVector<Piece> pieces(plan_.pieces.begin(), plan_.pieces.end());
  plan_.pieces.clear();
  for (const bool sending : {true, false}) {
    Legs& legs = sending ? plan_.sends : plan_.receives;
    Leg& own = sending ? plan_.own_from : plan_.own_to;
    RecycledVector<Leg> boxes(own.count > 0 ? 1 : 0, own);
    for (const Leg& leg : legs) {
      for (int i = 0; i < leg.peers; ++i) boxes.push_back({leg.peer + i, 1, leg.first, leg.count});
    }
    std::sort(boxes.begin(), boxes.end(), [](const Leg& a, const Leg& b) {
      return std::pair(a.peer, a.first) < std::pair(b.peer, b.first);
    });
    legs.clear();
    (sending ? plan_.bytes_out : plan_.bytes_in) = 0;
    for (auto box = boxes.begin(); box != boxes.end();) {
      Leg joined{box->peer, 1, static_cast<int>(plan_.pieces.size())};
      for (; box != boxes.end() && box->peer == joined.peer; ++box) {
        for (int i = box->first; i < box->first + box->count; ++i) {
          joined.append(plan_.pieces.emplace_back(pieces[i]));
        }
      }
      if (joined.peer == me() && !sends_to_self_) {
        own = joined;
      } else {
        add_leg(sending, joined, joined.peer, 1);
      }
    }
  }
}

void PlanBuilder::finish() {
  if (!ascending_) join_legs_of_each_peer();
  if (plan_.write == Write::store) plan_.write = write_for(plan_.bytes_in + plan_.own_to.bytes);
  in_ = out_ = nullptr;
  if (plan_.boxes) finish_lists();
  const Collective::Kind kind = plan_.collective.kind;
  if (kind == Collective::all_gather) measure_parts(plan_.receives, plan_.own_to, plan_.bytes_in);
  if (kind == Collective::reduce_scatter)
    measure_parts(plan_.sends, plan_.own_from, plan_.bytes_out);
  if (plan_.collective.reduces()) return;
  plan_.own.reserve(plan_.own_to.count);
  const bool has_own_pieces = !shares_own_pieces_ && !plan_.collective.knows_all_parts();
  for (int i = 0; i < plan_.own_to.count; ++i) {
    Region& to = plan_.pieces[plan_.own_to.first + i].region;
    if (i >= plan_.own_from.count ||
        plan_.pieces[plan_.own_from.first + i].region.bytes != to.bytes) {
      throw std::logic_error("riffle: a planner sends a rank other boxes than it receives");
    }
    Region& from = plan_.pieces[plan_.own_from.first + i].region;
    if (to.list != nullptr) {
      plan_.boxes->finish(&from, &to, plan_.write);
    } else if (same_bytes(from, to)) {
      continue;
    } else if (has_own_pieces) {
      put_in_memory_order(from, to);
    }
    plan_.own.emplace_back(Place::in(from), Place::in(to), to.bytes, plan_.write);
  }
}

void PlanBuilder::drop_side(bool sending) {
  (sending ? plan_.sends : plan_.receives).clear();
  (sending ? plan_.bytes_out : plan_.bytes_in) = 0;
}

}  // namespace riffle::detail
