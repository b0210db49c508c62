#pragma once

#include <Kokkos_Core.hpp>
#include <string>
#include <type_traits>
#include <utility>

#include <riffle/detail/view.hpp>

// The types and allocation of the Views that one-call forms return.
namespace riffle::detail {

template <class T, int Rank>
struct AllDynamic {
  using type = typename AllDynamic<T*, Rank - 1>::type;
};
template <class T>
struct AllDynamic<T, 0> {
  using type = T;
};

template <class View>
using DenseLayout =
    std::conditional_t<std::is_same_v<typename View::array_layout, Kokkos::LayoutLeft>,
                       Kokkos::LayoutLeft, Kokkos::LayoutRight>;

/// A View like `View` in which any extent may differ.
template <class View, class Space = typename View::memory_space>
using ResizedResult = Kokkos::View<
    typename AllDynamic<typename View::non_const_value_type, ViewAdaptor<View>::rank>::type,
    DenseLayout<View>, Space>;

/// A View like `View` in which extent 0 may differ.
template <class View>
using RowsResult = std::conditional_t<(static_cast<std::size_t>(View::rank_dynamic) > 0),
                                      Kokkos::View<typename View::non_const_data_type,
                                                   DenseLayout<View>, typename View::memory_space>,
                                      ResizedResult<View>>;

/// An axis that the View lacks gives 0; the operation that follows reports it.
template <class View>
Index extent_or_zero(const View& view, int dim) {
  const int axis = dim < 0 ? dim + ViewAdaptor<View>::rank : dim;
  return axis >= 0 && axis < ViewAdaptor<View>::rank ? static_cast<Index>(view.extent(axis)) : 0;
}

template <class View>
std::string result_label(const View& view) {
  const std::string label = view.label();
  return label.empty() ? "riffle::result" : label;
}

template <class Result, class View, std::size_t... Axes>
Result allocate_with(const View& like, int axis, Index extent,
                     std::index_sequence<Axes...> /*axes*/) {
  return Result(Kokkos::view_alloc(Kokkos::WithoutInitializing, result_label(like)),
                (static_cast<int>(Axes) == axis ? static_cast<std::size_t>(extent)
                                                : static_cast<std::size_t>(like.extent(Axes)))...);
}

/// Returns `allocate()`, and turns what Kokkos or the heap throws into one of Riffle's errors.
template <class Allocate>
auto allocated(const std::string& label, const Allocate& allocate) try {
  return allocate();
} catch (const std::exception& error) {
  throw TransportError("riffle: out of memory for the result \"" + label + "\": " + error.what());
}

/// An uninitialised View with the extents of `like`, but for `extent` along `dim`.
template <class Result, class View>
Result allocate_like(const View& like, int dim, Index extent) {
  static_assert(ViewAdaptor<View>::rank > 0, "riffle: this call needs a View with an axis");
  return allocated(result_label(like), [&] {
    return allocate_with<Result>(
        like, dim < 0 ? dim + ViewAdaptor<View>::rank : dim, extent,
        std::make_index_sequence<static_cast<std::size_t>(Result::rank_dynamic)>());
  });
}

}  // namespace riffle::detail
