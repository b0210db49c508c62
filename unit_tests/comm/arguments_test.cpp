#include <riffle/shard.hpp>

#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

TEST(Arguments, AreRefusedWithTheirValuesAndNothingIsWritten) {
  const Group& g = world();
  const int p = g.size();
  const Array input = Array::filled({2, 3}, 1.0F);
  const Array output = Array::filled({Index{2} * p, 3}, -1.0F);
  const Array integers = Array::filled({2, 3}, 1);
  const Array structs = Array::filled({2, 3}, std::array<char, 3>{});
  const Tensor in = input.tensor();
  const Tensor out = output.tensor();
  const Tensor two_rows = output.slice(0, 0, 2);
  const Route three = Route::by_destination(g, {g.rank(), g.rank(), -1});

  EXPECT_INVALID(all_gather(g, in, out, 2), "has shape [2, 3], and so no axis 2");
  EXPECT_INVALID(all_gather(g, in, out, -3), "no axis -3");
  EXPECT_INVALID(all_gather(g, in, output.slice(1, 0, 2)),
                 "ranks gives [" + std::to_string(2 * p) + ", 3]");
  EXPECT_INVALID(all_gather(g, {in, in}, out), "2 inputs, but 1 outputs");
  EXPECT_INVALID(all_gather(g, integers.tensor(), out), "is int32, but output 0 is float32");
  EXPECT_INVALID(all_gather(g, {in, in}, {out, out}), "output 1 overlaps output 0");
  EXPECT_INVALID(all_gather(g, partial(in, 0), output.slice(0, 0, 1)), "too few");
  EXPECT_INVALID(gather(g, in, out, p), "root " + std::to_string(p) + " is not one of");
  EXPECT_INVALID(broadcast(g, out, -1), "root -1");
  EXPECT_INVALID(broadcast(g, partial(out, 1), 0), "partial()");
  EXPECT_INVALID(unshard(g, Sharding::blocks(4, p + 1), in, out), "the sharding is for");
  EXPECT_INVALID(unshard(g, Sharding::blocks(Index{3} * p, p), in, out),
                 "has 2 rows, but the sharding gives this rank 3");
  EXPECT_INVALID(reshard(g, Sharding::blocks(4, p), Sharding::blocks(5, p), in, out),
                 "lengths 4 and 5");
  EXPECT_INVALID(all_to_all(g, out, out), "output 0 overlaps input 0");
  EXPECT_INVALID(shift(g, out, out), "output 0 overlaps input 0");
  EXPECT_INVALID(send(g, in, p + 3), "destination " + std::to_string(p + 3));
  EXPECT_INVALID(all_reduce(g, integers.tensor(), integers.tensor(), Op::avg),
                 "int32, which has no avg");
  EXPECT_INVALID(all_reduce(g, structs.tensor(), structs.tensor()),
                 "3-byte struct, which has no sum");
  EXPECT_INVALID(all_reduce(g, output.slice(1, 0, 2), output.slice(1, 1, 2)),
                 "not as this operation allows");
  EXPECT_INVALID(exchange(g, three, in, two_rows), "input 0 has 2 rows, but the route takes 3");
  EXPECT_INVALID(exchange_back(g, three, structs.tensor(), structs.tensor()), "cannot be added");
  EXPECT_INVALID(shard(Sharding::blocks(2, 1), 1, in, two_rows),
                 "rank 1 is not one of the 1 ranks");
  EXPECT_INVALID(
      fill_indices(Sharding::blocks(200, 1), 0, Array::filled<std::int8_t>({200}, 0).tensor()),
      "cannot hold index 128");
  EXPECT_INVALID(static_cast<void>(g.with_timeout(Seconds(0))), "must be positive");
  EXPECT_INVALID(barrier(Group()), "this group is empty");
  if (p == 4) {
    EXPECT_INVALID(all_to_all(g, in, two_rows), "4 ranks cannot share equally");
  }

  EXPECT_EQ(output.values<float>(), std::vector<float>(Index{6} * p, -1));
  all_gather(g, in, out);
  EXPECT_EQ(output.values<float>(), std::vector<float>(Index{6} * p, 1));
}

