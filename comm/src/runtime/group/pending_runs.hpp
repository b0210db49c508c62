#pragma once

#include <memory>
#include <vector>

namespace riffle::detail {

class PendingActivity;

/// Owns a group's runs that have been started and have not ended. Each function takes constant
/// time, unless it is about all of them.
class PendingRuns {
 public:
  bool empty() const { return runs_.empty(); }
  /// Throws `InvalidArgument` if that many more would pass the limit.
  void require_room(std::size_t runs) const;
  /// So that adding that many more allocates nothing.
  void reserve_more(std::size_t runs);
  // Either may be repeated.
  void add(std::shared_ptr<PendingActivity> run);
  void remove(PendingActivity& run);

  /// Lets a few of them, in turn, look at how they are doing. Throws what they do.
  void poll() {
    if (!runs_.empty()) poll_some();
  }
  void wait_for_all();
  void abandon_all() noexcept;

 private:
  void poll_some();

  std::vector<std::shared_ptr<PendingActivity>> runs_;
  std::size_t turn_ = 0;
};

}  // namespace riffle::detail
