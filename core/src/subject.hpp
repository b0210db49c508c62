#pragma once

#include <memory>

namespace riffle::detail {

/// What a handle to a sharding, a grid or a route points to. A call borrows it, and takes a share
/// in it only if it outlives its caller.
class Subject : public std::enable_shared_from_this<Subject> {};

}  // namespace riffle::detail
