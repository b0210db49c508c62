#include "comm/src/transport/device_path.hpp"

#include <riffle/error.hpp>

namespace riffle::detail {

std::string nccl_description() { return {}; }

std::unique_ptr<DeviceNetwork> connect_nccl(const GroupState& /*group*/, Seconds /*timeout*/) {
  throw Unsupported("this build has neither NCCL nor RCCL");
}

}  // namespace riffle::detail
