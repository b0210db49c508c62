#include "core/src/kokkos_bridge.hpp"

#include <algorithm>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <riffle/detail/execution_space.hpp>

#include "core/src/gpu/runtime.hpp"
#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

using HostSpace = Kokkos::DefaultHostExecutionSpace;

// Older Kokkos lets one thread at a time use the default instance, and tools expect regions to
// nest. So only the thread that loaded the library uses either.
const std::thread::id main_thread = std::this_thread::get_id();

bool may_use_kokkos() {
  return std::this_thread::get_id() == main_thread && Kokkos::is_initialized();
}

bool profiling() { return Kokkos::Profiling::profileLibraryLoaded() && may_use_kokkos(); }

/// Making an instance allocates, so the default one is kept for as long as Kokkos runs.
const HostThreads& default_threads() {
  static auto& threads = *new std::optional<KokkosThreads<HostSpace>>;
  if (!threads) {
    threads.emplace(HostSpace());
    Kokkos::push_finalize_hook([] { threads.reset(); });
  }
  return *threads;
}

}  // namespace

const HostThreads* host_threads(const Stream& stream) {
  if (stream.fields().threads) return stream.fields().threads.get();
  return may_use_kokkos() ? &default_threads() : nullptr;
}

void* device_stream(const Stream& stream) {
  if (stream.fields().on_device) return stream.fields().native;
  if (!Kokkos::is_initialized()) return nullptr;
  return Stream(Kokkos::DefaultExecutionSpace()).fields().native;
}

void fence_for_host(const Stream& stream) {
  if (stream.fields().on_device) gpu::synchronize(usable_stream(stream));
  if (stream.fields().threads) stream.fields().threads->fence();
#ifdef KOKKOS_ENABLE_HPX  // The one host back end whose kernels return before they finish.
  if (!stream.fields().threads && may_use_kokkos()) HostSpace().fence();
#endif
}

bool push_profile_region(const char* name) {
  if (!profiling()) return false;
  Kokkos::Profiling::pushRegion(std::string("riffle::") + name);
  return true;
}

void pop_profile_region() { Kokkos::Profiling::popRegion(); }

void profile_allocation(const char* space, const void* data, std::size_t bytes, bool allocated) {
  if (!profiling()) return;
  const auto handle = Kokkos::Profiling::make_space_handle(space);
  if (allocated) {
    Kokkos::Profiling::allocateData(handle, "riffle::buffer", data, bytes);
  } else {
    Kokkos::Profiling::deallocateData(handle, "riffle::buffer", data, bytes);
  }
}

bool kokkos_is_running() { return Kokkos::is_initialized(); }

void start_kokkos(int& argc, char** argv, int device) {
  if (!runs_on_host<Kokkos::DefaultExecutionSpace> && gpu::device_count() == 0) {
    throw Unsupported(text("Kokkos was built for ", Kokkos::DefaultExecutionSpace::name(),
                           ", but this rank sees no GPU"));
  }
  // A flag is the one way to name the device in every Kokkos version.
  std::string flag = text("--kokkos-device-id=", device);
  std::vector<char*> arguments(argv, argv + argc);
  std::string program = "riffle";
  if (arguments.empty()) arguments.push_back(program.data());
  if (device >= 0 && !runs_on_host<Kokkos::DefaultExecutionSpace>) {
    arguments.insert(arguments.begin() + 1, flag.data());
  }
  // Kokkos would answer --help before the program can. It still answers --kokkos-help.
  std::string in_place_of_help = "--riffle-help";
  char* help = nullptr;
  for (char*& argument : arguments) {
    if (std::string_view(argument) == "--help")
      help = std::exchange(argument, in_place_of_help.data());
  }
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  Kokkos::initialize(count, arguments.data());
  if (argc == 0) return;
  std::replace(arguments.begin(), arguments.end(), in_place_of_help.data(), help);
  const auto end = std::remove(arguments.begin(), arguments.begin() + count, flag.data());
  const int kept = static_cast<int>(end - arguments.begin());
  std::copy(arguments.begin(), end, argv);
  if (kept < argc) argv[kept] = nullptr;
  argc = kept;
}

void stop_kokkos() { Kokkos::finalize(); }

std::string kokkos_description() {
  return text(KOKKOS_VERSION / 10000, '.', KOKKOS_VERSION / 100 % 100, '.', KOKKOS_VERSION % 100,
              " (", Kokkos::DefaultExecutionSpace::name(), ")");
}

}  // namespace riffle::detail
