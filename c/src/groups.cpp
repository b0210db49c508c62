// Groups, and their tasks and prepared calls.
#include <riffle/launch.hpp>

#include "c/src/binding.hpp"

using namespace riffle;
using namespace riffle::detail::c;

namespace {

constexpr const char* never_prepared =
    "the group is still recording, so none of its calls since record has been made; call prepare";

GroupOptions options_from(const riffle_options* given) {
  GroupOptions options;
  if (given == nullptr) return options;
  if (given->transport != RIFFLE_TRANSPORT_DEFAULT) {
    options.transport =
        static_cast<Transport>(choice("transport", given->transport, RIFFLE_TRANSPORT_NCCL) - 1);
  }
  if (given->checked != 0) options.checked = true;
  if (given->timeout != 0) options.timeout = Seconds(given->timeout);
  options.host_only = given->host_only != 0;
  return options;
}

/// Converting a handle while MPI is not running would end the process.
MPI_Comm comm_from(int handle) {
  int has_started = 0;
  int has_ended = 0;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  if (has_started == 0 || has_ended != 0) throw Refusal("MPI is not running; call MPI_Init first");
  return detail::comm_from_handle(handle);
}

/// Calls `step(task)`, which says whether it is done, and frees a task that has ended either way.
template <class Step>
bool advance(riffle_task** task, const Step& step) {
  riffle_task*& place = place_for_result(task);
  if (place == nullptr) return true;
  try {
    if (!step(of(place))) return false;
  } catch (...) {
    take(place);
    throw;
  }
  take(place);
  return true;
}

}  // namespace

riffle_status riffle_launch(int argc, char** argv, int (*body)(riffle_group* world, void* context),
                            void* context, const riffle_options* options, int* code) {
  return answer(__func__, code, [&] {
    if (body == nullptr) throw Refusal("the body is null");
    LaunchOptions all;
    all.group = options_from(options);
    return launch(
        argc, argv,
        [&](const Group& group) {
          const auto end = [](riffle_group* handle) { take(handle); };
          // NOLINTNEXTLINE(modernize-make-unique): it cannot make an aggregate.
          std::unique_ptr<riffle_group> object(new riffle_group{group});
          const std::unique_ptr<riffle_group, decltype(end)> world(handle_for(std::move(object)),
                                                                   end);
          object_of(world.get()).is_launchs = true;
          const int result = body(world.get(), context);
          if (object_of(world.get()).recorder) throw InvalidArgument(never_prepared);
          return result;
        },
        all);
  });
}

riffle_status riffle_choose_device(MPI_Comm comm, int* device) {
  return answer(__func__, device, [&] { return choose_device(comm); });
}

riffle_status riffle_choose_device_f(int comm, int* device) {
  return answer(__func__, device, [&] { return choose_device(comm_from(comm)); });
}

riffle_status riffle_group_create(MPI_Comm comm, const riffle_options* options,
                                  riffle_group** group) {
  return made(__func__, group, [&] { return Group(comm, options_from(options)); });
}

riffle_status riffle_group_create_f(int comm, const riffle_options* options, riffle_group** group) {
  return made(__func__, group, [&] { return Group(comm_from(comm), options_from(options)); });
}

riffle_status riffle_group_split(const riffle_group* group, int color, int key,
                                 riffle_group** part) {
  const riffle_status status = made(__func__, part, [&] { return of(group).split(color, key); });
  return status == RIFFLE_SUCCESS && color < 0 ? riffle_group_free(part) : status;
}

riffle_status riffle_group_on(const riffle_group* group, void* stream, riffle_group** copy) {
  return made(__func__, copy, [&] { return of(group).on(Stream(stream)); });
}

riffle_status riffle_group_with_timeout(const riffle_group* group, double seconds,
                                        riffle_group** copy) {
  return made(__func__, copy, [&] { return of(group).with_timeout(Seconds(seconds)); });
}

riffle_status riffle_group_checked(const riffle_group* group, riffle_group** copy) {
  return made(__func__, copy, [&] { return of(group).checked(); });
}

riffle_status riffle_group_free(riffle_group** group) {
  return guarded(__func__, [&] {
    riffle_group*& place = place_for_result(group);
    if (place != nullptr && object_of(place).is_launchs)
      throw Refusal("the world belongs to riffle_launch, which frees it");
    const std::unique_ptr<riffle_group> dropped = take(place);
    if (dropped && dropped->recorder) throw Refusal(never_prepared);
  });
}

