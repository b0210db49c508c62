#include <cstdio>

#include <riffle/launch.hpp>

#include "unit_tests/support/fake_nodes.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

Group everyone;
int case_count = 150;
std::uint64_t first_seed = 1;

/// Each rank prints its own failure at once, since the next call may never return.
class RankReporter : public ::testing::EmptyTestEventListener {
  void OnTestPartResult(const ::testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::fprintf(stderr, "rank %d: %s:%d: %s\n", everyone.rank(),
                 result.file_name() != nullptr ? result.file_name() : "", result.line_number(),
                 result.message());
  }

  void OnTestEnd(const ::testing::TestInfo& test) override {
    int failed = test.result()->Failed() ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (everyone.rank() != 0) return;
    std::printf("%s %s.%s\n",
                failed != 0                ? "FAILED "
                : test.result()->Skipped() ? "skipped"
                                           : "ok     ",
                test.test_suite_name(), test.name());
    std::fflush(stdout);
  }
};

int run(const Group& group, int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  bool on_device = false;
  for (int i = 1; i < argc; ++i) {
    const std::string flag = argv[i];
    if (flag == "--gpu") on_device = true;
    if (flag == "--cases" && i + 1 < argc) case_count = std::stoi(argv[++i]);
    if (flag == "--seed" && i + 1 < argc) first_seed = std::stoull(argv[++i]);
  }
  if (on_device && group.backend(Memory::device) == "none") {
    std::puts("RIFFLE TEST SKIPPED: there is no GPU");
    return 0;
  }
  if (on_device) use_device();
  everyone = group.on(test_stream()).with_timeout(Seconds(60));
  ::testing::TestEventListeners& listeners = ::testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new RankReporter);
  const int code = RUN_ALL_TESTS();
  everyone = {};
  const ::testing::UnitTest& tests = *::testing::UnitTest::GetInstance();
  if (tests.test_to_run_count() > tests.skipped_test_count()) return code;
  std::fputs("nothing was tested: no test matches the filter, or all were skipped\n", stderr);
  return 1;
}

}  // namespace

const Group& world() { return everyone; }
int cases() { return case_count; }
std::uint64_t seed() { return first_seed; }

Group fresh_group(const GroupOptions& options) {
  const Group group(MPI_COMM_WORLD, options);
  MPI_Barrier(MPI_COMM_WORLD);  // Ranks may finish that seconds apart, and timeouts here are short.
  return group.on(test_stream()).with_timeout(Seconds(60));
}

}  // namespace riffle::test

int main(int argc, char** argv) {
  for (int i = 1; i + 1 < argc; ++i) {
    if (std::string(argv[i]) == "--nodes") riffle::test::fake_nodes() = argv[i + 1];
  }
  return riffle::launch(
      argc, argv, [&](const riffle::Group& group) { return riffle::test::run(group, argc, argv); });
}
