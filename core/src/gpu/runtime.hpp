#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

// The few GPU runtime calls that Riffle makes, without the vendor's types. Failures throw
// `TransportError`. A build without a GPU back end has no devices, and throws `Unsupported`.
//
// Almost any call makes a context on the calling thread's device, which for a new thread is the
// first. So callers hold a `DeviceGuard`, except for the functions that say that they make none.
namespace riffle::detail::gpu {

/// "CUDA", "HIP" or "none".
const char* vendor();

// These make no context.
/// Visible devices; 0 where there is no driver.
int device_count();
int current_device();
/// As in "0000:3b:00.0".
std::string bus_id(int device);

struct Home {
  int device = -1;        ///< Where the memory was allocated, or -1 if that is not known.
  bool is_bound = false;  ///< Whether it lies in that device's memory, and cannot migrate.
};
/// Makes no context.
Home home_of(const void* address);

void set_device(int device);
/// Goes back to a device that was current, unless that would make a context on it.
void return_to_device(int device) noexcept;

/// A capture of a graph normally forbids every thread to query, wait, allocate or free, and such a
/// call breaks it. While this lasts, this thread may. The functions below make their own.
class Relaxed {
 public:
  Relaxed();
  Relaxed(const Relaxed&) = delete;
  Relaxed& operator=(const Relaxed&) = delete;
  ~Relaxed();  // NOLINT(performance-trivially-destructible): only without a GPU is it trivial.

 private:
  [[maybe_unused]] int mode_ = 0;
};

/// If set, `allocate` calls it when the GPU is full, and then tries once more. It is for emptying
/// the cache of another library's allocator.
inline void (*free_cached_memory)() = nullptr;

void* allocate(std::size_t bytes);
/// Host memory that kernels can read and write.
void* allocate_pinned(std::size_t bytes);
void free(void* data) noexcept;
void free_pinned(void* data) noexcept;

/// Queues a copy between any two memories.
void copy(void* to, const void* from, std::size_t bytes, void* stream);
void synchronize(void* stream);

/// Sets the graph that a stream is capturing apart from all others. 0 if it is capturing none.
std::uint64_t capture_id(void* stream);
/// Throws `Unsupported` if the stream is capturing a graph.
void require_not_capturing(void* stream);
/// The graph that the stream is capturing holds `object`, and so do its copies and executables.
/// The last of them lets go on a thread of the runtime's, which may make no GPU call.
void give_to_graph(void* stream, std::shared_ptr<void> object);
/// Whether the handle stands for a different stream on each thread.
bool is_per_thread(void* stream);

/// Destroys a stream or an event on the device that it belongs to.
struct Destroy {
  void operator()(void* handle) const noexcept;

  void (*function)(void*);
  int device;
};
using Handle = std::unique_ptr<void, Destroy>;

/// A high-priority stream that does not synchronise with the null stream.
Handle make_stream();
Handle make_event();
void record(void* event, void* stream);
/// Whether the work before the event's last `record` has finished.
bool reached(void* event);
/// The opposite, for a thread that has no device yet. False on an error.
bool is_pending_for_watcher(void* event, int device) noexcept;
/// Makes later work on `stream` wait for the event as it is now.
void wait(void* stream, void* event);

}  // namespace riffle::detail::gpu
