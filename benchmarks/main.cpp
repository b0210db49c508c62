// riffle-bench: each workload beside one memory copy and the best that MPI alone can do.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>

#include <riffle/launch.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

const std::vector<std::string> sweeps{"all_gather", "unshard",       "reshard",   "gather",
                                      "scatter",    "all_to_all",    "shift",     "broadcast",
                                      "exchange",   "exchange_back", "all_reduce"};

struct Options {
  std::vector<std::string> only;
  std::vector<std::string> sweep;
  Index smallest = 8;
  Index largest = Index{64} << 20;
  Index factor = 4;
  Index run_bytes = 4096;
  int rounds = 15;
  bool cluster = false;
  bool left = false;
  bool async = false;
  bool prepared = false;
  bool planning = false;
  Index growth = 0;
  Index routes = 0;
  bool threads = false;
  bool device = false;
  bool verbose = false;
  std::string json;
};

void declare(CLI::App& app, Options& o) {
  const auto size = CLI::AsSizeValue(false);
  const auto range = CLI::Range(Index{1}, Index{1} << 30);
  std::vector<std::string> names = sweeps;
  names.emplace_back("all");
  app.add_option("--only", o.only, "Run the workloads whose names contain one of these");
  app.add_flag("--cluster", o.cluster, "Run the workloads for many nodes instead");
  app.add_option("--sweep", o.sweep, "Sweep these operations over sizes instead")
      ->check(CLI::IsMember(names));
  app.add_option("-b,--minbytes", o.smallest, "A sweep's smallest output, as in 8 or 64K")
      ->transform(size)
      ->check(range);
  app.add_option("-e,--maxbytes", o.largest, "Its largest")->transform(size)->check(range);
  app.add_option("-f,--stepfactor", o.factor, "The factor between its sizes")
      ->check(CLI::Range(2, 1 << 30));
  app.add_option("--run-bytes", o.run_bytes, "The size of its runs or rows")
      ->transform(size)
      ->check(range);
  app.add_flag("--left", o.left, "Sweep with LayoutLeft");
  app.add_option("-n,--iters", o.rounds, "Rounds, of which the median counts")
      ->check(CLI::PositiveNumber);
  app.add_flag("--async", o.async, "Call Riffle with async() or start(), and wait");
  app.add_flag("--prepared", o.prepared, "Prepare each call once, and time its runs");
  app.add_flag("--planning", o.planning, "Time planning alone, for many ranks");
  app.add_option("--growth", o.growth, "Time up to this many tasks, tensors, messages and routes")
      ->check(CLI::PositiveNumber);
  app.add_option("--routes", o.routes,
                 "Time building routes, with up to this many rows on each rank")
      ->check(CLI::PositiveNumber);
  app.add_flag("--host-threads", o.threads, "Time shard on all host threads against one");
  app.add_flag("--thread-single",
               "Start MPI with no support for threads, which may make its small calls faster");
  app.add_flag("--gpu", o.device, "Run in device memory, against Kokkos kernels around NCCL");
  app.add_flag("-v,--verbose", o.verbose, "Print every contender's time");
  app.add_option("--json", o.json, "Also write the results to this file");
}

Workload sweep_point(const Caller& caller, const std::string& name, const Point& point) {
  if (name == "all_reduce") return reduction(caller, point.bytes);
  if (name == "broadcast") return broadcasting(caller, point.bytes);
  if (name.rfind("exchange", 0) == 0) return row_sweep(caller, name == "exchange_back", point);
  return box_sweep(caller, name, point);
}

