#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include <riffle/collectives.hpp>
#include <riffle/detail/allocate.hpp>
#include <riffle/int32.hpp>
#include <riffle/route.hpp>

// Forms that block, allocate their result, and have the names known from NeMo and gsplat. A result
// keeps its input's type, memory space and layout, except that a static extent which changes
// becomes dynamic, and a strided layout becomes `LayoutRight`.
namespace riffle {
namespace detail {

template <class View, class Make>
auto map_views(const std::vector<View>& views, const Make& make) {
  std::vector<decltype(make(views[0]))> result;
  result.reserve(views.size());
  for (const View& view : views) result.push_back(make(view));
  return result;
}

template <class... Views, class Make>
auto map_views(const std::tuple<Views...>& views, const Make& make) {
  return std::apply([&](const auto&... view) { return std::tuple{make(view)...}; }, views);
}

template <class List, class View>
List as_list(const std::vector<View>& views) {
  return List(views);
}

template <class List, class... Views>
List as_list(const std::tuple<Views...>& views) {
  return std::apply([](const auto&... view) { return List{view...}; }, views);
}

template <class List>
auto exchange_list(const Group& group, const Route& route, const List& list) {
  auto result = map_views(list, [&](const auto& view) {
    return allocate_like<RowsResult<std::decay_t<decltype(view)>>>(view, 0, route.rows_out());
  });
  exchange(group.blocking(), route, as_list<In>(list), as_list<Out>(result));
  return result;
}

template <class View>
auto int32_view(const Group& group, const View& like, const std::vector<std::int32_t>& values) {
  using Result = Kokkos::View<std::int32_t*, typename View::memory_space>;
  const Result result(Kokkos::view_alloc(Kokkos::WithoutInitializing, result_label(like)),
                      values.size());
  write_int32(group, values, result);
  return result;
}

}  // namespace detail

/// `all_gather` along `dim`, into a new View.
template <class View, detail::IfView<View> = 0>
auto cat_outputs_cp(const Group& group, const View& view, int dim) {
  auto result = detail::allocate_like<detail::ResizedResult<View>>(
      view, dim, detail::extent_or_zero(view, dim) * group.size());
  all_gather(detail::at_once(group, "cat_outputs_cp"), view, result, dim);
  return result;
}

/// For a View with one integer. The result is a View in the same memory space.
template <class View, detail::IfView<View> = 0>
auto all_gather_int32(const Group& group, const View& value) {
  return detail::int32_view(group, value, detail::all_gather_element(group, value));
}

/// For a View with an integer per rank, likewise.
template <class View, detail::IfView<View> = 0>
auto all_to_all_int32(const Group& group, const View& values) {
  return detail::int32_view(group, values, all_to_all_int32(group, IndexList(values)));
}

/// `all_gather` on axis 0 of a `std::tuple` or `std::vector` of Views. The result is one too.
template <class List>
auto all_gather_tensor_list(const Group& group, const List& list) {
  auto result = detail::map_views(list, [&](const auto& view) {
    return detail::allocate_like<detail::RowsResult<std::decay_t<decltype(view)>>>(
        view, 0, detail::extent_or_zero(view, 0) * group.size());
  });
  all_gather(detail::at_once(group, "all_gather_tensor_list"), detail::as_list<In>(list),
             detail::as_list<Out>(result));
  return result;
}

/// `exchange` with `Route::by_splits`, likewise.
template <class List>
auto all_to_all_tensor_list(const Group& group, const List& list, const IndexList& splits) {
  return detail::exchange_list(group, Route::by_splits(group, splits), list);
}

template <class List>
auto all_to_all_tensor_list(const Group& group, const List& list, const IndexList& splits,
                            const IndexList& output_splits) {
  return detail::exchange_list(group, Route::by_splits(group, splits, output_splits), list);
}

}  // namespace riffle
