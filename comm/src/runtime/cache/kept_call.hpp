#pragma once

#include "comm/src/runtime/cache/binding.hpp"
#include "comm/src/runtime/cache/call_cache.hpp"
#include "comm/src/runtime/run/run.hpp"

namespace riffle::detail {

/// A plain call that has been made, with its run, for later calls like it. Between uses, it holds
/// no View, route, grid or execution space instance.
class KeptCall : public RecycledObject {
 public:
  using Use = CallCache::Use;

  /// It starts out in use. It takes the run only if it does not throw.
  KeptCall(const CallKey& key, const Request& request, Activity::Pointer<Run>& run);

  /// The run of a use that a task has, which ends when nothing holds that any more.
  static std::shared_ptr<Run> share(Use use);

  Call& call() const { return *run_->shared_call(); }
  Run& run() const { return *run_; }

  /// False if it cannot serve that request, or if the request is to be refused.
  bool begin_use(const CallKey& key, const Group& group, const Request& request);
  // These two return whether it is still needed.
  bool end_use() noexcept;
  bool leave_cache() noexcept;

  bool has_lost_a_subject() const;

 private:
  bool passes_checks() const;

  RecycledVector<Index> key_;
  /// They also show that a subject whose address has come back is another.
  SmallVector<std::weak_ptr<const Subject>, 1> subjects_;
  Binding binding_;
  Activity::Pointer<Run> run_;
  bool is_in_use_ = true;
  bool is_in_cache_ = true;
};

}  // namespace riffle::detail