riffle_status riffle_group_rank(const riffle_group* group, int* rank) {
  return answer(__func__, rank, [&] { return of(group).rank(); });
}

riffle_status riffle_group_size(const riffle_group* group, int* size) {
  return answer(__func__, size, [&] { return of(group).size(); });
}

riffle_status riffle_group_local_rank(const riffle_group* group, int* rank) {
  return answer(__func__, rank, [&] { return of(group).local_rank(); });
}

riffle_status riffle_group_device(const riffle_group* group, int* device) {
  return answer(__func__, device, [&] { return of(group).device(); });
}

riffle_status riffle_group_comm(const riffle_group* group, MPI_Comm* comm) {
  return answer(__func__, comm, [&] { return of(group).comm(); });
}

riffle_status riffle_group_comm_f(const riffle_group* group, int* comm) {
  return answer(__func__, comm, [&] { return detail::handle_of(of(group).comm()); });
}

riffle_status riffle_group_backend(riffle_group* group, int memory, const char** name) {
  return answer(__func__, name, [&] {
    std::string text = of(group).backend(choice("memory", memory, Memory::device));
    return (object_of(group).text = std::move(text)).c_str();
  });
}

riffle_status riffle_group_recent_calls(riffle_group* group, const char** lines) {
  return answer(__func__, lines, [&] {
    std::string text = of(group).recent_calls();
    return (object_of(group).text = std::move(text)).c_str();
  });
}

riffle_status riffle_group_buffer_bytes(const riffle_group* group, int64_t* bytes) {
  return answer(__func__, bytes, [&] { return of(group).buffer_bytes(); });
}

riffle_status riffle_group_release_buffers(const riffle_group* group) {
  return guarded(__func__, [&] { of(group).release_buffers(); });
}

riffle_status riffle_task_test(riffle_task** task, int* is_done) {
  return answer(__func__, is_done,
                [&] { return advance(task, [](Task& t) { return t.test(); }) ? 1 : 0; });
}

riffle_status riffle_task_wait(riffle_task** task) {
  return guarded(__func__, [&] { advance(task, [](Task& t) { return t.wait(), true; }); });
}

riffle_status riffle_task_wait_on(riffle_task** task, void* stream) {
  return guarded(__func__,
                 [&] { advance(task, [&](Task& t) { return t.wait(Stream(stream)), true; }); });
}

riffle_status riffle_record(riffle_group* group) {
  return guarded(__func__, [&] {
    riffle_group& object = object_of(group);
    if (object.recorder) throw Refusal("the group is recording already");
    object.recorder.emplace(object.value);
    error_in_recording() = nullptr;
  });
}

riffle_status riffle_prepare(riffle_group* group, riffle_prepared** prepared) {
  std::optional<Recorder>* recorder = nullptr;
  const riffle_status status = made(__func__, prepared, [&] {
    recorder = &object_of(group).recorder;
    if (!*recorder) throw Refusal("the group is not recording; call record first");
    return (*recorder)->prepare(error_in_recording());
  });
  if (recorder != nullptr) recorder->reset();
  return status;
}

riffle_status riffle_require_no_recording(const char* call, const char* reason) {
  return guarded(call != nullptr ? call : __func__, [&] {
    if (detail::is_recording_calls())
      throw Refusal(reason != nullptr ? reason : "it cannot be recorded");
  });
}

riffle_status riffle_prepared_run(const riffle_prepared* prepared) {
  return guarded(__func__, [&] { of(prepared).run(); });
}

riffle_status riffle_prepared_start(const riffle_prepared* prepared, riffle_task** task) {
  return made(__func__, task, [&] { return of(prepared).start(); });
}

riffle_status riffle_prepared_can_enqueue(const riffle_prepared* prepared, int* can) {
  return answer(__func__, can, [&] { return of(prepared).can_enqueue() ? 1 : 0; });
}

riffle_status riffle_prepared_enqueue(const riffle_prepared* prepared, void* stream) {
  return guarded(__func__, [&] { of(prepared).enqueue(Stream(stream)); });
}

riffle_status riffle_prepared_free(riffle_prepared** prepared) { return freed(__func__, prepared); }
