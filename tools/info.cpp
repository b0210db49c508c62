// riffle-info: what this build is, where each rank sits, which path its data takes, and whether
// those paths work.
#include <algorithm>
#include <cstdio>
#include <iomanip>
#include <iostream>
#include <numeric>

#include <riffle/collectives.hpp>
#include <riffle/launch.hpp>
#include <riffle/version.hpp>

#include "comm/src/runtime/group/group_state.hpp"
#include "comm/src/system/placement.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/settings.hpp"

namespace {

using namespace riffle;
using namespace riffle::detail;

SetupComm everybody() { return {MPI_COMM_WORLD, timeout_setting()}; }

using Record = std::vector<std::pair<std::string, std::string>>;

Record versions() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> mpi{};
  int length = 0;
  RIFFLE_MPI(MPI_Get_library_version, mpi.data(), &length);
  const std::string library = mpi.data();
  return {
      {"riffle", text(RIFFLE_VERSION_MAJOR, '.', RIFFLE_VERSION_MINOR, '.', RIFFLE_VERSION_PATCH)},
      {"kokkos", kokkos_description()},
      {"mpi", library.substr(0, library.find_first_of(",\n"))},
      {"hwloc", Topology::hwloc_version()},
      {"gpu", gpu::vendor()},
      {"nccl", nccl_description().empty() ? "none" : nccl_description()},
      {"simd", host::line_kernels().name}};
}

std::vector<Record> gather_ranks(const Group& world) {
  const GroupState& state = *Access::state(world);
  const Record mine{{"rank", text(world.rank())},
                    {"node", host_name()},
                    {"cores", to_string(Topology::of_this_machine().binding())},
                    {"gpu", world.device() < 0 ? "none" : gpu::bus_id(world.device())},
                    {"host_path", world.backend(Memory::host)},
                    {"host_reason", state.host_reason},
                    {"device_path", world.backend(Memory::device)},
                    {"device_reason", state.device.reason}};
  std::vector<Record> ranks(world.size());
  for (const auto& [key, value] : mine) {
    const std::vector<std::string> values = everybody().all_gather(value);
    for (int rank = 0; rank < world.size(); ++rank) ranks[rank].emplace_back(key, values[rank]);
  }
  return ranks;
}

std::vector<std::string> gather_warnings(const Group& world) {
  const Topology& machine = Topology::of_this_machine();
  const Cpus cpus = machine.binding();
  const Communicator node = everybody().split_by_node();
  std::vector<int> users(everybody().of(node.get()).smallest(-cpus.back()) * -1 + 1);
  for (const int cpu : cpus) users[cpu] = 1;
  RIFFLE_MPI(MPI_Allreduce, MPI_IN_PLACE, users.data(), static_cast<int>(users.size()), MPI_INT,
             MPI_SUM, node.get());
  int sharers = 0;
  for (const int cpu : cpus) sharers = std::max(sharers, users[cpu]);
  const std::size_t cores = machine.one_per_core(cpus).size();
  const std::string crowded = static_cast<std::size_t>(sharers) <= cores
                                  ? ""
                                  : text("rank ", world.rank(), " shares a core: ", sharers,
                                         " ranks run on its ", cores, " (", to_string(cpus), ")");
  const bool far =
      world.device() >= 0 && machine.distance(cpus, gpu::bus_id(world.device())) != Distance::near;
  std::vector<std::string> warnings;
  for (const std::string& mine :
       {crowded, far ? text("rank ", world.rank(), " is bound far from its GPU") : ""}) {
    for (std::string& warning : everybody().all_gather(mine)) {
      if (!warning.empty()) warnings.push_back(std::move(warning));
    }
  }
  return warnings;
}

