// Kokkos Views in the default memory space: conversion, the one-call forms, and Kokkos Tools.
#include <Kokkos_DynRankView.hpp>
#include <Kokkos_OffsetView.hpp>

#include <riffle/riffle.hpp>

#if KOKKOS_VERSION < 40000
#include <impl/Kokkos_ViewLayoutTiled.hpp>
#endif

#include "core/src/gpu/runtime.hpp"
#include "core/src/pool.hpp"
#include "unit_tests/support/allocations.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

using Ints = std::vector<int>;
using Matrix = Kokkos::View<int**>;
using Vector = Kokkos::View<int*>;

static_assert(std::is_convertible_v<Kokkos::View<const int*>, In>);
static_assert(!std::is_convertible_v<Kokkos::View<const int*>, Out>);
static_assert(!std::is_convertible_v<ConstTensor, Out>);
static_assert(!std::is_convertible_v<decltype(partial(Kokkos::View<const int*>(), 0)), Out>);
static_assert(element_type_of<Kokkos::complex<double>>().scalar == Scalar::complex128);

Group group() { return world().on(Kokkos::DefaultExecutionSpace()); }

/// Counts up from `first`, in row-major order.
template <class View, class... Extents>
View counting(int first, Extents... extents) {
  const View view("counting", extents...);
  const auto host = Kokkos::create_mirror_view(view);
  for (std::size_t i = 0; i < host.extent(0); ++i) {
    for (std::size_t j = 0; j < host.extent(1); ++j) host.access(i, j) = first++;
  }
  Kokkos::deep_copy(view, host);
  return view;
}

template <class View>
Ints values(const View& view) {
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  Ints result;
  for (std::size_t i = 0; i < host.extent(0); ++i) {
    for (std::size_t j = 0; j < host.extent(1); ++j)
      result.push_back(static_cast<int>(host.access(i, j)));
  }
  return result;
}

Ints range(int size, int first = 0) {
  const Shape wide = iota(size, first);
  return {wide.begin(), wide.end()};
}

TEST(Views, OfAnyRankAndLayoutConvert) {
  const auto left = counting<Kokkos::View<int**, Kokkos::LayoutLeft>>(0, 3, 4);
  const auto row = Kokkos::subview(left, 1, Kokkos::ALL());
  EXPECT_EQ(values(extract_local_zigzag(row, 0, 2, 0)), (Ints{4, 7}));
  EXPECT_EQ(values(extract_local_zigzag<Kokkos::HostSpace>(left, 1, 2)), (Ints{1, 2, 5, 6, 9, 10}));
  EXPECT_EQ(Tensor(left).layout(), Layout::left);
  EXPECT_EQ(Tensor(Kokkos::View<char********>("eight", 1, 1, 1, 1, 1, 1, 2, 3)).size(), 6);

  const Kokkos::View<Kokkos::complex<float>> scalar("scalar");
  Kokkos::complex<float> value(1, 2);
  Kokkos::deep_copy(scalar, value);
  all_reduce(group(), scalar, scalar);
  Kokkos::deep_copy(value, scalar);
  EXPECT_EQ(value.imag(), static_cast<float>(2 * group().size()));
}

TEST(Views, WithOffsetsOrADynamicRankConvert) {
  const int cells = 2 * group().size();
  const Grid grid =
      Grid::blocks({cells, 2}, {group().size(), 1}).periodic({1, 0}).with_halo({1, 0});
  const int mine = 4 * group().rank();
  const auto wrapped = [&](int value) { return (value + 2 * cells) % (2 * cells); };
  const Ints filled{wrapped(mine - 2), wrapped(mine - 1), mine, mine + 1, mine + 2, mine + 3,
                    wrapped(mine + 4), wrapped(mine + 5)};

  const auto beneath = counting<Matrix>(mine - 2, 4, 2);
  const Kokkos::Experimental::OffsetView<int**> offset(beneath, {-1, 0});
  fill_halo(group(), grid, offset);
  EXPECT_EQ(values(beneath), filled);
  EXPECT_EQ(Tensor(offset).label(), "counting");

  const auto fixed = counting<Matrix>(mine - 2, 4, 2);
  const Kokkos::DynRankView<int> dynamic(fixed);
  fill_halo(group(), grid, dynamic);
  EXPECT_EQ(values(fixed), filled);
  const Tensor three_axes = Kokkos::DynRankView<int, Kokkos::LayoutLeft>("three", 2, 3, 4);
  EXPECT_EQ((Shape{three_axes.rank(), three_axes.size(), three_axes.stride(2)}), (Shape{3, 24, 6}));
  EXPECT_EQ(three_axes.label(), "three");
  static_assert(!std::is_convertible_v<Kokkos::DynRankView<const int>, Out>);
  static_assert(!std::is_convertible_v<Kokkos::Experimental::OffsetView<const int*>, Out>);
}

