#pragma once

#include <cstddef>
#include <memory>
#include <string>

// The few GPU runtime calls that Riffle makes, without the vendor's types. Failures throw
// `TransportError`. A build without a GPU back end has no devices, and throws `Unsupported`.
namespace riffle::detail::gpu {

/// "CUDA", "HIP" or "none".
const char* vendor();

/// Visible devices; 0 where there is no driver.
int device_count();
int current_device();
void set_device(int device);
/// As in "0000:3b:00.0".
std::string bus_id(int device);

void* allocate(std::size_t bytes);
/// Host memory that kernels can read and write.
void* allocate_pinned(std::size_t bytes);
void free(void* data) noexcept;
void free_pinned(void* data) noexcept;

/// Queues a copy between any two memories.
void copy(void* to, const void* from, std::size_t bytes, void* stream);
void synchronize(void* stream);

/// Throws `Unsupported` if the stream is capturing a graph.
void require_not_capturing(void* stream);
/// Whether the handle stands for a different stream on each thread.
bool is_per_thread(void* stream);

using Handle = std::unique_ptr<void, void (*)(void*)>;

/// A high-priority stream that does not synchronise with the null stream.
Handle make_stream();
Handle make_event();
void record(void* event, void* stream);
/// Whether the work before the event's last `record` has finished.
bool reached(void* event);
/// The opposite, for a thread that must not disturb another's capture of a graph. False on an
/// error.
bool is_pending_for_watcher(void* event) noexcept;
/// Makes later work on `stream` wait for the event as it is now.
void wait(void* stream, void* event);

}  // namespace riffle::detail::gpu
