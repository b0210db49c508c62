#pragma once

#include <functional>

// Freeing device memory waits for every kernel on the GPU. One of NCCL's waits for other ranks, and
// so perhaps for ever.
namespace riffle::detail::gpu {

/// Runs such a cleanup, with its device current, now if no kernel there may be waiting for a peer.
/// Otherwise it is kept until a later call finds that device quiet.
void when_quiet(int device, std::function<void()> cleanup) noexcept;

/// Says how to find out. Until this is called, every device is quiet.
void set_test_for_quiet(bool (*is_quiet)(int device));

}  // namespace riffle::detail::gpu
