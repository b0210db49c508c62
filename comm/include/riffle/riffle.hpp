#pragma once

// The whole public interface.
#include <riffle/box_route.hpp>
#include <riffle/collectives.hpp>
#include <riffle/domain.hpp>
#include <riffle/error.hpp>
#include <riffle/grid.hpp>
#include <riffle/grid_operations.hpp>
#include <riffle/group.hpp>
#include <riffle/int32.hpp>
#include <riffle/launch.hpp>
#include <riffle/point_to_point.hpp>
#include <riffle/prepared.hpp>
#include <riffle/reductions.hpp>
#include <riffle/route.hpp>
#include <riffle/shard.hpp>
#include <riffle/sharding.hpp>
#include <riffle/task.hpp>
#include <riffle/version.hpp>

#ifndef RIFFLE_WITHOUT_KOKKOS
#include <riffle/detail/execution_space.hpp>
#include <riffle/detail/view.hpp>
#include <riffle/extract_local.hpp>
#include <riffle/one_call.hpp>
#endif
