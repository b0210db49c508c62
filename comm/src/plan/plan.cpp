#include "comm/src/plan/plan.hpp"

#include "core/src/arithmetic.hpp"
#include "kernels/src/host/host_engine.hpp"

namespace riffle::detail {

/// An `Along` whose selection will stay where it is for as long as regions need it.
struct Plan::Slicer {
  const Along& along;
  const Selection* selection;

  Cut cut(const ConstTensor& tensor, Selection& storage) const {
    if (along.parts == 0) return {along.axis, selection};
    const Index size = tensor.extent(axis_of(tensor, along.axis)) / along.parts;
    storage = Selection::run(along.index * size, size);
    return {along.axis, &storage};
  }
};

Plan::Slicer Plan::slicer(Along&& along) {
  if (!along.selection) return {along, nullptr};
  if (along.selection->is_run()) return {along, &*along.selection};
  return {along, &selections_.emplace_front(std::move(*along.selection))};
}

Cut Plan::share(Along along) {
  if (!along.selection) return {};
  return {along.axis, &selections_.emplace_front(std::move(*along.selection))};
}

void Plan::bind(const Tensors* in, const Tensors* out, Lead lead) {
  in_ = in;
  out_ = out;
  lead_ = lead;
}

Order Plan::order(std::size_t tensor, bool sending) const {
  switch (lead_) {
    case Lead::both:
      if ((*out_)[tensor].is_partial()) return Order::row;
      return order_of((*in_)[tensor], (*out_)[tensor]);
    case Lead::inputs: sending = true; break;
    case Lead::outputs: sending = false; break;
    // A header has room for the order of 64 tensors.
    case Lead::each_side:
      if (tensor < 64) break;
      [[fallthrough]];
    case Lead::row_order: return Order::row;
  }
  const ConstTensor& leader = (sending ? *in_ : *out_)[tensor];
  return order_of(leader, leader);
}

Region Plan::region(std::size_t tensor, bool sending, const Slicer& first, Cut second) const {
  const ConstTensor& whole = (sending ? *in_ : *out_)[tensor];
  if (first.along.follows_input && (*in_)[tensor].is_partial()) {
    const Index size = (*in_)[tensor].size();
    return {partial(whole, first.along.index * size, size), Order::row};
  }
  Selection storage;
  SmallVector<Cut, 2> cuts;
  for (const Cut& cut : {first.cut(whole, storage), second}) {
    if (cut.selection != nullptr) cuts.push_back(cut);
  }
  return {whole, order(tensor, sending), cuts};
}

Leg Plan::add_leg(int peer, bool sending, Along&& first, Cut second) {
  Leg leg{peer, static_cast<int>(pieces.size()), 0, 0};
  if (first.selection && first.selection->size() == 0) return leg;
  const std::size_t tensors = (sending ? *in_ : *out_).size();
  if (pieces.empty()) pieces.reserve(tensors * std::min(2 * ranks, 16));
  const Slicer first_slicer = slicer(std::move(first));
  for (std::size_t tensor = 0; tensor < tensors; ++tensor) {
    const Piece& piece = pieces.emplace_back(
        Piece{region(tensor, sending, first_slicer, second), round_up(leg.bytes, 16)});
    if (piece.region.bytes == 0) {
      pieces.pop_back();
      continue;
    }
    leg.bytes = checked_sum(piece.offset, piece.region.bytes);
    ++leg.count;
  }
  return leg;
}

void Plan::send(int peer, Along first, Cut second) {
  const Leg leg = add_leg(peer, true, std::move(first), second);
  if (peer == me && !loops_back) {
    own_from_ = leg;
  } else if (leg.bytes > 0) {
    sends.push_back(leg);
  }
}

void Plan::send_to_all(Along along) {
  send(me, std::move(along));
  if (own_from_.bytes == 0) return;
  sends.reserve(ranks - 1);
  for (int peer = 0; peer < ranks; ++peer) {
    if (peer != me) sends.push_back({peer, own_from_.first, own_from_.count, own_from_.bytes});
  }
}

void Plan::receive(int peer, Along first, Cut second) {
  const Leg leg = add_leg(peer, false, std::move(first), second);
  if (peer == me && !loops_back) {
    own_to_ = leg;
  } else if (leg.bytes > 0) {
    receives.push_back(leg);
  }
}

void Plan::make_native(Native::Kind kind, int root, Op op) {
  native = Native{kind, root, op, std::vector<Native::Item>((in_ != nullptr ? in_ : out_)->size())};
}

void Plan::native_in(Along along) {
  const Slicer first = slicer(std::move(along));
  for (std::size_t tensor = 0; native && tensor < native->items.size(); ++tensor) {
    bytes_out += native->items[tensor].in.emplace_back(region(tensor, true, first)).bytes;
  }
}

void Plan::native_out(Along along) {
  const Slicer first = slicer(std::move(along));
  for (std::size_t tensor = 0; native && tensor < native->items.size(); ++tensor) {
    bytes_in += native->items[tensor].out.emplace_back(region(tensor, false, first)).bytes;
  }
}

bool Plan::in_place(std::size_t tensor, Along in, Along out) {
  return same_bytes(region(tensor, true, slicer(std::move(in))),
                    region(tensor, false, slicer(std::move(out))));
}

void Plan::finish() {
  for (const Leg& leg : sends) bytes_out += leg.bytes;
  for (const Leg& leg : receives) bytes_in += leg.bytes;
  if (write == Write::store) write = write_for(bytes_in + own_to_.bytes);
  for (int i = 0; i < own_to_.count; ++i) {
    const Region& from = pieces[own_from_.first + i].region;
    const Region& to = pieces[own_to_.first + i].region;
    if (!same_bytes(from, to)) own.push_back({Place::in(from), Place::in(to), to.bytes, write});
  }
  in_ = out_ = nullptr;
}

}  // namespace riffle::detail
