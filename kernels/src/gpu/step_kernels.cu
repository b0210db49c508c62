// One kernel for each of the steps that build routes.
#include <array>

#include "kernels/src/gpu/addressing.hpp"
#include "kernels/src/lists/steps.hpp"

namespace riffle::detail::gpu {
namespace {

template <class Step>
struct Loop {
  Step step;
  Index size;
};

template <class Step>
__global__ void __launch_bounds__(block_threads, 1) step_kernel(Loop<Step> loop) {
  for_each_index(loop.size, [&](Index i) { loop.step(i, DeviceAccess()); });
}

template <class Step>
void launch_as(const void* step, Index size, void* stream) {
  launch_kernel(step_kernel<Step>, blocks_for(size),
                Loop<Step>{*static_cast<const Step*>(step), size}, stream);
}

template <class List>
struct Kernels;

template <class... Steps>
struct Kernels<std::tuple<Steps...>> {
  static void launch(std::size_t number, const void* step, Index size, void* stream) {
    using Launcher = void (*)(const void*, Index, void*);
    const std::array<Launcher, sizeof...(Steps)> launchers{launch_as<Steps>...};
    launchers.at(number)(step, size, stream);
  }
  static void preload_all() { (preload(step_kernel<Steps>), ...); }
};

}  // namespace

void launch_step(std::size_t number, const void* step, Index size, void* stream) {
  Kernels<steps::All>::launch(number, step, size, stream);
}

void preload_step_kernels() { Kernels<steps::All>::preload_all(); }

}  // namespace riffle::detail::gpu
