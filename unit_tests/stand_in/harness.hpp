#pragma once

#include <nccl.h>

#include "unit_tests/support/harness.hpp"

namespace riffle::test {

inline cudaStream_t stream() { return static_cast<cudaStream_t>(test_stream().fields().native); }

}  // namespace riffle::test
