#pragma once

#include <vector>

#include "comm/src/node/queue_entry.hpp"
#include "comm/src/system/backoff.hpp"
#include "comm/src/transport/work.hpp"

namespace riffle::detail {

/// What differs from one run of a schedule to the next.
struct CallHeaders {
  Header told;
  Header expected;
};

/// One transport's share of a call. It can be begun again when it is done, and then allocates
/// nothing. No function blocks, and each does a bounded amount of work.
class Transfer : public RecycledObject {
 public:
  Transfer() = default;
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  virtual ~Transfer() = default;

  virtual void begin(const CallHeaders& call_headers) = 0;
  /// For a call that does not block. Done once peers can finish with no more calls from this rank.
  virtual Progress post() = 0;
  /// Posts too. `agreed` says that the ranks' signatures matched.
  virtual Progress advance(bool agreed) = 0;
  virtual void add_awaited(std::vector<int>& /*ranks*/) const {}
  virtual void cancel() noexcept {}
};

}  // namespace riffle::detail