#if KOKKOS_VERSION < 40000  // Later ones deprecate the only such layout.
TEST(Views, WithoutStridesAreRefused) {
  using Tiled =
      Kokkos::Experimental::LayoutTiled<Kokkos::Iterate::Left, Kokkos::Iterate::Left, 2, 2>;
  const Kokkos::View<int**, Tiled> tiled("tiled", 4, 4);
  EXPECT_INVALID(broadcast(group(), tiled, 0), "the View \"tiled\" has no strides");
}
#endif

TEST(Views, AreNamedInErrors) {
  const Route route = Route::by_destination(group(), {-1, -1});
  EXPECT_INVALID(exchange(group(), route, {Vector("a", 2), Vector("b", 2)},
                          {Vector("c", 0), Vector("ids", 9)}),
                 "output 1 (\"ids\") has 9 rows, but the route delivers 0");
  EXPECT_INVALID(broadcast(group(), Kokkos::View<int[3]>(), 0), "never allocated");
  EXPECT_INVALID(cat_outputs_cp(group(), Vector("v", 2), 1), "no axis 1");
}

TEST(Views, AreKeptAliveByATaskAndNoLonger) {
  const Vector out("out", 100 * group().size());
  Task task = all_gather(group().async(), counting<Vector>(100 * group().rank(), 100), out);
  EXPECT_EQ(out.use_count(), 2);
  task.wait();
  EXPECT_EQ(out.use_count(), 1);
  EXPECT_EQ(values(out), range(100 * group().size()));
}

TEST(Views, AreKeptAliveByAPreparedCallAndNoLonger) {
  const Vector out("out", 100 * group().size());
  Prepared step = prepare(
      group(), [&](const Group& g) { all_gather(g, counting<Vector>(100 * g.rank(), 100), out); });
  Task task = step.start();
  step = {};
  EXPECT_EQ(out.use_count(), 2);
  task.wait();
  EXPECT_EQ(out.use_count(), 1);
  EXPECT_EQ(values(out), range(100 * group().size()));
  EXPECT_INVALID(
      static_cast<void>(prepare(group(), [&](const Group& g) { cat_outputs_cp(g, out, 0); })),
      "cat_outputs_cp gives its result at once");
}

TEST(Views, InAShortListCostAPlainHostCallNoHeapAllocation) {
  using Host = Kokkos::View<int**, Kokkos::HostSpace>;
  const int p = group().size();
  const Host a("a", 4, 2), b("b", 4, 2), all_a("all a", 4 * p, 2), all_b("all b", 4 * p, 2);
  const Sharding zigzag = Sharding::zigzag(Index{4} * p, p);
  const Group g = world().on(Stream());
  const Kokkos::DefaultHostExecutionSpace threads;  // Some versions of Kokkos allocate to make one.
  const auto step = [&] {
    const std::size_t before = heap_allocations();
    all_gather(g, {a, b}, {all_a, all_b});
    unshard(g.on(threads), zigzag, a, all_a);
    all_reduce(g, a, b);
    shift(g.async(), a, b).wait();
    send_recv(g, a, (g.rank() + 1) % p, b, (g.rank() + p - 1) % p);
    return heap_allocations() - before;
  };
  // The first step keeps its calls, and the second finds room for what a repeated one needs.
  step();
  step();
  EXPECT_EQ(step(), 0);
}

template <class ViewLayout>
void expect_forces_to_be_summed() {
  using Forces = Kokkos::View<Kokkos::Array<double, 3>*, ViewLayout>;
  const Forces forces("forces", 2);
  const Kokkos::View<Kokkos::Array<double, 3>*, ViewLayout, Kokkos::HostSpace> host("host", 2);
  for (int i = 0; i < 6; ++i) host(i / 3)[i % 3] = i;
  const auto numbers = [](const auto& view) {
    using Flat = Kokkos::View<double*, typename std::decay_t<decltype(view)>::memory_space>;
    return Flat(reinterpret_cast<double*>(view.data()), 6);
  };
  Kokkos::deep_copy(numbers(forces), numbers(host));
  all_reduce(group(), forces, forces);
  const Forces sums("sums", 2);
  exchange_back(group(), Route::by_pairs(group(), 2, {1, 1}, {me(), me()}), forces, sums);
  Kokkos::deep_copy(numbers(host), numbers(sums));
  for (int c = 0; c < 3; ++c) {
    EXPECT_EQ(host(0)[c], 0);
    EXPECT_EQ(host(1)[c], (2 * c + 3) * group().size());
  }
}

