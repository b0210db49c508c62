#pragma once

#include <memory>
#include <vector>

#include <riffle/group.hpp>

#include "comm/src/runtime/call/request.hpp"
#include "comm/src/runtime/run/activity_pointer.hpp"

namespace riffle::detail {

struct Call;
class KeptCall;
class Run;

/// All of a plain call that its schedule depends on, but for the addresses of its tensors.
class CallKey {
 public:
  CallKey(const Group& group, const Request& request);

  std::uint64_t hash() const { return hash_; }
  Span<Index> words() const { return words_; }

 private:
  SmallVector<Index, 128> words_;
  std::uint64_t hash_ = 0;
};

/// Ends the use of a kept call, which then lets go of its caller's arguments.
struct EndOfUse {
  void operator()(KeptCall* kept) const;
};

/// A group's last few dozen plain calls, with their schedules. Peers cannot tell whether a rank has
/// found its call here, so this needs no agreement.
class CallCache {
 public:
  using Use = std::unique_ptr<KeptCall, EndOfUse>;

  /// `held` is the memory that the call has taken.
  static bool is_worth_keeping(const Call& call, Index held);

  /// One that is idle, and that now stands for this request. Null if there is none.
  Use find(const CallKey& key, const Group& group, const Request& request);
  /// For a run that has begun. It takes the place of those that have gone unused for longest.
  Use keep(const CallKey& key, const Request& request, ActivityPointer<Run> run, Index held);
  void clear() { entries_.clear(); }
  std::uint64_t hits() const { return hits_; }

 private:
  /// One that is in use goes when that ends.
  struct Drop {
    void operator()(KeptCall* kept) const;
  };
  struct Entry {
    std::uint64_t hash;
    std::uint64_t last_use;
    Index held;
    std::unique_ptr<KeptCall, Drop> kept;
  };

  std::vector<Entry> entries_;
  std::uint64_t uses_ = 0;
  std::uint64_t hits_ = 0;
};

}  // namespace riffle::detail
