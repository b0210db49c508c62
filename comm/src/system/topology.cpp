#include "comm/src/system/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/src/gpu/runtime.hpp"
#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;

Bitmap bitmap_of(const Cpus& cpus) {
  Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (!bitmap) throw std::bad_alloc();
  for (const int cpu : cpus) hwloc_bitmap_set(bitmap.get(), cpu);
  return bitmap;
}

Cpus within(const Cpus& cpus, hwloc_const_bitmap_t set) {
  Cpus result;
  std::copy_if(cpus.begin(), cpus.end(), std::back_inserter(result),
               [&](int cpu) { return hwloc_bitmap_isset(set, cpu) != 0; });
  return result;
}

/// The smallest part of the machine that holds the GPU.
hwloc_obj_t home_of(hwloc_topology_t topology, const std::string& bus_id) {
  hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, bus_id.c_str());
  return device == nullptr ? hwloc_get_root_obj(topology)
                           : hwloc_get_non_io_ancestor_obj(topology, device);
}

}  // namespace

Topology::Topology(const char* xml_path) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw TransportError("hwloc could not start");
  handle_.reset(topology, hwloc_topology_destroy);
  // Looking at the PCI bus is slow, and of use only for placing GPUs.
  const bool wants_pci = xml_path != nullptr || std::string(gpu::vendor()) != "none";
  if ((wants_pci && hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE,
                                                   HWLOC_TYPE_FILTER_KEEP_IMPORTANT) != 0) ||
      (xml_path != nullptr && hwloc_topology_set_xml(topology, xml_path) != 0) ||
      hwloc_topology_load(topology) != 0) {
    throw TransportError(
        text("hwloc could not read ", xml_path != nullptr ? xml_path : "this machine"));
  }
}

const Topology& Topology::of_this_machine() {
  static const Topology machine(nullptr);
  return machine;
}

Topology Topology::from_xml(const std::string& path) { return Topology(path.c_str()); }

int Topology::cpu_count() const { return hwloc_get_nbobjs_by_type(handle_.get(), HWLOC_OBJ_PU); }

Index Topology::cache_share(int ranks) const {
  for (const auto type : {HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE}) {
    const int caches = hwloc_get_nbobjs_by_type(handle_.get(), type);
    if (caches <= 0) continue;
    const auto size =
        static_cast<Index>(hwloc_get_obj_by_type(handle_.get(), type, 0)->attr->cache.size);
    return size / ((ranks + caches - 1) / caches);
  }
  return 0;
}

Cpus Topology::binding() const {
  const Bitmap bitmap = bitmap_of({});
  if (hwloc_get_cpubind(handle_.get(), bitmap.get(), HWLOC_CPUBIND_PROCESS) != 0) {
    hwloc_bitmap_copy(bitmap.get(), hwloc_topology_get_topology_cpuset(handle_.get()));
  }
  Cpus cpus;
  for (int cpu = -1; (cpu = hwloc_bitmap_next(bitmap.get(), cpu)) >= 0;) cpus.push_back(cpu);
  return cpus;
}

Distance Topology::distance(const Cpus& cpus, const std::string& bus_id) const {
  hwloc_obj_t home = home_of(handle_.get(), bus_id);
  if (!within(cpus, home->cpuset).empty()) return Distance::near;
  hwloc_obj_t socket = hwloc_get_ancestor_obj_by_type(handle_.get(), HWLOC_OBJ_PACKAGE, home);
  return socket != nullptr && !within(cpus, socket->cpuset).empty() ? Distance::same_socket
                                                                    : Distance::far;
}

Cpus Topology::near_part(const Cpus& cpus, const std::string& bus_id) const {
  Cpus near = within(cpus, home_of(handle_.get(), bus_id)->cpuset);
  return near.empty() ? cpus : near;
}

Cpus Topology::one_per_core(const Cpus& cpus) const {
  Cpus result;
  for (const int cpu : cpus) {
    hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(handle_.get(), cpu);
    hwloc_obj_t core = thread == nullptr
                           ? nullptr
                           : hwloc_get_ancestor_obj_by_type(handle_.get(), HWLOC_OBJ_CORE, thread);
    if (core == nullptr || within(result, core->cpuset).empty()) result.push_back(cpu);
  }
  return result;
}

bool Topology::bind_this_thread(const Cpus& cpus) const {
  return hwloc_set_cpubind(handle_.get(), bitmap_of(cpus).get(), HWLOC_CPUBIND_THREAD) == 0;
}

std::string Topology::hwloc_version() { return HWLOC_VERSION; }

std::string to_string(const Cpus& cpus) {
  std::array<char, 4096> list{};
  hwloc_bitmap_list_snprintf(list.data(), list.size(), bitmap_of(cpus).get());
  return list.data();
}

}  // namespace riffle::detail