TEST(Views, OfArraysAreSummedByComponent) {
  expect_forces_to_be_summed<Kokkos::LayoutRight>();
#if KOKKOS_VERSION >= 40400
  expect_forces_to_be_summed<Kokkos::LayoutLeft>();
#else
  EXPECT_INVALID(expect_forces_to_be_summed<Kokkos::LayoutLeft>(), "\"forces\" needs LayoutRight");
#endif
}

TEST(OneCall, Gathers) {
  const int me = group().rank();
  const int p = group().size();
  EXPECT_EQ(values(cat_outputs_cp(group(), counting<Kokkos::View<int* [3]>>(3 * me, 1), -1)),
            range(3 * p));
  EXPECT_EQ(values(all_gather_int32(group(), counting<Kokkos::View<Index*>>(me, 1))), range(p));
  EXPECT_EQ(values(all_to_all_int32(group(), counting<Vector>(me, p))), range(p, me));

  const auto [pairs, longs] =
      all_gather_tensor_list(group(), std::tuple(counting<Kokkos::View<int* [2]>>(4 * me, 2),
                                                 counting<Kokkos::View<Index*>>(3 * me, 3)));
  static_assert(std::is_assignable_v<Kokkos::View<int* [2]>&, decltype(pairs)>);
  EXPECT_EQ(values(pairs), range(4 * p));
  EXPECT_EQ(values(longs), range(3 * p));
  EXPECT_EQ(values(all_gather_tensor_list(group(), std::vector{counting<Vector>(me, 1)})[0]),
            range(p));
}

TEST(OneCall, SendsEverythingToOneRank) {
  const int me = group().rank();
  const int p = group().size();
  const Shape splits = with_extent(Shape(p), p - 1, 2);
  const auto in = counting<Matrix>(6 * me, 2, 3);
  const auto [out] = all_to_all_tensor_list(group(), std::tuple(in), splits);
  EXPECT_EQ(out.extent(1), 3);
  EXPECT_EQ(values(out), range(me == p - 1 ? 6 * p : 0));
  const auto again =
      all_to_all_tensor_list(group(), std::vector{in}, splits, Shape(p, me == p - 1 ? 2 : 0));
  EXPECT_EQ(values(again[0]), values(out));
}

TEST(Views, ThatAreResizedUnderAPreparedCallAreRefused) {
  auto field = counting<Vector>(1, 4);
  const auto sum = [&](const Group& g) {
    const auto part = Kokkos::subview(field, std::pair(1, 3));
    all_reduce(g, part, part);
    broadcast(g, Vector("only Riffle ever holds this", 1), 0);
  };
  const Prepared first = prepare(group(), sum);
  const Prepared second = prepare(group(), sum);
  first.run();
  EXPECT_EQ(values(field)[1], 2 * group().size());
  Kokkos::resize(field, 8);
  EXPECT_INVALID(first.run(), "the View \"counting\" has been resized");
  EXPECT_INVALID(second.start().wait(), "has been resized");
}

TEST(OneCall, SaysWhenItsResultDoesNotFit) {
  const Vector one("one", 1);
  const Kokkos::View<int*, Kokkos::LayoutStride> vast(
      one.data(), Kokkos::LayoutStride(std::size_t{1} << 55, 0));
  EXPECT_SAYS(thrown<TransportError>([&] { cat_outputs_cp(group(), vast, 0); }),
              "out of memory for the result");
}

TEST(OneCall, ExtractsLocalParts) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(extract_local_from_list(Names{"a", "b", "c"}, 0, 2), (Names{"a", "b"}));
  EXPECT_EQ(extract_local_from_list_zigzag(range(10), 0, 2), (Ints{0, 1, 2, 8, 9}));
  EXPECT_EQ(values(extract_local_zigzag(counting<Matrix>(0, 1, 10), 0, 2)), (Ints{0, 1, 2, 9}));
  EXPECT_EQ(values(extract_local_zigzag(counting<Matrix>(0, 1, 1), 1, 2)), Ints{});
  EXPECT_EQ(extract_local_input_ids(range(8), {0, 3, 4}, 2, 3), range(4, 4));
  EXPECT_EQ(values(extract_local_input_ids(counting<Vector>(0, 8), counting<Vector>(1, 3), 3, 4)),
            Ints{});
  EXPECT_EQ(extract_local_position_ids(range(17), {0, 3, 4}, {0, 1, 2}, 1, 3, 3), range(4, 6));
  EXPECT_EQ(extract_local_position_ids(range(400), {0, 2}, {0, 1}, 1, 2), range(200, 200));
}

