#pragma once

#include "comm/src/runtime/run/host_pass.hpp"
#include "comm/src/runtime/run/run.hpp"

namespace riffle::detail {

/// A run that the host drives.
class HostRun final : public Run {
 public:
  explicit HostRun(std::shared_ptr<Call> call) : Run(std::move(call)) {}

 private:
  // NOLINTBEGIN(bugprone-unchecked-optional-access): `set_up` makes the pass.
  bool visit_addresses(const AddressVisitor& visitor) override;
  void set_up(bool blocks) override;
  void start(bool async) override;
  Progress send_off() override { return pass_->send_off(); }
  Progress move(bool agreed) override { return pass_->move(agreed); }
  void finish() override;
  bool has_finished() override { return pass_->has_finished(); }
  void explain(Stall& stall) override {
    if (stall.has_verdict) pass_->add_awaited(stall.ranks);
  }
  void stop() noexcept override { pass_->cancel(); }
  // NOLINTEND(bugprone-unchecked-optional-access)

  void reorder_outputs(TensorOrders senders_orders);

  std::optional<HostPass> pass_;
};

}  // namespace riffle::detail
