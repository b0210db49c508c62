#pragma once

#include <type_traits>
#include <vector>

#include <riffle/detail/allocate.hpp>
#include <riffle/shard.hpp>

// Forms of `shard` that allocate their result, and have the names known from VILA.
namespace riffle {
namespace detail {

template <class T>
std::vector<T> extract(const Sharding& sharding, int rank, const std::vector<T>& list,
                       int /*dim*/) {
  std::vector<T> result;
  result.reserve(static_cast<std::size_t>(sharding.local_size(rank)));
  for (const Segment segment : sharding.segments(rank)) {
    const auto first = list.begin() + segment.begin;
    for (auto it = first; it != first + segment.size; ++it) result.push_back(*it);
  }
  return result;
}

template <class View, IfView<View> = 0>
auto extract(const Sharding& sharding, int rank, const View& view, int dim) {
  auto result = allocate_like<ResizedResult<View>>(view, dim, sharding.local_size(rank));
  shard(sharding, rank, view, result, dim);
  return result;
}

template <class T>
Index list_length(const std::vector<T>& list) {
  return static_cast<Index>(list.size());
}

template <class View, IfView<View> = 0>
Index list_length(const View& view) {
  static_assert(ViewAdaptor<View>::rank == 1, "riffle: this call takes a View with one axis");
  return static_cast<Index>(view.extent(0));
}

std::vector<Index> expanded_markers(const IndexList& image_positions, const IndexList& image_ids,
                                    Index image_token_len);

}  // namespace detail

/// A rank's zigzag part, with `Remainder::tail`. `Space` puts the result in another memory space.
template <class Space = void, class View, detail::IfView<View> = 0>
auto extract_local_zigzag(const View& view, int rank, int ranks, int dim = 1) {
  const auto sharding = Sharding::zigzag(detail::extent_or_zero(view, dim), ranks, Remainder::tail);
  auto local = detail::extract(sharding, rank, view, dim);
  if constexpr (std::is_void_v<Space>) {
    return local;
  } else {
    return detail::allocated(local.label(),
                             [&] { return Kokkos::create_mirror_view_and_copy(Space(), local); });
  }
}

/// The same, with the space as an argument.
template <class View, class Space, detail::IfView<View> = 0>
auto extract_local_zigzag(const View& view, int rank, int ranks, int dim, const Space& /*space*/) {
  return extract_local_zigzag<Space>(view, rank, ranks, dim);
}

/// A rank's block of a list of anything.
template <class T>
std::vector<T> extract_local_from_list(const std::vector<T>& list, int rank, int ranks) {
  return detail::extract(Sharding::blocks(detail::list_length(list), ranks), rank, list, 0);
}

/// A rank's zigzag part of a list of anything, with `Remainder::spread`.
template <class T>
std::vector<T> extract_local_from_list_zigzag(const std::vector<T>& list, int rank, int ranks) {
  return detail::extract(Sharding::zigzag(detail::list_length(list), ranks), rank, list, 0);
}

/// A rank's part of a vector or a View with one axis, cut by `Sharding::at_markers`.
template <class Ids>
auto extract_local_input_ids(const Ids& ids, const IndexList& image_positions, int rank,
                             int ranks) {
  return detail::extract(Sharding::at_markers(detail::list_length(ids), image_positions, ranks),
                         rank, ids, 0);
}

/// The same once images have become tokens: marker k is at
/// `image_positions[k] + image_ids[k] * image_token_len`.
template <class Ids>
auto extract_local_position_ids(const Ids& position_ids, const IndexList& image_positions,
                                const IndexList& image_ids, int rank, int ranks,
                                Index image_token_len = 198) {
  return extract_local_input_ids(
      position_ids, detail::expanded_markers(image_positions, image_ids, image_token_len), rank,
      ranks);
}

}  // namespace riffle