struct Seen {
  std::vector<std::string> regions;
  int depth = 0;
  int allocations = 0;
  int fences = 0;
} seen;

TEST(Tools, SeeRegionsAndARepeatedCallNeitherAllocatesNorFences) {
  namespace tools = Kokkos::Tools::Experimental;
  const Group fresh = fresh_group().on(Stream());
  const Kokkos::View<float**, Kokkos::LayoutRight> in("in", 500, 2);
  const Kokkos::View<float**, Kokkos::LayoutLeft> out("out", 500, 2);
  const Sharding whole = Sharding::blocks(500, 1);
  const Route route = Route::by_destination(fresh, Ints(500, (fresh.rank() + 1) % fresh.size()));
  const auto step = [&] {
    seen = {};
    all_reduce(fresh, in, out);
    exchange(fresh.async(), route, in, out).wait();
    shard(whole, 0, in, out);
  };
  tools::set_push_region_callback(
      [](const char* name) { seen.regions.emplace_back(name), ++seen.depth; });
  tools::set_pop_region_callback([] { --seen.depth; });
  tools::set_allocate_data_callback([](Kokkos::Profiling::SpaceHandle, const char*, const void*,
                                       std::uint64_t) { ++seen.allocations; });
  // Kokkos itself fences around each region while a tool is loaded.
  tools::set_begin_fence_callback([](const char* name, std::uint32_t, std::uint64_t*) {
    if (std::strstr(name, "Kokkos::Tools") == nullptr) ++seen.fences;
  });
  step();
  EXPECT_TRUE(seen.allocations > 0 || fresh.size() == 1);
  step();
  tools::set_push_region_callback(nullptr);
  tools::set_pop_region_callback(nullptr);
  tools::set_allocate_data_callback(nullptr);
  tools::set_begin_fence_callback(nullptr);
  EXPECT_EQ(seen.allocations, 0);
  EXPECT_EQ(seen.fences, 0);
  EXPECT_EQ(seen.depth, 0);
  EXPECT_EQ(seen.regions,
            (std::vector<std::string>{"riffle::all_reduce", "riffle::exchange", "riffle::shard"}));
}

// The space-time-stack tool aborts on any other name.
TEST(Tools, SeeBuffersInSpacesThatKokkosHas) {
  namespace tools = Kokkos::Tools::Experimental;
  static std::vector<std::string> spaces;
  tools::set_allocate_data_callback([](Kokkos::Profiling::SpaceHandle space, const char*,
                                       const void*,
                                       std::uint64_t) { spaces.emplace_back(space.name); });
  std::vector<std::string> expected{"Host"};
  const detail::Buffer host(detail::Space::host, 8);
  if (test_memory() == Memory::device) {
    const detail::Buffer device(detail::Space::device, 8);
    const detail::Buffer pinned(detail::Space::pinned, 8);
    const std::string back_end = detail::gpu::vendor() == std::string("HIP") ? "HIP" : "Cuda";
    expected.insert(expected.end(), {back_end, back_end + "HostPinned"});
  }
  tools::set_allocate_data_callback(nullptr);
  EXPECT_EQ(std::exchange(spaces, {}), expected);
}

TEST(Tools, SeeNoAllocationInEvenTheFirstRunOfAPreparedCall) {
  namespace tools = Kokkos::Tools::Experimental;
  const Kokkos::View<float**, Kokkos::LayoutRight> in("in", 500, 2);
  const Kokkos::View<float**, Kokkos::LayoutLeft> out("out", 500, 2);
  seen = {};
  tools::set_allocate_data_callback([](Kokkos::Profiling::SpaceHandle, const char*, const void*,
                                       std::uint64_t) { ++seen.allocations; });
  const Prepared step =
      prepare(fresh_group().on(Stream()), [&](const Group& g) { all_reduce(g, in, out); });
  EXPECT_TRUE(std::exchange(seen.allocations, 0) > 0 || world().size() == 1);
  step.run();
  step.start().wait();
  tools::set_allocate_data_callback(nullptr);
  EXPECT_EQ(seen.allocations, 0);
}

}  // namespace
}  // namespace riffle::test
