#include "core/src/gpu/runtime.hpp"

#include <array>

#include <riffle/error.hpp>

#include "core/src/gpu/device_guard.hpp"
#include "core/src/gpu/vendor.hpp"

namespace riffle::detail::gpu {
namespace {

using Event = RIFFLE_GPU(Event_t);

}  // namespace

void ignore(RIFFLE_GPU(Error_t) status) {
  if (status != RIFFLE_GPU(Success)) static_cast<void>(RIFFLE_GPU(GetLastError)());
}

void check(RIFFLE_GPU(Error_t) status, const char* doing) {
  if (status == RIFFLE_GPU(Success)) return;
  ignore(status);
  throw TransportError(std::string(vendor()) + " failed while " + doing + ": " +
                       RIFFLE_GPU(GetErrorString)(status));
}

Relaxed::Relaxed() {
  auto mode = RIFFLE_GPU(StreamCaptureModeRelaxed);
  ignore(RIFFLE_GPU(ThreadExchangeStreamCaptureMode)(&mode));
  mode_ = mode;
}

Relaxed::~Relaxed() {
  auto mode = static_cast<RIFFLE_GPU(StreamCaptureMode)>(mode_);
  ignore(RIFFLE_GPU(ThreadExchangeStreamCaptureMode)(&mode));
}

const char* vendor() { return RIFFLE_GPU_VENDOR; }

int device_count() {
  int count = 0;
  const auto status = RIFFLE_GPU(GetDeviceCount)(&count);
  ignore(status);
  return status == RIFFLE_GPU(Success) ? count : 0;
}

int current_device() {
  int device = 0;
  check(RIFFLE_GPU(GetDevice)(&device), "asking for the current device");
  return device;
}

void set_device(int device) { check(RIFFLE_GPU(SetDevice)(device), "selecting a device"); }

std::string bus_id(int device) {
  std::array<char, 32> id{};
  check(RIFFLE_GPU(DeviceGetPCIBusId)(id.data(), static_cast<int>(id.size()), device),
        "asking for a device's bus");
  return id.data();
}

void* allocate(std::size_t bytes) {
  const Relaxed relaxed;
  void* data = nullptr;
  auto status = RIFFLE_GPU(Malloc)(&data, bytes);
  if (status != RIFFLE_GPU(Success) && free_cached_memory != nullptr) {
    ignore(status);
    free_cached_memory();
    status = RIFFLE_GPU(Malloc)(&data, bytes);
  }
  check(status, ("allocating " + std::to_string(bytes) + " bytes of device memory").c_str());
  return data;
}

void* allocate_pinned(std::size_t bytes) {
  const Relaxed relaxed;
  void* data = nullptr;
  check(RIFFLE_GPU_MALLOC_PINNED(&data, bytes),
        ("allocating " + std::to_string(bytes) + " bytes of pinned memory").c_str());
  return data;
}

void free(void* data) noexcept {
  const Relaxed relaxed;
  ignore(RIFFLE_GPU(Free)(data));
}

void free_pinned(void* data) noexcept {
  const Relaxed relaxed;
  ignore(RIFFLE_GPU_FREE_PINNED(data));
}

void copy(void* to, const void* from, std::size_t bytes, void* stream) {
  if (bytes == 0) return;
  check(RIFFLE_GPU(MemcpyAsync)(to, from, bytes, RIFFLE_GPU(MemcpyDefault), as_stream(stream)),
        "copying");
}

void synchronize(void* stream) {
  const Relaxed relaxed;
  check(RIFFLE_GPU(StreamSynchronize)(as_stream(stream)), "waiting for a stream");
}

std::uint64_t capture_id(void* stream) {
  auto capture = RIFFLE_GPU(StreamCaptureStatusNone);
  unsigned long long id = 0;
  check(RIFFLE_GPU(StreamGetCaptureInfo)(as_stream(stream), &capture, &id),
        "asking about a stream");
  return capture == RIFFLE_GPU(StreamCaptureStatusNone) ? 0 : id + 1;
}

void give_to_graph([[maybe_unused]] void* stream, std::shared_ptr<void> object) {
  // A runtime that cannot say when a graph has gone keeps this for good.
  [[maybe_unused]] auto* const held = new std::shared_ptr<void>(std::move(object));
#ifdef RIFFLE_GPU_CAPTURED_GRAPH
  auto capture = RIFFLE_GPU(StreamCaptureStatusNone);
  unsigned long long id = 0;
  RIFFLE_GPU(Graph_t) graph = nullptr;
  check(RIFFLE_GPU_CAPTURED_GRAPH(as_stream(stream), &capture, &id, &graph),
        "asking about a stream");
  const auto release = [](void* copy) { delete static_cast<std::shared_ptr<void>*>(copy); };
  RIFFLE_GPU(UserObject_t) handle = nullptr;
  check(RIFFLE_GPU(UserObjectCreate)(&handle, held, release, 1,
                                     RIFFLE_GPU(UserObjectNoDestructorSync)),
        "tying a prepared call to a graph");
  check(RIFFLE_GPU(GraphRetainUserObject)(graph, handle, 1, RIFFLE_GPU(GraphUserObjectMove)),
        "tying a prepared call to a graph");
#endif
}

// The events of a capture cannot be queried, and a replay would read staging that has been reused.
void require_not_capturing(void* stream) {
  auto capture = RIFFLE_GPU(StreamCaptureStatusNone);
  const auto status = RIFFLE_GPU(StreamIsCapturing)(as_stream(stream), &capture);
  // That error is the null stream's answer while a stream that it synchronises with is capturing.
  if (status != RIFFLE_GPU(ErrorStreamCaptureImplicit)) check(status, "asking about a stream");
  ignore(status);
  if (status == RIFFLE_GPU(Success) && capture == RIFFLE_GPU(StreamCaptureStatusNone)) return;
  throw Unsupported(
      "the stream is capturing a graph, which can hold only the enqueue() of a prepared call");
}

bool is_per_thread(void* stream) { return as_stream(stream) == RIFFLE_GPU(StreamPerThread); }

void Destroy::operator()(void* handle) const noexcept try {
  const DeviceGuard guard(device);
  function(handle);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the runtime has shut down.
}

Handle make_stream() {
  int lowest = 0;
  int highest = 0;
  check(RIFFLE_GPU(DeviceGetStreamPriorityRange)(&lowest, &highest), "asking for priorities");
  RIFFLE_GPU(Stream_t) stream = nullptr;
  check(RIFFLE_GPU(StreamCreateWithPriority)(&stream, RIFFLE_GPU(StreamNonBlocking), highest),
        "making a stream");
  const auto destroy = [](void* handle) { ignore(RIFFLE_GPU(StreamDestroy)(as_stream(handle))); };
  return {stream, {destroy, current_device()}};
}

Handle make_event() {
  Event event = nullptr;
  check(RIFFLE_GPU(EventCreateWithFlags)(&event, RIFFLE_GPU(EventDisableTiming)),
        "making an event");
  const auto destroy = [](void* handle) {
    ignore(RIFFLE_GPU(EventDestroy)(static_cast<Event>(handle)));
  };
  return {event, {destroy, current_device()}};
}

void record(void* event, void* stream) {
  check(RIFFLE_GPU(EventRecord)(static_cast<Event>(event), as_stream(stream)),
        "recording an event");
}

bool reached(void* event) {
  const Relaxed relaxed;
  const auto status = RIFFLE_GPU(EventQuery)(static_cast<Event>(event));
  if (status == RIFFLE_GPU(ErrorNotReady)) {
    ignore(status);
    return false;
  }
  check(status, "running queued work");
  return true;
}

bool is_pending_for_watcher(void* event, int device) noexcept {
  ignore(RIFFLE_GPU(SetDevice)(device));
  const Relaxed relaxed;
  return RIFFLE_GPU(EventQuery)(static_cast<Event>(event)) == RIFFLE_GPU(ErrorNotReady);
}

void wait(void* stream, void* event) {
  check(RIFFLE_GPU(StreamWaitEvent)(as_stream(stream), static_cast<Event>(event), 0),
        "ordering two streams");
}

}  // namespace riffle::detail::gpu
