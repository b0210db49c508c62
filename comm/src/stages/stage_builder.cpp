#include "comm/src/stages/stage_builder.hpp"

#include "core/src/arithmetic.hpp"
#include "kernels/src/host/host_engine.hpp"

namespace riffle::detail {

Plan& StageBuilder::open() {
  end_leg();
  Plan& plan = stages_.list.emplace_back(flat_.me, flat_.ranks).plan;
  plan.is_stage = true;
  return plan;
}

void StageBuilder::start_leg(bool sending, int peer) {
  end_leg();
  Stage& stage = stages_.list.back();
  (sending ? stage.to : stage.from).push_back(peer);
  legs_ = sending ? &stage.plan.sends : &stage.plan.receives;
  leg_ = {peer, 1, static_cast<int>(stage.plan.pieces.size())};
}

void StageBuilder::add(const Piece& piece) {
  Plan& plan = stages_.list.back().plan;
  leg_.append(plan.pieces.emplace_back(piece));
  plan.transposes = plan.transposes || (legs_ == &plan.receives && piece.crossing_pitch > 0);
}

void StageBuilder::send_again(int peer) {
  const Leg last = leg_;
  start_leg(true, peer);
  leg_ = {peer, 1, last.first, last.count, last.bytes};
}

void StageBuilder::end_leg() {
  Legs* const legs = std::exchange(legs_, nullptr);
  if (legs == nullptr || leg_.count == 0) return;
  Plan& plan = stages_.list.back().plan;
  legs->push_back(leg_);
  (legs == &plan.sends ? plan.bytes_out : plan.bytes_in) += leg_.bytes;
}

std::byte* StageBuilder::scratch(Index bytes) {
  if (bytes == 0) return nullptr;
  const auto place = static_cast<std::ptrdiff_t>(scratch_in_use_++);
  if (place == size_of(scratch_bytes_) || scratch_bytes_[place] < bytes) {
    stages_.scratch.insert(stages_.scratch.begin() + place, pool_.lease(bytes));
    scratch_bytes_.insert(scratch_bytes_.begin() + place, bytes);
  }
  return stages_.scratch[place].data();
}

Stages StageBuilder::finish() {
  end_leg();
  for (Stage& stage : stages_.list) {
    std::sort(stage.to.begin(), stage.to.end());
    std::sort(stage.from.begin(), stage.from.end());
    // Terms are read again at once, and so should stay in the cache.
    if (stage.plan.merges.empty()) stage.plan.write = write_for(stage.plan.bytes_in);
  }
  return std::move(stages_);
}

}  // namespace riffle::detail
