#pragma once

#include "comm/src/stages/parts.hpp"
#include "comm/src/stages/rounds.hpp"
#include "comm/src/stages/stage_builder.hpp"

// The stages that do arithmetic. Partial results of 16-bit floats travel as `float`, so that they
// are rounded once.
namespace riffle::detail {

/// Each rank's part of all ranks' terms is combined on its way to that rank, backwards through the
/// rounds. `results` is where this rank's goes.
void reduce_to_parts(StageBuilder& stages, const Nodes& nodes, const Itinerary& itinerary,
                     const Parts& terms, Span<Piece> results, Op op);

/// Whole terms go forwards through the rounds, and all ranks combine them alike at each level.
/// `results` may be empty.
void reduce_whole(StageBuilder& stages, const Nodes& nodes, const Itinerary& itinerary,
                  Span<Piece> terms, Span<Piece> results, Op op);

/// The same, where a rank also keeps the result of the terms before its own at each level.
void scan_whole(StageBuilder& stages, const Nodes& nodes, const Itinerary& itinerary,
                const Scan& scan);

}  // namespace riffle::detail