/// Unshards a zigzag of the positions themselves.
bool moves_data(const Group& group, Memory memory) {
  constexpr Index length = 100003;
  const Sharding zigzag = Sharding::zigzag(length, group.size());
  std::vector<Index> values = zigzag.indices(group.rank());
  const auto held = static_cast<Index>(values.size());
  values.resize(held + length, -1);
  const Index bytes = (held + length) * static_cast<Index>(sizeof(Index));
  const bool on_device = memory == Memory::device;
  const Buffer buffer(Space::device, on_device ? bytes : 0);
  Index* const data = on_device ? reinterpret_cast<Index*>(buffer.data()) : values.data();
  if (on_device) gpu::copy(data, values.data(), bytes, device_stream({}));
  unshard(group, zigzag, Tensor::wrap(data, {held}, {1}, memory),
          Tensor::wrap(data + held, {length}, {1}, memory))
      .wait();
  if (on_device) {
    gpu::copy(values.data(), data, bytes, device_stream({}));
    gpu::synchronize(device_stream({}));
  }
  std::vector<Index> expected(length);
  std::iota(expected.begin(), expected.end(), 0);
  return everybody().all(std::equal(expected.begin(), expected.end(), values.begin() + held));
}

std::vector<Record> self_test(const Group& world) {
  std::vector<Record> results;
  const auto run = [&](const Group& group, Memory memory, const std::string& path) {
    results.push_back({{"memory", name_of(memory)},
                       {"path", path},
                       {"passed", moves_data(group, memory) ? "true" : "false"}});
  };
  if (world.backend(Memory::host) != "messages") {
    run(world, Memory::host, world.backend(Memory::host));
    run(world.async(), Memory::host, world.backend(Memory::host) + ", async");
  }
  GroupOptions by_messages;
  by_messages.transport = Transport::messages;
  by_messages.host_only = true;
  run(Group(MPI_COMM_WORLD, by_messages), Memory::host, "messages");
  if (world.backend(Memory::device) != "none")
    run(world, Memory::device, world.backend(Memory::device));
  return results;
}

std::string json(const std::string& value) {
  std::string plain = value;
  std::replace_if(plain.begin(), plain.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return text(std::quoted(plain));
}

std::string json(const Record& record) {
  std::string object;
  for (const auto& [key, value] : record) {
    const bool bare = key == "rank" || key == "passed";
    object += text(object.empty() ? "{" : ", ", json(key), ": ", bare ? value : json(value));
  }
  return object + "}";
}

template <class T>
std::string json(const std::vector<T>& list, const char* key) {
  std::string array = text(",\n  \"", key, "\": [");
  for (const T& item : list) array += text(&item == list.data() ? "" : ",", "\n    ", json(item));
  return array + "]";
}

void print_table(const std::vector<Record>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const Record& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max({widths[i], row[i].first.size(), row[i].second.size()});
    }
  }
  const auto line = [&](const Record& row, bool heading) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      std::cout << std::left << std::setw(i + 1 < row.size() ? static_cast<int>(widths[i]) + 2 : 0)
                << (heading ? row[i].first : row[i].second);
    }
    std::cout << '\n';
  };
  line(rows[0], true);
  for (const Record& row : rows) line(row, false);
}

int report(const Group& world, bool as_json) {
  const std::vector<Record> ranks = gather_ranks(world);
  const std::vector<std::string> warnings = gather_warnings(world);
  const bool prints = world.rank() == 0;
  if (prints && !as_json) {
    for (const auto& [key, value] : versions())
      std::cout << std::left << std::setw(8) << key << value << '\n';
    std::cout << '\n';
    print_table(ranks);
    for (const std::string& warning : warnings) std::cout << "warning: " << warning << '\n';
    std::cout << '\n' << std::flush;
  }
  const std::vector<Record> tests = self_test(world);
  bool passed = true;
  for (const Record& test : tests) {
    passed = passed && test[2].second == "true";
    if (!prints || as_json) continue;
    std::cout << "self-test of " << test[0].second << ", " << test[1].second << ": "
              << (test[2].second == "true" ? "passed" : "FAILED") << '\n';
  }
  if (prints && as_json) {
    std::cout << "{\n  \"versions\": " << json(versions()) << json(ranks, "ranks")
              << json(warnings, "warnings") << json(tests, "self_tests") << "\n}\n";
  }
  return passed ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [&](const Group& world) {
    const std::string flag = argc > 1 ? argv[1] : "";
    if (argc <= 2 && (flag.empty() || flag == "--json")) return report(world, flag == "--json");
    if (world.rank() == 0) std::puts("usage: [mpirun ... | srun ...] riffle-info [--json]");
    return flag == "--help" || flag == "-h" ? 0 : 2;
  });
}
