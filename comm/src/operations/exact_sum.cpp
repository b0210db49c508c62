#include <riffle/reductions.hpp>

#include "comm/src/operations/integers.hpp"
#include "comm/src/operations/routes/state.hpp"
#include "comm/src/runtime/execute.hpp"
#include "kernels/src/exact_sum.hpp"

namespace riffle {

using namespace detail;

std::vector<double> exact_sum(const Group& group, const In& tensors) {
  const Tensors& terms = tensors.list();
  Integers<Index> sums;
  execute(at_once(group, "exact_sum"), Operation::exact_sum, [&](Call& call) {
    const Arguments arguments(&terms, nullptr);
    arguments.require_whole();
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (terms[i].numbers() == Scalar::float32 || terms[i].numbers() == Scalar::float64) continue;
      reject(name_of("input", i, terms[i]), " is ", to_string(terms[i].type()),
             ", and must be float32 or float64");
    }
    require_unclaimed({&terms, nullptr});
    if (arguments.memory() == Memory::host) fence_for_host(call.stream);
    const ListEngine lists = lists_for(call.group, call.stream, arguments.memory());
    if (arguments.memory() == Memory::device) arguments.device(call.group.device.ordinal);
    sums = Integers<Index>(exact_sums(lists, terms));
    call.stream = Stream();
    call.identity.facts.add(Field::tensors, size_of(terms));
    call.use(&sums.list, &sums.list);
    plan_all_reduce(call.builder, Op::sum);
  });
  std::vector<double> results(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i)
    results[i] = rounded_sum(&sums.values()[i * ExactLayout::size]);
  return results;
}

}  // namespace riffle
