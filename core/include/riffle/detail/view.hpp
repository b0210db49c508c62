#pragma once

#include <Kokkos_Core.hpp>
#include <complex>
#include <memory>
#include <string>
#include <type_traits>

#include <riffle/detail/recycling.hpp>
#include <riffle/error.hpp>
#include <riffle/tensor.hpp>

namespace riffle::detail {

template <class T>
struct StoredAs<Kokkos::complex<T>> {
  using type = std::complex<T>;
};

template <class T, std::size_t N>
struct StoredAs<Kokkos::Array<T, N>> : StoredAs<std::array<T, N>> {};

#if defined(KOKKOS_HALF_T_IS_FLOAT) && !KOKKOS_HALF_T_IS_FLOAT
template <>
struct StoredAs<Kokkos::Experimental::half_t> {
  using type = Half;
};
#endif

#if defined(KOKKOS_BHALF_T_IS_FLOAT) && !KOKKOS_BHALF_T_IS_FLOAT
template <>
struct StoredAs<Kokkos::Experimental::bhalf_t> {
  using type = BFloat16;
};
#endif

/// Holds a copy of a Kokkos handle. Kokkos aborts if one is destroyed after `finalize`, so a copy
/// that lives that long is left alone.
template <class Handle>
class Retained {
 public:
  explicit Retained(const Handle& handle) : handle_(handle) {}
  Retained(const Retained&) = delete;
  Retained& operator=(const Retained&) = delete;
  ~Retained() {
    if (Kokkos::is_initialized()) handle_.~Handle();
  }

  const Handle& get() const { return handle_; }

 private:
  union {
    Handle handle_;
  };
};

template <class Space>
inline constexpr bool runs_on_host =
    Kokkos::SpaceAccessibility<typename Space::execution_space, Kokkos::HostSpace>::accessible;

/// What a View has in common with its copies and subviews. Kokkos has no public name for that.
template <class View>
auto allocation_of(const View& view, int /*preferred*/)
    -> decltype(static_cast<const void*>(view.impl_track().template get_record<void>())) {
  return view.impl_track().template get_record<void>();
}

template <class View>
const void* allocation_of(const View& /*view*/, long /*otherwise*/) {
  return nullptr;
}

template <class View>
class ViewOwner final : public Owner {
 public:
  explicit ViewOwner(const View& view) : view_(view) {}
  std::string label() const override { return view_.get().label(); }
  const void* allocation() const override {
    return holders() > 0 ? allocation_of(view_.get(), 0) : nullptr;
  }
  int holders() const override { return view_.get().use_count(); }
  std::shared_ptr<const Owner> copy() const override {
    return make_recycled<ViewOwner>(view_.get());
  }

 private:
  Retained<View> view_;
};

/// Kokkos reports strides of 0 for a layout that has none, such as a tiled one.
inline void require_strides(const TensorFields& fields, const std::string& label) {
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(fields.rank); ++axis) {
    if (fields.extents[axis] <= 1 || fields.strides[axis] != 0) continue;
    throw InvalidArgument("riffle: the layout of the View \"" + label +
                          "\" has no strides; copy it to LayoutLeft or LayoutRight first");
  }
}

template <class View>
struct ViewAdaptor<View, std::enable_if_t<Kokkos::is_view<View>::value>> {
  static constexpr bool readable = true;
  static constexpr bool writable = !std::is_const_v<typename View::value_type>;
  static constexpr int rank = static_cast<int>(static_cast<std::size_t>(View::rank));

  static TensorFields describe(const View& view) {
    using ViewLayout = typename View::array_layout;
    using Element = typename View::value_type;
    using Pointee = std::remove_pointer_t<decltype(view.data())>;
    TensorFields fields;
    fields.data = view.data();
    fields.type = element_type_of<Element>();
    fields.components = numbers_of<Element>;
    fields.memory = runs_on_host<typename View::memory_space> ? Memory::host : Memory::device;
    fields.layout = std::is_same_v<ViewLayout, Kokkos::LayoutRight>  ? Layout::right
                    : std::is_same_v<ViewLayout, Kokkos::LayoutLeft> ? Layout::left
                                                                     : Layout::strided;
    fields.rank = rank;
    if constexpr (rank > 0) {
      for (int axis = 0; axis < rank; ++axis) {
        fields.extents[axis] = static_cast<Index>(view.extent(axis));
        fields.strides[axis] = static_cast<Index>(view.stride(axis));
      }
    }
    if constexpr (!std::is_same_v<ViewLayout, Kokkos::LayoutRight> &&
                  !std::is_same_v<ViewLayout, Kokkos::LayoutLeft> &&
                  !std::is_same_v<ViewLayout, Kokkos::LayoutStride>) {
      require_strides(fields, view.label());
    }
    if constexpr (sizeof(Pointee) != sizeof(Element) && rank > 0 &&
                  !std::is_same_v<ViewLayout, Kokkos::LayoutRight>) {
      throw InvalidArgument(
          "riffle: the View \"" + view.label() +
          "\" needs LayoutRight, since in any other layout a Kokkos older than 4.4 "
          "does not keep the components of a Kokkos::Array together");
    }
    fields.owner = make_recycled<ViewOwner<View>>(view);
    return fields;
  }
};

// Kokkos's containers are known by their members, so that their headers need not be included. Each
// has a trait of its own, since Clang takes all specialisations on `std::void_t` for the same one.

template <class T, class = void>
inline constexpr bool is_offset_view = false;
template <class T>
inline constexpr bool is_offset_view<
    T, std::void_t<typename T::traits::memory_space, decltype(std::declval<const T&>().begins())>> =
    true;

template <class T, class = void>
inline constexpr bool is_dyn_rank_view = false;
template <class T>
inline constexpr bool
    is_dyn_rank_view<T, std::void_t<decltype(std::declval<const T&>().ConstDownCast())>> = true;

template <class T, class = void>
inline constexpr bool is_dual_view = false;
template <class T>
inline constexpr bool is_dual_view<T, std::void_t<typename T::t_dev, typename T::t_host>> = true;

/// An `OffsetView` is the View beneath it, whose indices count from 0.
template <class Offset>
struct ViewAdaptor<Offset, std::enable_if_t<is_offset_view<Offset>>> {
  using Plain = ViewAdaptor<std::decay_t<decltype(std::declval<const Offset&>().view())>>;
  static constexpr bool readable = true;
  static constexpr bool writable = Plain::writable;

  static TensorFields describe(const Offset& view) { return Plain::describe(view.view()); }
};

/// A `DynRankView` is a View of seven axes, of which only the first few count.
template <class Dynamic>
struct ViewAdaptor<Dynamic, std::enable_if_t<is_dyn_rank_view<Dynamic>>> {
  using Plain = ViewAdaptor<std::decay_t<decltype(std::declval<const Dynamic&>().ConstDownCast())>>;
  static constexpr bool readable = true;
  static constexpr bool writable = Plain::writable;

  static TensorFields describe(const Dynamic& view) {
    TensorFields fields = Plain::describe(view.ConstDownCast());
    fields.rank = static_cast<int>(view.rank());
    return fields;
  }
};

template <class Dual>
struct ViewAdaptor<Dual, std::enable_if_t<is_dual_view<Dual>>> {
  static constexpr bool readable = true;
  static constexpr bool writable = true;

  static TensorFields describe(const Dual& /*view*/) {
    static_assert(!std::is_same_v<Dual, Dual>,
                  "riffle: a DualView has two copies of its data, so pick a side: pass "
                  "view_device() or view_host(), and call sync and modify for that side");
    return {};
  }
};

}  // namespace riffle::detail
