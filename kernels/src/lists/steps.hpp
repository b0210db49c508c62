#pragma once

#include <tuple>

#include "kernels/src/lists/bucket_steps.hpp"
#include "kernels/src/lists/key_steps.hpp"
#include "kernels/src/lists/particle_steps.hpp"
#include "kernels/src/lists/route_steps.hpp"
#include "kernels/src/lists/sum_steps.hpp"

namespace riffle::detail::steps {

/// The steps for which the GPU back end has a kernel.
using All =
    std::tuple<ReadIntegers, Fill, Gather, FindOutOfRange, FindDisorder, SumBlocks, ScanBlocks,
               FindSlots, HashIds, WriteAddresses, LookUpIds, FindRepeatedId, SplitAddresses,
               ReadWeights, FindCuts, CountOutputs<ValuesOfRows>, WriteOutputs<ValuesOfRows>,
               CountOutputs<FreePlaces>, WriteOutputs<FreePlaces>, ClearLeaving, ListWithStaying,
               PlaceArrivals, FindRowStarts, WrapPositions, Untilt, AddShifts, FindOutside,
               MarkParticles<Departures>, MarkParticles<Ghosts>, PlaceCopies<Departures>,
               PlaceCopies<Ghosts>, ConvertKeys, FindBuckets, MarkCrossings, ListCrossings,
               SplitCodes, PlaceEntries, ListRepeats, AddExactly>;

template <class Step, std::size_t Number = 0>
constexpr std::size_t number_of() {
  if constexpr (std::is_same_v<Step, std::tuple_element_t<Number, All>>) {
    return Number;
  } else {
    return number_of<Step, Number + 1>();
  }
}

}  // namespace riffle::detail::steps
