// Random programs in which one rank has a random fault. Whatever else happens, a call that returns
// must have the right data, and every rank must come to the program's end.
#include <list>
#include <thread>

#include "comm/src/system/backoff.hpp"
#include "unit_tests/support/scenario.hpp"

namespace riffle::test {
namespace {

enum class Fault : std::uint8_t {
  late,
  absent,
  another_operation,
  another_list,
  gives_up,
  throws,
  dies
};
constexpr int fault_kinds = 7;

/// Dense tensors, long enough that MPI reads them from where they are, and only when asked.
void make_long_call(Scenario& s, const Group& /*group*/) {
  const int kind = s.random.below(4);
  const int root = s.random.below(s.ranks);
  const int to = (s.me + 1) % s.ranks;
  const int from = (s.me + s.ranks - 1) % s.ranks;
  const ElementType type = element_type_of<std::uint8_t>();
  for (int t = 0; t < s.tensors; ++t) {
    const Shape shape{s.random.between(5000, 150000)};
    Dense after = s.data(kind == 0 ? root : from, type, shape);
    for (int r = 0; kind == 1 && r < s.ranks; ++r) {
      const Dense term = s.data(r, type, shape);
      for (Index i = 0; i < shape[0]; ++i) after.bytes[i] = std::max(after.bytes[i], term.bytes[i]);
    }
    s.add(s.data(s.me, type, shape), s.data(s.me, type, shape), after);
  }
  s.call = [=](const Group& g, const In& in, const Out& out) {
    if (kind == 0) return broadcast(g, out, root);
    if (kind == 1) return all_reduce(g, in, out, Op::max);
    return kind == 2 ? shift(g, in, out) : send_recv(g, in, to, out, from);
  };
}

std::uint64_t programs_ended = 0;

void end_program() {
  ++programs_ended;
  everybody().barrier("every rank to end its program");
}

/// To its peers, this rank is killed in the middle of a call. It says nothing more to them until
/// they have all ended the program. A real signal would have the launcher end the job.
bool die() {
  detail::interruption = nullptr;
  end_program();
  return true;
}

/// While it lives, a wait that has grown long throws, as it does for Ctrl-C in Python, or dies.
struct ScopedInterruption {
  explicit ScopedInterruption(Fault fault) {
    if (fault == Fault::throws) detail::interruption = [] { return true; };
    if (fault == Fault::dies) detail::interruption = die;
  }
  ScopedInterruption(const ScopedInterruption&) = delete;
  ScopedInterruption& operator=(const ScopedInterruption&) = delete;
  ~ScopedInterruption() { detail::interruption = nullptr; }
};

struct Tally {
  Index right = 0;
  Index errors = 0;
};

/// One rank's part in one program.
class Program {
 public:
  Program(std::uint64_t seed, Tally& tally)
      : seed_(seed), random_(~seed), own_(seed * 64 + me()), tuning_(random_), tally_(tally) {
    const Group all = fresh_group();
    const int left_out = random_.below(all.size() + 1);
    groups_ = {all, all.split(me() == left_out ? -1 : 0, -me())};
    MPI_Barrier(MPI_COMM_WORLD);
  }

  void run() {
    const int calls = 1 + random_.below(5);
    const int faulty_call = random_.below(calls);
    const bool is_culprit = random_.below(world().size()) == me();
    const auto fault = static_cast<Fault>(seed_ % fault_kinds);
    const bool interrupts = fault == Fault::throws || fault == Fault::dies;
    // Where the culprit gives up, the others are the late ones.
    const std::chrono::milliseconds timeout(interrupts ? 200
                                            : fault == Fault::gives_up && is_culprit
                                                ? 4
                                                : own_.between(30, 90));
    for (int i = 0; i < calls; ++i) {
      const bool strikes = i == faulty_call;
      if (strikes && is_culprit && fault == Fault::absent) break;
      if (strikes && fault == (is_culprit ? Fault::late : Fault::gives_up)) {
        std::this_thread::sleep_for(
            std::chrono::milliseconds(own_.between(1, is_culprit ? 120 : 25)));
      }
      const bool differs = strikes && is_culprit &&
                           (fault == Fault::another_operation || fault == Fault::another_list);
      // The culprit has handed on some of a call when it is interrupted, since others are late.
      const ScopedInterruption interruption(strikes && is_culprit ? fault : Fault::late);
      if (strikes && interrupts && !is_culprit && own_.one_in(3)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(70));
      }
      start_call(seed_ * 8 + i, timeout, differs ? std::optional(fault) : std::nullopt);
      if (differs) break;
    }
    while (!pending_.empty()) {
      finish(std::next(pending_.begin(), own_.below(static_cast<Index>(pending_.size()))));
    }
  }

