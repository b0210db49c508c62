#pragma once

#include <Kokkos_Core.hpp>
#include <memory>
#include <type_traits>

#include <riffle/detail/view.hpp>
#include <riffle/stream.hpp>

namespace riffle::detail {

/// Where OpenMP's `concurrency` is static, as in Kokkos 4, it takes the instance as an argument.
/// Without one it would allocate a default instance, and count the threads of that.
template <class Space>
auto threads_of(const Space& instance, int /*preferred*/)
    -> decltype(Space::concurrency(instance)) {
  return Space::concurrency(instance);
}

template <class Space>
int threads_of(const Space& instance, long /*otherwise*/) {
  return instance.concurrency();
}

template <class Space>
class KokkosThreads final : public HostThreads {
 public:
  explicit KokkosThreads(const Space& instance) : instance_(instance) {}

  int count() const override { return threads_of(instance_.get(), 0); }
  void fence() const override {
#if KOKKOS_VERSION >= 30500
    instance_.get().fence("riffle::fence");  // Kokkos's own label is long enough to allocate.
#else
    instance_.get().fence();
#endif
  }

  void run(int n, Body body, const void* context) const override {
    // Left to choose a chunk size, Kokkos would call `concurrency` with no argument.
    const Kokkos::RangePolicy<Space> policy(instance_.get(), 0, n, Kokkos::ChunkSize(1));
    Kokkos::parallel_for("riffle::copy", policy, Call{body, context});
    fence();
  }

 private:
  struct Call {
    Body body;
    const void* context;
    void operator()(Index index) const { body(context, static_cast<int>(index)); }
  };

  Retained<Space> instance_;
};

template <class Space>
auto native_stream(const Space& instance) -> decltype(instance.cuda_stream()) {
  return instance.cuda_stream();
}

template <class Space>
auto native_stream(const Space& instance) -> decltype(instance.hip_stream()) {
  return instance.hip_stream();
}

template <class Space>
struct SpaceAdaptor<Space, std::enable_if_t<Kokkos::is_execution_space<Space>::value>> {
  static StreamFields describe(const Space& instance) {
    if constexpr (runs_on_host<Space>) {
      return {false, nullptr, make_recycled<KokkosThreads<Space>>(instance), nullptr};
    } else {
      return {true, native_stream(instance), nullptr, make_recycled<Retained<Space>>(instance)};
    }
  }
};

}  // namespace riffle::detail
