#include "core/src/arithmetic.hpp"

#include <riffle/index_list.hpp>

namespace riffle::detail {

// Declared in <riffle/extract_local.hpp>, which needs Kokkos.
std::vector<Index> expanded_markers(const IndexList& image_positions, const IndexList& image_ids,
                                    Index image_token_len) try {
  if (image_positions.size() != image_ids.size()) {
    reject("there are ", image_positions.size(), " image positions, but ", image_ids.size(),
           " image ids");
  }
  if (image_token_len < 0) reject("image_token_len ", image_token_len, " is negative");
  std::vector<Index> markers = image_positions.values();
  const std::vector<Index> ids = image_ids.values();
  for (std::size_t k = 0; k < markers.size(); ++k) {
    markers[k] = checked_sum(markers[k], checked_product(ids[k], image_token_len));
  }
  return markers;
} catch (...) {
  rethrow_from("riffle::extract_local_position_ids");
}

}  // namespace riffle::detail