 private:
  struct Pending {
    Scenario scenario;
    Task task;
    bool is_wrong;
  };
  using Calls = std::list<Pending>;

  void start_call(std::uint64_t seed, Seconds timeout, std::optional<Fault> fault) {
    Group group = groups_[random_.below(2)];
    const Recipe recipe =
        random_.one_in(3) ? Recipe{"long", make_long_call}
                          : recipes()[1 + random_.below(static_cast<Index>(recipes().size()) - 1)];
    const int mode = random_.below(5);
    const bool checked = random_.one_in(6);
    if (!group) return;
    group = (checked ? group.checked() : group).with_timeout(timeout);
    Pending& call = pending_.emplace_back(Pending{Scenario(group, seed), {}, fault.has_value()});
    Scenario& scenario = call.scenario;
    if (fault == Fault::another_list) ++scenario.tensors;
    try {
      if (fault == Fault::another_operation) {
        const Dense unlike_any = Dense::noise(element_type_of<double>(), {20011}, 1);
        scenario.add(unlike_any, unlike_any, unlike_any);
        scenario.call = [](const Group& g, const In& in, const Out& out) {
          return all_reduce(g, in, out);
        };
      } else {
        recipe.make(scenario, group);
      }
      if (mode < 3) {
        call.task = scenario.start(mode < 2 ? group : group.async());
      } else {
        const Prepared step = scenario.prepare(group);
        call.task = mode == 3 ? step.start() : (step.run(), Task());
      }
    } catch (const Error&) {
      give_up(std::prev(pending_.end()));
    }
  }

  void finish(Calls::iterator call) {
    try {
      if (own_.one_in(2)) call->task.wait();
      while (!call->task.test()) std::this_thread::yield();
    } catch (const Error&) {
      return give_up(call);
    }
    // The culprit's own call has no right result, and may succeed where it talks to nobody.
    EXPECT_EQ(call->is_wrong ? "" : call->scenario.verify(), "")
        << "--seed " << seed_ << " --cases 1";
    ++tally_.right;
    pending_.erase(call);
  }

  /// The tensors are the application's again, though MPI may still touch them.
  void give_up(Calls::iterator call) {
    static auto& lasting = *new std::list<std::vector<Array>>;
    lasting.push_back(call->scenario.spoil());
    ++tally_.errors;
    pending_.erase(call);
  }

  std::uint64_t seed_;
  Random random_;
  Random own_;
  RandomTuning tuning_;
  Tally& tally_;
  std::array<Group, 2> groups_;
  Calls pending_;
};

TEST(FaultSoak, NoWrongByteAndNoEndlessWait) {
  REQUIRE_RANKS(ranks > 1);
  Tally tally;
  for (std::uint64_t n = seed(); n < seed() + cases(); ++n) {
    Program program(n, tally);
    const std::uint64_t ended = programs_ended;
    program.run();
    if (programs_ended == ended) end_program();
  }
  const Index errors = -everybody().smallest(-tally.errors);
  const Index right = -everybody().smallest(-tally.right);
  if (me() == 0) {
    std::printf("%d faults; on one rank, up to %lld right results and %lld errors\n", cases(),
                static_cast<long long>(right), static_cast<long long>(errors));
  }
  if (cases() < 2 * fault_kinds) return;
  EXPECT_GT(errors, 0);
  EXPECT_GT(right, 0);
}

}  // namespace
}  // namespace riffle::test
