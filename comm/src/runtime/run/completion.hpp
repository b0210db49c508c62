#pragma once

#include <string>

#include <riffle/stream.hpp>

namespace riffle::detail {

/// What a `Task` waits for: one run, or all the runs of a prepared call.
class Completion {
 public:
  virtual void wait() = 0;
  /// Orders a stream after it and leaves the rest to the group, where the transport can. Else
  /// waits.
  virtual void wait(const Stream& stream) = 0;
  /// Does all that can be done now. True if that ends it.
  virtual bool advance_without_waiting() = 0;
  /// The same, and also times out.
  virtual bool test() = 0;
  virtual std::string context() const = 0;
  /// When its task is over: other calls may use its tensors again.
  virtual void release_tensors() noexcept = 0;

 protected:
  ~Completion() = default;
};

}  // namespace riffle::detail
