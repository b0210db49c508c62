// Times what applications do on one GPU, each beside what an expert would write, after checking
// that both give the same result. An aim that is missed is reported, and is not a failure.
//
//     riffle-gpu-timings [all | nccl | tiny]
//
// `tiny` runs everything at a size that is too small to time.
#include "benchmarks/gpu/timings.hpp"

#include <cstdio>
#include <stdexcept>

#include <riffle/launch.hpp>

namespace riffle::bench {
namespace {

struct Report {
  /// `steps` is how many steps one run of a contender makes.
  void add(const std::string& name, int steps, const Workload& workload) const {
    if (workload.baselines.empty()) {
      std::printf("%-28s not run: these Views are not on a GPU\n", name.c_str());
      return;
    }
    const Result result = measure(name, workload, is_tiny ? 1 : 15);
    std::printf("%-28s right", name.c_str());
    if (!is_tiny) {
      for (const Timing& timing : result.all) {
        std::printf("; %s %.2f us", timing.name.c_str(), 1e6 * timing.seconds / steps);
      }
      const double ratio = result.best.seconds / result.riffle;
      std::printf("; %.2f times as fast, and the aim of 1 is %s", ratio,
                  ratio < 1 ? "MISSED" : "met");
    }
    std::printf("\n");
    std::fflush(stdout);
  }

  bool is_tiny;
};

std::string manner(bool in_graph) { return in_graph ? ", in a graph" : ""; }

void time_kernels(const Group& world, const Report& report) {
  for (const int side : {report.is_tiny ? 4 : 32, report.is_tiny ? 9 : 256}) {
    for (const bool folds : {false, true}) {
      for (const bool in_graph : {false, true}) {
        report.add((folds ? "fold_halo " : "fill_halo ") + std::to_string(side) + manner(in_graph),
                   steps_per_fence, halo_of_a_cube(world, side, folds, in_graph));
      }
    }
  }
  for (const int particles : {report.is_tiny ? 100 : 16000, report.is_tiny ? 3000 : 2000000}) {
    report.add("to_owners, migrate " + std::to_string(particles), 1, rehoming(world, particles));
    report.add("to_ghosts " + std::to_string(particles), 1, ghost_particles(world, particles));
  }
}

void run(const Group& world, const std::string& choice) {
  if (world.size() != 1 || (choice != "all" && choice != "nccl" && choice != "tiny")) {
    throw std::invalid_argument("usage: riffle-gpu-timings [all | nccl | tiny], on one rank");
  }
  const Report report{choice == "tiny"};
  if (choice != "nccl") time_kernels(world, report);
#ifdef RIFFLE_TIMES_NCCL
  if (world.backend(Memory::device) == "nccl") {
    for (const bool in_graph : {false, true}) {
      report.add("small message" + manner(in_graph), steps_per_fence,
                 small_message(world, in_graph));
    }
    return;
  }
#endif
  std::puts("small message                not run: the group does not use NCCL");
}

}  // namespace
}  // namespace riffle::bench

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [&](const riffle::Group& world) {
    riffle::bench::run(world, argc > 1 ? argv[1] : "all");
  });
}