TEST(Arguments, OfRoutesAreRefused) {
  const Group& g = world();
  const int p = g.size();
  const Array ranks = Array::of<int>({9}, {0, 0, p, -1, -2, 0, 0, p, 0});
  const Array zeros = Array::filled({2}, 0);
  const Array rows = Array::of<Index>({2}, {0, 5});
  EXPECT_INVALID(Route::by_destination(g, ranks.tensor()),
                 "entry 2 has destination " + std::to_string(p));
  EXPECT_INVALID(Route::by_destination(g, ranks.slice(0, 3, 2)), "entry 1 has destination -2");
  EXPECT_INVALID(Route::by_pairs(g, 5, rows.tensor(), zeros.tensor()),
                 "names row 5, but there are 5 rows");
  EXPECT_INVALID(Route::by_pairs(g, 5, {1}, {0, 0}), "1 rows, but 2 ranks");
  EXPECT_INVALID(Route::by_splits(g, std::vector<int>(p + 1)), "entries, but the group has");
  EXPECT_INVALID(Route::by_splits(g, std::vector<int>(p, -4)), "send_counts[0] is -4");
  EXPECT_INVALID(Route::by_destination(g, {0}, {p}), "neighbour " + std::to_string(p));
  if (p == 1) return;
  EXPECT_INVALID(Route::by_splits(g, std::vector<Index>(p, Index{1} << 62)), "overflows 64 bits");
  EXPECT_INVALID(Route::by_destination(g, {(g.rank() + 1) % p}, {}), "not among the neighbours");
}

TEST(Arguments, AGroupWithoutADevicePathSaysSo) {
  GroupOptions options;
  options.host_only = true;
  float never_read = 0;
  const Tensor on_device = Tensor::wrap(&never_read, {1}, {1}, Memory::device);
  const std::string message =
      thrown<Unsupported>([&] { broadcast(fresh_group(options), on_device, 0); });
  EXPECT_SAYS(message, "riffle::broadcast");
  EXPECT_SAYS(message, "back end is \"none\", because the group was made with host_only");
  EXPECT_INVALID(all_reduce(world(), Tensor::wrap(&never_read, {1}, {1}), on_device),
                 "is in device memory, but the call's first tensor is in host memory");
}

TEST(Arguments, NcclSaysWhatItCannotDo) {
  if (test_memory() != Memory::device || world().backend(Memory::device) != "nccl") GTEST_SKIP();
  const Array x = Array::filled<std::int16_t>({2}, 1);
  EXPECT_SAYS(thrown<Unsupported>([&] { all_reduce(world(), x.tensor(), x.tensor()); }),
              "nccl back end cannot reduce");
  EXPECT_SAYS(thrown<Unsupported>([&] { send(world(), x.tensor(), world().rank()); }),
              "only within one send_recv");
}

TEST(Arguments, ThatAreNoValuesOfTheirTypesAreRefused) {
  const Array x = Array::filled({1}, 1);
  EXPECT_INVALID(all_reduce(world(), x.tensor(), x.tensor(), static_cast<Op>(9)),
                 "9 is not a value of riffle::Op");
  const Route route = Route::by_destination(world(), {me()});
  EXPECT_INVALID(exchange_back(world(), route, x.tensor(), x.tensor(), static_cast<Combine>(9)),
                 "9 is not a value of riffle::Combine");
  EXPECT_INVALID(Tensor::wrap(x.tensor().data(), {Scalar::float64, 4}, {1}, {1}),
                 "an element of float64 has 8 bytes, not 4");
  EXPECT_INVALID(Tensor::wrap(x.tensor().data(), {static_cast<Scalar>(99), 4}, {1}, {1}),
                 "99 is not a value of riffle::Scalar");

  constexpr std::uint64_t largest = ~std::uint64_t{0};
  const char* const too_large = "is 18446744073709551615, which is too large";
  EXPECT_INVALID(Route::by_destination(world(), {largest}), too_large);
  EXPECT_INVALID(Route::by_destination(world(), Array::filled({3}, largest).tensor()), too_large);
}

TEST(Arguments, PastTheLimitsAreRefusedAtOnce) {
  REQUIRE_RANKS(ranks == 1 && test_memory() == Memory::host);
  constexpr std::size_t limit = 131072;
  int number = 0;
  const Tensor nothing = Tensor::wrap(&number, {0}, {1});
  broadcast(world(), std::vector<Tensor>(limit, nothing), 0);
  EXPECT_INVALID(broadcast(world(), std::vector<Tensor>(limit + 1, nothing), 0),
                 "131073 tensors, and can have at most 131072");
  if (world().backend(Memory::host) != "shared-memory") return;  // MPI may have a lower limit.

  const Group group = fresh_group().async();
  std::vector<Task> tasks(limit);
  for (Task& task : tasks) task = recv(group, nothing, 0);
  EXPECT_INVALID(barrier(group), "131072 calls are pending");
  for (Task& task : tasks) send(group.blocking(), nothing, 0), task.wait();
  barrier(group);
}

TEST(Arguments, AListOfPositionsThatNoMachineCouldHoldIsAnError) {
  const Sharding vast = Sharding::striped(Index{1} << 56, 2);
  EXPECT_SAYS(thrown<TransportError>([&] { vast.indices(0); }), "indices: out of host memory");
  EXPECT_SAYS(thrown<TransportError>([&] { vast.segments(0); }), "segments: out of host memory");
}

}  // namespace
}  // namespace riffle::test
