#include "comm/src/transport/nccl/network.hpp"

#include <riffle/error.hpp>

namespace riffle::detail {

std::string nccl_description() { return {}; }
std::string nccl_gpu_name(const std::string& bus_id) { return bus_id; }

std::unique_ptr<DeviceNetwork> connect_nccl(const SetupComm& /*ranks*/,
                                            const Describe& /*describe*/) {
  throw Unsupported("this build has neither NCCL nor RCCL");
}

}  // namespace riffle::detail