std::vector<Maker> choose(const Group& world, const Options& o) {
  const Caller caller{world, o.prepared, o.async};
  std::vector<Maker> makers;
  if (o.threads) return {{"shard", threaded_shard}};
  for (const std::string& name : o.sweep == std::vector<std::string>{"all"} ? sweeps : o.sweep) {
    for (Index bytes = o.smallest; bytes <= o.largest; bytes *= o.factor) {
      makers.emplace_back(name,
                          [=] { return sweep_point(caller, name, {bytes, o.run_bytes, o.left}); });
    }
  }
  if (o.device) {
#ifdef RIFFLE_BENCH_DEVICE
    for (const char* name : {"unshard", "ulysses", "splats"}) {
      makers.emplace_back(name,
                          [=] { return device_workload(o.async ? world.async() : world, name); });
    }
#else
    throw std::invalid_argument("--gpu needs a build with NCCL or RCCL");
#endif
  } else if (o.cluster) {
    makers = cluster_workloads(caller);
  } else if (o.sweep.empty()) {
    makers = {
        {"unshard", [=] { return zigzag_unshard(caller, 32768); }},
        {"ulysses", [=] { return ulysses(caller, 16384); }},
        {"splats", [=] { return splats(caller, 500000); }},
        {"particles", [=] { return particles(caller, 2000000); }},
        {"unshard-small", [=] { return zigzag_unshard(caller, 128); }},
        {"ulysses-small", [=] { return ulysses(caller, 128); }},
        {"splats-small", [=] { return splats(caller, 4000); }},
        {"refined", [=] { return refined(caller); }},
        {"exact-sum", [=] { return exact_summation(world, 1000000); }},
        {"counts", [=] { return counts(world); }},
        {"tiny-gather", [=] { return tiny_gather(caller.as(true, o.async)); }},
        {"tiny-reduce", [=] { return tiny_reduce(caller.as(true, o.async)); }},
        {"tiny-plain", [=] { return tiny_gather(caller.as(false, o.async)); }},
        {"async-256K",
         [=] { return overlapped_ulysses(caller.as(o.prepared, true), Index{256} << 10); }},
        {"async-4M",
         [=] { return overlapped_ulysses(caller.as(o.prepared, true), Index{4} << 20); }},
        {"pencils", [=] { return pencils(caller); }},
        {"halo", [=] { return halo(caller.as(true, o.async)); }},
        {"deposit", [=] { return deposit(caller.as(true, o.async)); }},
        {"halo-small", [=] { return small_halo(caller.as(true, o.async)); }},
        {"halo-permuted", [=] { return permuted_halo(caller.as(true, o.async)); }},
        {"blocks", [=] { return blocks(caller.as(true, o.async)); }},
        {"blocks-small", [=] { return small_blocks(caller.as(true, o.async)); }},
        {"ghosts", [=] { return ghosts(caller.as(true, o.async), 1000000, 50000); }},
        {"ghosts-small", [=] { return ghosts(caller.as(true, o.async), 10000, 500); }},
        {"migrate", [=] { return migration(caller, 2000000); }},
        {"reneighbour", [=] { return reneighbouring(world, 500000); }},
        {"reneighbour-small", [=] { return reneighbouring(world, 16000); }},
        {"rehome-idle", [=] { return idle_rehoming(world, 16000); }},
        {"ghost-update", [=] { return ghost_update(caller.as(true, o.async), 500000); }},
        {"ghost-update-small", [=] { return ghost_update(caller.as(true, o.async), 16000); }}};
    for (const Maker& maker : time_step_workloads(world)) makers.push_back(maker);
  }
  const auto unwanted = [&](const Maker& maker) {
    const auto names_it = [&](const std::string& part) {
      return maker.first.find(part) != std::string::npos;
    };
    return !o.only.empty() && std::none_of(o.only.begin(), o.only.end(), names_it);
  };
  makers.erase(std::remove_if(makers.begin(), makers.end(), unwanted), makers.end());
  if (makers.empty()) throw std::invalid_argument("no workload matches these options");
  return makers;
}

nlohmann::json report(const Result& r, bool verbose) {
  std::printf("%-18s %11lld %11.3f %11.3f  %-14s %7.2fx %9.2fx\n", r.name.c_str(),
              static_cast<long long>(r.bytes), 1e6 * r.riffle, 1e6 * r.best.seconds,
              r.best.name.c_str(), r.best.seconds / r.riffle, r.riffle / r.copy);
  nlohmann::json seconds;
  for (const Timing& timing : r.all) {
    seconds[timing.name] = timing.seconds;
    if (verbose) std::printf("  %-28s %11.3f\n", timing.name.c_str(), 1e6 * timing.seconds);
  }
  std::fflush(stdout);
  return {{"name", r.name},
          {"bytes", r.bytes},
          {"best_baseline", r.best.name},
          {"speedup", r.best.seconds / r.riffle},
          {"copies", r.riffle / r.copy},
          {"seconds", seconds}};
}

int run(const Group& world, int argc, char** argv) {
  const bool prints = world.rank() == 0;
  Options options;
  CLI::App app(
      "Times Riffle beside one memory copy and hand-written MPI. Run it under the launcher.");
  declare(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return prints ? app.exit(error) : error.get_exit_code();
  }
  if (options.planning) {
    if (prints) time_planning();
    return 0;
  }
  if (options.growth > 0) return time_growth(world, options.growth), 0;
  if (options.routes > 0) return time_routes(world, options.routes), 0;
  const std::vector<Maker> makers = choose(world, options);
  std::ofstream file;
  if (prints && !options.json.empty()) file.open(options.json);
  if (!file) throw std::runtime_error(options.json + " cannot be written");
  const std::string path = world.backend(options.device ? Memory::device : Memory::host);
  if (prints) {
    std::printf("%d ranks, %s\n%-18s %11s %11s %11s  %-14s %8s %10s\n", world.size(), path.c_str(),
                "workload", "bytes", "riffle (us)", "best (us)", "best baseline", "faster",
                "of a copy");
  }
  nlohmann::json results = nlohmann::json::array();
  for (const auto& [name, make] : makers) {
    const Result result = measure(name, make(), options.rounds);
    if (prints) results.push_back(report(result, options.verbose));
  }
  if (file.is_open()) {
    file << nlohmann::json{{"ranks", world.size()},
                           {"path", path},
                           {"async", options.async},
                           {"prepared", options.prepared},
                           {"results", results}}
                .dump(1)
         << '\n';
  }
  return 0;
}

}  // namespace
}  // namespace riffle::bench

int main(int argc, char** argv) {
  // This one option is needed before MPI starts, and so before the others can be read.
  const bool single = std::count(argv, argv + argc, std::string_view("--thread-single")) > 0;
  if (single) MPI_Init(&argc, &argv);
  const int code = riffle::launch(argc, argv, [&](const riffle::Group& world) {
    return riffle::bench::run(world, argc, argv);
  });
  if (single) MPI_Finalize();
  return code;
}
