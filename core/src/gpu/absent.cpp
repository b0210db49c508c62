// The GPU runtime of a build that has none.
#include <riffle/error.hpp>

#include "core/src/gpu/runtime.hpp"

namespace riffle::detail::gpu {
namespace {

[[noreturn]] void absent() {
  throw Unsupported("this build has the host back end only, and cannot use device memory");
}

}  // namespace

Relaxed::Relaxed() = default;
Relaxed::~Relaxed() = default;
const char* vendor() { return "none"; }
int device_count() { return 0; }
int current_device() { absent(); }
void set_device(int /*device*/) { absent(); }
void return_to_device(int /*device*/) noexcept {}
Home home_of(const void* /*address*/) { return {}; }
std::string bus_id(int /*device*/) { absent(); }
void* allocate(std::size_t /*bytes*/) { absent(); }
void* allocate_pinned(std::size_t /*bytes*/) { absent(); }
void free(void* /*data*/) noexcept {}
void free_pinned(void* /*data*/) noexcept {}
void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/, void* /*stream*/) { absent(); }
void synchronize(void* /*stream*/) { absent(); }
std::uint64_t capture_id(void* /*stream*/) { absent(); }
// NOLINTNEXTLINE(performance-unnecessary-value-param)
void give_to_graph(void* /*stream*/, std::shared_ptr<void> /*object*/) { absent(); }
void require_not_capturing(void* /*stream*/) { absent(); }
bool is_per_thread(void* /*stream*/) { absent(); }
void Destroy::operator()(void* /*handle*/) const noexcept {}
Handle make_stream() { absent(); }
Handle make_event() { absent(); }
void record(void* /*event*/, void* /*stream*/) { absent(); }
bool reached(void* /*event*/) { absent(); }
bool is_pending_for_watcher(void* /*event*/, int /*device*/) noexcept { return false; }
void wait(void* /*stream*/, void* /*event*/) { absent(); }

}  // namespace riffle::detail::gpu
