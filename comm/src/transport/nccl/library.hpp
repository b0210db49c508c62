#pragma once

// NCCL's own header, or RCCL's, which has the same names.
#ifdef RIFFLE_GPU_IS_HIP
#if __has_include(<rccl/rccl.h>)
#include <rccl/rccl.h>
#else
#include <rccl.h>
#endif
#else
#include <nccl.h>
#endif

namespace riffle::detail {

/// Throws `TransportError` unless NCCL succeeded or is still at work.
void check_nccl(ncclResult_t result, const char* function);

#define RIFFLE_NCCL(function, ...) ::riffle::detail::check_nccl(function(__VA_ARGS__), #function)

}  // namespace riffle::detail
