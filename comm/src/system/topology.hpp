#pragma once

#include <memory>
#include <string>
#include <vector>

#include <riffle/types.hpp>

struct hwloc_topology;

namespace riffle::detail {

/// Hardware threads, by the operating system's numbers, ascending.
using Cpus = std::vector<int>;

/// How far a GPU is from a rank's cores.
enum class Distance : std::uint8_t { near, same_socket, far };

/// A machine, as hwloc sees it.
class Topology {
 public:
  static const Topology& of_this_machine();
  static Topology from_xml(const std::string& path);

  int cpu_count() const;
  /// How much of the last-level cache a rank can count on, when the node has that many; 0 if
  /// unknown.
  Index cache_share(int ranks) const;
  /// Where this process may run.
  Cpus binding() const;
  /// `near` if the GPU is local to any of `cpus`, or cannot be found.
  Distance distance(const Cpus& cpus, const std::string& bus_id) const;
  /// Those of `cpus` that are local to the GPU, or all of them if none is.
  Cpus near_part(const Cpus& cpus, const std::string& bus_id) const;
  /// One hardware thread of each core that `cpus` touches.
  Cpus one_per_core(const Cpus& cpus) const;
  /// False if the system refused.
  bool bind_this_thread(const Cpus& cpus) const;

  static std::string hwloc_version();

 private:
  explicit Topology(const char* xml_path);

  std::shared_ptr<hwloc_topology> handle_;
};

/// As in "0-3,8".
std::string to_string(const Cpus& cpus);

}  // namespace riffle::detail
