#include <riffle/launch.hpp>

#include <cstdio>
#include <cstdlib>
#include <limits>

#include <riffle/detail/job.hpp>

#include "comm/src/runtime/execute.hpp"
#include "comm/src/system/placement.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/process.hpp"
#include "core/src/settings.hpp"

namespace riffle::detail {
namespace {

bool body_is_running = false;
int early_device = -1;

void announce(const Group& world, const std::string& event) {
  std::fprintf(stderr, "riffle: rank %d of %d on %s %s\n", world.rank(), world.size(),
               host_name().c_str(), event.c_str());
}

/// A short `send` returns without its `recv`, so only the end can show that there never was one.
void require_all_received(GroupState& state, const SetupComm& ranks) {
  const Index lost = ranks.sum(state.unreceived);
  if (lost == 0) return;
  const std::string mine = state.unreceived_message();
  const auto first = static_cast<int>(ranks.smallest(mine.empty() ? ranks.size() : ranks.rank()));
  throw Mismatch(text("riffle::launch: the ranks have made ", lost, " more sends than receives",
                      first < ranks.size() ? "; " + ranks.broadcast(mine, first) : ""));
}

/// Waits for every rank's body to return. Meanwhile it makes one last call on the group, so that a
/// rank which still expects a collective gets `Mismatch` and not a timeout.
void meet_at_end(const Group& world, MPI_Comm comm) {
  GroupState& state = *Access::state(world);
  state.pending.wait_for_all();
  int healthy = state.failure ? 0 : 1;
  MPI_Request request = MPI_REQUEST_NULL;
  const Seconds for_ever(std::numeric_limits<double>::infinity());
  const Seconds patience = healthy != 0 ? for_ever : Access::timeout(world);
  Task last;
  if (healthy != 0) {
    last = execute(Access::unchecked(world).async().with_timeout(for_ever), Operation::finish,
                   [](Call& call) { call.use(nullptr, nullptr); });
  }
  RIFFLE_MPI(MPI_Iallreduce, MPI_IN_PLACE, &healthy, 1, MPI_INT, MPI_MIN, comm, &request);
  bool agreed = false;
  await([&] { return (agreed = last.test()), test(request); }, patience,
        "the other ranks to end, after this rank's group had failed");
  if (healthy != 0) {
    last.wait();
    return require_all_received(state, SetupComm(comm, Access::timeout(world)).patient());
  }
  if (!agreed) state.fail(std::make_exception_ptr(TransportError("another rank's group failed")));
}

void require_thread_level(int wanted) {
  int granted = MPI_THREAD_SINGLE;
  RIFFLE_MPI(MPI_Query_thread, &granted);
  if (granted >= wanted) return;
  const auto name = [](int level) {
    return level == MPI_THREAD_SINGLE       ? "MPI_THREAD_SINGLE"
           : level == MPI_THREAD_FUNNELED   ? "MPI_THREAD_FUNNELED"
           : level == MPI_THREAD_SERIALIZED ? "MPI_THREAD_SERIALIZED"
                                            : "MPI_THREAD_MULTIPLE";
  };
  throw Unsupported(text("riffle::launch: the options ask for ", name(wanted), ", but MPI grants ",
                         name(granted)));
}

}  // namespace

void end_job(const char* reason, int code) {
  body_is_running = false;
  std::fflush(stdout);
  if (mpi_is_running()) {
    std::fprintf(stderr, "riffle: rank %d of %d ends the job: %s\n", rank_in(MPI_COMM_WORLD),
                 size_of_comm(MPI_COMM_WORLD), reason);
    // Some launchers drop what they have not yet forwarded when a job aborts.
    std::this_thread::sleep_for(Seconds(0.1));
    MPI_Abort(MPI_COMM_WORLD, code);
  } else {
    std::fprintf(stderr, "riffle: %s\n", reason);
  }
  std::_Exit(code);
}

bool start_mpi(const LaunchOptions& options, bool picks_device) {
  require_whole_world();
  const bool starts = !mpi_is_running();
  if (starts) {
    if (picks_device) early_device = choose_device_early();
    int provided = 0;
    // Passing a group between threads needs this much, and it costs no more than FUNNELED.
    const int level = std::max<int>(options.thread_level, MPI_THREAD_SERIALIZED);
    RIFFLE_MPI(MPI_Init_thread, nullptr, nullptr, level, &provided);
    require_whole_world();
    warn_if_interactive();
  }
  require_thread_level(options.thread_level);
  return starts;
}

bool was_forked() { return is_forked_child; }

int gpu_count() { return gpu::device_count(); }

struct Job::State {
  bool verbose;
  bool owns_kokkos;
  Communicator comm;
  Group world;
};

Job::Job(int& argc, char** argv, const LaunchOptions& options, bool picks_device) {
  const bool verbose = options.verbose || flag_setting("RIFFLE_VERBOSE").value_or(false);
  const SetupComm all =
      SetupComm(MPI_COMM_WORLD, options.group.timeout.value_or(timeout_setting())).patient();
  state_ = std::make_unique<State>(State{verbose, !kokkos_is_running(), all.duplicate(), {}});
  const SetupComm ranks = all.of(state_->comm.get());
  const int device = picks_device ? settle_device(ranks, early_device) : -1;
  if (state_->owns_kokkos) start_kokkos(argc, argv, device);
  const Group& world = state_->world = Group(ranks.comm(), options.group);
  if (options.pin_threads) pin_threads(ranks, world.device());
  if (!verbose) return;
  announce(world,
           text("starts: cores ", to_string(Topology::of_this_machine().binding()), ", GPU ",
                world.device() < 0 ? "none" : text(world.device()), ", host path ",
                world.backend(Memory::host), ", device path ", world.backend(Memory::device)));
}

Job::~Job() = default;

const Group& Job::world() const { return state_->world; }

void Job::finish(int code) {
  if (is_recording)
    end_job("it is still recording calls, none of which has been made; prepare and run them");
  if (Failure::unseen_count() > 0) end_job("a task failed, and nothing waited for it");
  meet_at_end(state_->world, state_->comm.get());
  if (state_->verbose) announce(state_->world, text("ends with code ", code));
  state_->world = Group();
  state_->comm = Communicator();
  if (state_->owns_kokkos) stop_kokkos();
}

int launch(int& argc, char** argv, const std::function<int(Group&)>& body,
           const LaunchOptions& options) try {
  const bool picks_device = !options.group.host_only && !kokkos_is_running();
  const bool owns_mpi = start_mpi(options, picks_device);
  std::atexit([] {
    if (body_is_running && !is_forked_child) end_job("it called exit() before the end of launch");
  });
  Job job(argc, argv, options, picks_device);
  Group handle = job.world();  // The body may reassign its own.
  body_is_running = true;
  const int code = body(handle);
  body_is_running = false;
  if (is_forked_child) return code;
  handle = Group();
  job.finish(code);
  if (owns_mpi) check_mpi(MPI_Finalize(), "MPI_Finalize");
  return code;
} catch (const std::exception& error) {
  end_job(error.what());
} catch (...) {
  end_job("it threw something that is not a std::exception");
}

}  // namespace riffle::detail
