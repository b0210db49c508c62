#pragma once

#include <cstring>

#include <riffle/stream.hpp>

#include "core/src/kokkos_bridge.hpp"
#include "core/src/tuning.hpp"
#include "kernels/src/engine.hpp"
#include "kernels/src/host/block.hpp"

namespace riffle::detail {

/// Copies at once, on the caller's threads where a copy is large enough to share.
class HostEngine {
 public:
  explicit HostEngine(const Stream& stream, const host::LineKernels& kernels = host::line_kernels())
      : stream_(stream), kernels_(kernels) {}

  void copy(const Copy& copy) const {
    std::byte* const to = copy.write == Write::store ? copy.to.flat_address() : nullptr;
    const std::byte* const from = copy.from.flat_address();
    if (to != nullptr && from != nullptr && copy.bytes <= tuning().thread_bytes) {
      std::memcpy(to, from, copy.bytes);
    } else {
      share_out(copy);
    }
  }
  void copy(Span<Copy> batch) const {
    for (const Copy& one : batch) copy(one);
  }
  /// A tile: the same window of several rows.
  void copy(const Copy& first_row, const Rows& rows) const;

  /// How many of the caller's threads work of that size is worth.
  int parts_for(Index bytes) const {
    const Index most = bytes < 2 * tuning().thread_bytes ? 1 : bytes / tuning().thread_bytes;
    const HostThreads* const threads = most > 1 ? host_threads(stream_) : nullptr;
    return threads == nullptr ? 1 : static_cast<int>(std::clamp<Index>(threads->count(), 1, most));
  }
  /// Calls `body(part)` for each of them, on a thread of its own.
  template <class Body>
  void run(int parts, const Body& body) const {
    if (parts == 1) return body(0);
    const auto call = [](const void* of, int part) { (*static_cast<const Body*>(of))(part); };
    host_threads(stream_)->run(parts, call, &body);
  }
  /// Both at once, with `body(part, parts)`.
  template <class Body>
  void share(Index bytes, const Body& body) const {
    const int parts = parts_for(bytes);
    run(parts, [&](int part) { body(part, parts); });
  }

  const host::LineKernels& kernels() const { return kernels_; }

 private:
  void share_out(const Copy& copy) const;
  void copy_range(const Copy& copy, Index begin, Index end) const;
  void copy_patches(const Copy& copy, Index begin, Index end) const;

  const Stream& stream_;
  const host::LineKernels& kernels_;
};

/// `stream` for a call that writes more than the cache would keep, else `store`.
inline Write write_for(Index output_bytes) {
  // The input passes through the cache too.
  return 2 * output_bytes > tuning().cache_bytes ? Write::stream : Write::store;
}

}  // namespace riffle::detail
