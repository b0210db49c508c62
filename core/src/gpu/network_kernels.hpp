#pragma once

#include <functional>
#include <memory>

// Keeps track of the kernels that may wait for other ranks, which are NCCL's, across all groups.
namespace riffle::detail::gpu {

/// Before a launch on the current device: orders it after the last one. Launches of different
/// communicators on one GPU can deadlock unless they run in one order.
void begin_network_launch(void* stream);
/// Once the launch is on its stream, or never will be. Records `event` behind it.
void end_network_launch(void* stream, const std::shared_ptr<void>& event);

/// Freeing device memory waits for every kernel on the GPU, and so perhaps for ever. This runs such
/// a cleanup now if no network kernel is unfinished, and otherwise keeps it for a later call.
void when_quiet(std::function<void()> cleanup) noexcept;

}  // namespace riffle::detail::gpu
