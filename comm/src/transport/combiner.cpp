#include "comm/src/transport/combiner.hpp"

namespace riffle::detail {

Combiner::Combiner(const Plan& plan, bool direct, Pool& pool) : plan_(plan) {
  bool stages = false;
  for (int i = 0; i < plan.own_to.count; ++i) {
    const Piece& in = plan.pieces_of(plan.own_from)[i];
    const Piece& out = plan.pieces_of(plan.own_to)[i];
    std::byte* const own_term = direct ? in.region.consecutive() : nullptr;
    std::byte* const result = direct ? out.region.consecutive() : nullptr;
    const ElementType real = real_part(out.region.type);
    items_.emplace_back(&in, &out, Address(in.region, own_term), Address(out.region, result),
                        own_term == nullptr, result == nullptr,
                        reduce_kernel(real.scalar, plan.collective.op),
                        out.region.bytes / real.size);
    stages = stages || own_term == nullptr || result == nullptr;
  }
  if (!stages) return;
  // A result may overwrite a term, so one stretch serves for both.
  staging_ = pool.lease(plan.own_to.bytes);
  for (Item& item : items_) {
    if (item.packs) item.own_term = Address(staging_.data() + item.out->offset);
    if (item.unpacks) item.result = Address(staging_.data() + item.out->offset);
  }
}

void Combiner::add_packs(Jobs& jobs) const {
  for (const Item& item : items_) {
    const Region& in = item.in->region;
    if (item.packs) jobs.add({Place::in(in), Place::at(item.own_term.get()), in.bytes});
  }
}

void Combiner::add_unpacks(Jobs& jobs) const {
  for (const Item& item : items_) {
    const Region& out = item.out->region;
    if (item.unpacks)
      jobs.add({Place::at(item.result.get()), Place::in(out), out.bytes, plan_.write});
  }
}

void Combiner::combine(Work& work) const {
  Index offset = 0;
  for (const Item& item : items_) {
    // Each term moves on to this tensor's piece of its leg.
    const Index step = item.out->offset - std::exchange(offset, item.out->offset);
    for (int rank = 0; rank < plan_.ranks; ++rank) {
      work.terms[rank] = rank == plan_.me ? item.own_term.get() : work.terms[rank] + step;
    }
    item.kernel(work.terms, item.result.get(), item.count);
  }
}

}  // namespace riffle::detail
