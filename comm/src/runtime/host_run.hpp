#pragma once

#include <array>

#include "comm/src/runtime/run.hpp"

namespace riffle::detail {

/// A run that the host drives, by polling a transfer for each carrier in use. It serves shared
/// memory and MPI, and so also device data that goes through MPI.
class HostRun final : public Run {
 public:
  explicit HostRun(std::shared_ptr<Call> call) : Run(std::move(call)) {}

 private:
  void set_up(Mode mode) override;
  void start(const Occasion& occasion, bool async) override;
  Progress send_off() override;
  Progress move(bool agreed) override;
  void finish() override;
  bool has_finished() override;
  void explain(Stall& stall) override;
  void stop() noexcept override;

  void add(std::unique_ptr<Transfer> transfer) {
    transfers_.at(transfer_count_) = std::move(transfer);
    ++transfer_count_;
  }
  Span<std::unique_ptr<Transfer>> transfers() const { return {transfers_.data(), transfer_count_}; }
  void require_senders_stayed();
  void reorder_outputs(TensorOrders senders_orders);

  std::optional<Work> work_;
  std::array<std::unique_ptr<Transfer>, 4> transfers_;  ///< At most one for each `Carrier`.
  std::size_t transfer_count_ = 0;
  bool must_pack_first_ = false;
};

}  // namespace riffle::detail
