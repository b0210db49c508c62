#pragma once

#include <tuple>

#include "kernels/src/lists/key_steps.hpp"
#include "kernels/src/lists/particle_steps.hpp"
#include "kernels/src/lists/route_steps.hpp"

namespace riffle::detail::steps {

/// The steps for which the GPU back end has a kernel.
using All =
    std::tuple<ReadIntegers, Gather, FindOutOfRange, FindDisorder, SumBlocks<Index>,
               ScanBlocks<Index>, SumBlocks<double>, ScanBlocks<double>, FindSlots, HashIds,
               WriteAddresses, LookUpIds, SplitAddresses, ReadWeights, FindCuts,
               CountOutputs<ValuesOfRows>, WriteOutputs<ValuesOfRows>, CountOutputs<FreePlaces>,
               WriteOutputs<FreePlaces>, WrapPositions, AddShifts, FindOwners, CountOutputs<Ghosts>,
               WriteOutputs<Ghosts>, PlaceArrivals, ConvertKeys>;

template <class Step, std::size_t Number = 0>
constexpr std::size_t number_of() {
  if constexpr (std::is_same_v<Step, std::tuple_element_t<Number, All>>) {
    return Number;
  } else {
    return number_of<Step, Number + 1>();
  }
}

}  // namespace riffle::detail::steps
