#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace riffle {
namespace detail {

/// A host execution space instance, without its type.
class HostThreads {
 public:
  using Body = void (*)(const void* context, int index);

  virtual ~HostThreads() = default;
  virtual int count() const = 0;
  virtual void fence() const = 0;
  /// Calls `body` for each index below `n`, and returns when all are done.
  virtual void run(int n, Body body, const void* context) const = 0;
};

struct StreamFields {
  bool on_device = false;
  void* native = nullptr;
  std::shared_ptr<const HostThreads> threads;
  std::shared_ptr<const void> owner;
  /// Set by a binding whose caller uses results on this stream, so that `shard` need not wait.
  bool is_followed = false;
};

/// Specialised for Kokkos execution spaces in <riffle/detail/execution_space.hpp>.
template <class Space, class = void>
struct SpaceAdaptor {};

}  // namespace detail

/// Where a call's work is ordered: a Kokkos execution space instance, or a native GPU stream.
class Stream {
 public:
  /// Kokkos's default instance for the tensors' memory.
  Stream() = default;

  template <class Space, class = decltype(&detail::SpaceAdaptor<Space>::describe)>
  Stream(const Space& instance) : fields_(detail::SpaceAdaptor<Space>::describe(instance)) {}

  /// A `cudaStream_t` or `hipStream_t`, which the caller keeps alive.
  explicit Stream(void* native) : fields_{true, native, nullptr, nullptr} {}

  explicit Stream(detail::StreamFields fields) : fields_(std::move(fields)) {}
  const detail::StreamFields& fields() const { return fields_; }

 private:
  detail::StreamFields fields_;
};

}  // namespace riffle
