#pragma once

#include <riffle/stream.hpp>

#include "kernels/src/engine.hpp"
#include "kernels/src/host/lines.hpp"

namespace riffle::detail {

/// Copies at once, on the caller's threads where a copy is large enough to share.
class HostEngine final : public Engine {
 public:
  explicit HostEngine(const Stream& stream, const host::LineKernels& kernels = host::line_kernels())
      : stream_(stream), kernels_(kernels) {}

  void copy(const std::vector<Copy>& batch) override;
  void copy(const Copy& copy) const;

 private:
  void copy_range(const Copy& copy, Index begin, Index end) const;

  const Stream& stream_;
  const host::LineKernels& kernels_;
};

/// `stream` for a call that writes more than the cache would keep, else `store`.
Write write_for(Index output_bytes);

}  // namespace riffle::detail
