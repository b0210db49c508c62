// The route that groups rows into buckets. kernels/src/lists/bucket_steps.hpp has its words.
#include <riffle/detail/for_bindings.hpp>

#include <cstring>
#include <numeric>

#include "comm/src/operations/routes/builder.hpp"
#include "comm/src/operations/shapes.hpp"

namespace riffle {

using namespace detail;

namespace {

/// For the number of buckets, and for `align`. Their product then fits an `Index`.
constexpr Index most_buckets = Index{1} << 30;

void require_bucket_arguments(const Sharding& buckets, const ConstTensor& ids,
                              const BucketOptions& options) {
  if (ids.rank() < 1 || ids.rank() > 2 || ids.is_partial() || !is_integer(ids.type().scalar)) {
    reject("ids must be integers of shape [rows] or [rows, k], but are ", to_string(ids.type()),
           " of shape ", shape_of(ids));
  }
  if (buckets.length() > most_buckets)
    reject("there are ", buckets.length(), " buckets, and can be ", most_buckets);
  if (options.align < 1 || options.align > most_buckets)
    reject("align is ", options.align, ", and must be from 1 to ", most_buckets);
  if (options.capacity.value_or(0) < 0) reject("capacity is ", options.capacity.value_or(0));
}

/// Tells each partner how many entries each of its buckets gets.
struct BucketRider final : RouteBuilder::Rider {
  void write(int to, Index /*first*/, Index /*count*/,
             RecycledVector<std::byte>& note) const override {
    const auto* const bytes = reinterpret_cast<const std::byte*>(leaving.data());
    note.insert(note.end(), bytes + starts[to] * sizeof(Index),
                bytes + starts[to + 1] * sizeof(Index));
  }
  void read(Index /*count*/, Span<std::byte> written) override {
    Index& total = from_partners.emplace_back(0);
    for (std::size_t bucket = 0; bucket < arriving.size(); ++bucket) {
      Index count = 0;
      std::memcpy(&count, &written[bucket * sizeof count], sizeof count);
      arriving[bucket] += count;
      total += count;
    }
  }
  Index entries_to(int rank) const {
    return std::accumulate(leaving.begin() + starts[rank], leaving.begin() + starts[rank + 1],
                           Index{0});
  }

  std::vector<Index> starts{0};  ///< Of each rank's buckets in `leaving`.
  std::vector<Index> leaving;
  std::vector<Index> arriving;
  std::vector<Index> from_partners;
};

/// What is made on the way to a route.
struct BucketBuild {
  /// Finds the leaving ends, with one wait for a device.
  void sort_entries(const ListEngine& lists, const Sharding& buckets, const ConstTensor& ids,
                    int me);
  /// Once the counts have come. Returns where each bucket starts, and where the last one ends.
  std::vector<Index> lay_out(const BucketOptions& options);
  /// Finds the arriving ends.
  void place_entries(const ListEngine& lists, const List<Index>& arrived,
                     const std::vector<Index>& offsets);

  RouteEnds crossings;
  RouteEnds entries;
  BucketRider rider;
  List<Index> codes;
  MirroredRows numbers;  ///< Of the entries that leave.
  BucketLists found;
};

[[noreturn]] void reject_id(const ListEngine& lists, const ConstTensor& ids,
                            const steps::FindBuckets& step, Index entry) {
  const ConstTensor one = ConstTensor::wrap(step.ids + step.spacing.start_of(entry), ids.type(),
                                            {1}, {1}, ids.memory());
  const Index k = step.spacing.lanes;
  reject("the id of row ", counted(k > 0 ? entry / k : entry),
         k > 0 ? text(", entry ", counted(entry % k), ',') : "", " is ",
         lists.read(lists.integers(one), 0), ", which is neither -1 nor one of the ", step.buckets,
         " buckets");
}

void BucketBuild::sort_entries(const ListEngine& lists, const Sharding& buckets,
                               const ConstTensor& ids, int me) {
  const Index size = ids.size();
  const Index count = buckets.length();
  const int ranks = buckets.ranks();
  // After the table of owners comes a tally, all of which the host reads at once: entries by
  // bucket, crossings by rank, and a bad entry.
  std::vector<Index> owners(3 * count + ranks + 1);
  owners.back() = greatest<Index>;
  for (Index bucket = 0; bucket < count; ++bucket) {
    owners[bucket] = buckets.owner(bucket);
    owners[count + bucket] = buckets.local_index(bucket);
  }
  const List<Index> table = lists.upload(owners);
  const List<Index> tally{table.data + 2 * count, count + ranks + 1, table.memory, table.owner};
  const List<Index> rank_of_entry = lists.make(size);
  const List<Index> bucket_of_entry = lists.make(size);
  const steps::FindBuckets find{static_cast<const std::byte*>(ids.data()),
                                spacing_of_entries(ids),
                                ids.type().scalar,
                                first_index,
                                count,
                                ranks,
                                table.data,
                                rank_of_entry.data,
                                bucket_of_entry.data,
                                tally.data,
                                {tally.data + count + ranks}};
  lists.run(size, find);
  const ListEngine::Sorted by_rank = lists.sort({rank_of_entry.data, true}, size, ranks + 1);
  found.per_row = ids.rank() == 2 ? ids.extent(1) : 1;
  const steps::SortedEntries sorted{by_rank.keys.data, by_rank.order.data, size, found.per_row,
                                    ranks};
  const List<Index> before = lists.make(size + 1);
  lists.run(size + 1, steps::MarkCrossings{sorted, before.data, tally.data + count});
  lists.scan(before);
  const std::vector<Index> counted = lists.download(tally);
  if (counted.back() < size) reject_id(lists, ids, find, counted.back());

  for (int rank = 0; rank < ranks; ++rank)
    rider.starts.push_back(rider.starts.back() + buckets.local_size(rank));
  rider.leaving.resize(rider.starts.back());
  rider.arriving.resize(buckets.local_size(me));
  for (Index bucket = 0; bucket < count; ++bucket)
    rider.leaving[rider.starts[owners[bucket]] + owners[count + bucket]] = counted[bucket];
  const auto by_ranks = counted.begin() + count;
  codes = lists.make(std::accumulate(counted.begin(), by_ranks, Index{0}));
  const Index leaving = std::accumulate(by_ranks, by_ranks + ranks, Index{0});
  const List<Index> firsts = lists.make(leaving + 1);
  const auto list_crossings = [&](void* rows, bool is_wide) {
    lists.run(codes.size + 1,
              steps::ListCrossings{sorted, codes.size, before.data, bucket_of_entry.data,
                                   codes.data, rows, is_wide, firsts.data});
  };
  crossings.leaving = {ids.extent(0),
                       {by_ranks, by_ranks + ranks},
                       MirroredRows::made_by(lists, leaving, ids.extent(0), list_crossings)};
  found.first_leaving = MirroredRows(firsts);
  numbers = MirroredRows(by_rank.order);
}

std::vector<Index> BucketBuild::lay_out(const BucketOptions& options) {
  auto from_partner = rider.from_partners.begin();
  for (const Partner& partner : crossings.partners) {
    entries.add_partner(partner.rank, rider.entries_to(partner.rank),
                        partner.receive_count > 0 ? *from_partner++ : 0);
  }
  entries.leaving.extent = codes.size;
  entries.reach = crossings.reach;
  found.crossings_arrived = crossings.arriving.extent;
  found.entries_arrived = entries.arriving.extent;
  std::vector<Index> offsets{0};
  const auto pad = [&](Index begin, Index end) {
    if (begin < end) found.padding.append(Progression::run(begin, end - begin));
  };
  for (const Index count : rider.arriving) {
    const Index end = offsets.back() + count;
    pad(end, offsets.emplace_back(round_up(end, options.align)));
  }
  crossings.arriving.extent = options.capacity.value_or(offsets.back());
  pad(offsets.back(), crossings.arriving.extent);
  return offsets;
}

void BucketBuild::place_entries(const ListEngine& lists, const List<Index>& arrived,
                                const std::vector<Index>& offsets) {
  const Index size = arrived.size;
  std::vector<Index> padding_before(rider.arriving.size());
  std::exclusive_scan(rider.arriving.begin(), rider.arriving.end(), padding_before.begin(),
                      Index{0});
  std::transform(offsets.begin(), offsets.end() - 1, padding_before.begin(), padding_before.begin(),
                 std::minus());
  const List<Index> padding = lists.upload(padding_before);
  const List<Index> buckets = lists.make(size);
  const List<Index> before = lists.make(size + 1);
  lists.run(size + 1, steps::SplitCodes{arrived.data, size, buckets.data, before.data});
  lists.scan(before);
  const ListEngine::Sorted sorted = lists.sort({buckets.data, true}, size, padding.size);
  const List<Index> slots = lists.make(size);
  const List<Index> firsts = lists.make(found.crossings_arrived + 1);
  lists.run(size + 1, steps::PlaceEntries{size, before.data, sorted.keys.data, sorted.order.data,
                                          padding.data, slots.data, firsts.data});
  steps::ListRepeats step{before.data, firsts.data, slots.data, nullptr, nullptr, nullptr, false};
  const auto rows_at = [&](void*& address, Index count) {
    return MirroredRows::made_by(lists, count, crossings.arriving.extent,
                                 [&](void* rows, bool is_wide) {
                                   address = rows;
                                   step.is_wide = is_wide;
                                 });
  };
  crossings.arriving.rows = rows_at(step.landings, found.crossings_arrived);
  found.repeats = rows_at(step.repeats, size - found.crossings_arrived);
  found.originals = rows_at(step.originals, size - found.crossings_arrived);
  lists.run(size, step);
  entries.arriving = {crossings.arriving.extent, {}, MirroredRows(slots)};
  found.first_arriving = MirroredRows(firsts);
}

}  // namespace

Route Route::by_buckets(const Group& group, const Sharding& buckets, const ConstTensor& ids,
                        const BucketOptions& options) {
  const RouteBuilder builder(group, Operation::by_buckets);
  try {
    BucketBuild build;
    const auto sort_entries = [&](Call& call) {
      use_sharding(call, &buckets);
      require_bucket_arguments(buckets, ids, options);
      build.sort_entries(builder.lists_like(ids), buckets, ids, call.rank());
      call.opening->raise(Opening::on_device, ids.memory() == Memory::device);
      call.opening->raise(Opening::other, options.capacity.has_value());
    };
    builder.connect(build.crossings, std::cref(sort_entries), nullptr, &build.rider);
    const std::vector<Index> offsets = build.lay_out(options);
    if (builder.any_has(Opening::other)) {
      const Index capacity = build.crossings.arriving.extent;
      const std::string complaint = builder.first_complaint(
          offsets.back() <= capacity
              ? ""
              : text("rank ", builder.rank(), " gets ", build.found.entries_arrived,
                     " rows, which with padding take ", offsets.back(), ", but its capacity is ",
                     capacity));
      if (!complaint.empty()) throw InvalidArgument(builder.context() + complaint);
    }
    const ListEngine lists = builder.agreed_lists();
    build.place_entries(lists, builder.carry_last(build.entries, lists, build.codes), offsets);
    build.entries.leaving = {ids.size(), {}, build.numbers};
    build.found.entries = builder.finish(std::move(build.entries), false);
    build.found.offsets = builder.lists(ids.memory()).upload(offsets).tensor();
    build.found.counts = builder.lists(ids.memory()).upload(build.rider.arriving).tensor();
    build.found.on_host = {offsets, build.rider.arriving};
    const std::shared_ptr<RouteState> state = builder.finish(std::move(build.crossings), true);
    state->buckets = std::make_unique<BucketLists>(std::move(build.found));
    return Route(state);
  } catch (...) {
    builder.rethrow();
  }
}

IndexList Route::bucket_offsets() const try { return state_->bucket_lists().offsets; } catch (...) {
  rethrow_from("riffle::Route::bucket_offsets");
}

IndexList Route::bucket_counts() const try { return state_->bucket_lists().counts; } catch (...) {
  rethrow_from("riffle::Route::bucket_counts");
}

const std::pair<std::vector<Index>, std::vector<Index>>& detail::bucket_layout(
    const Route& route) try {
  return Access::state(route)->bucket_lists().on_host;
} catch (...) {
  rethrow_from("riffle::Route::bucket_offsets");
}

Route detail::entries_of(const Route& route) try {
  return Access::route(Access::state(route)->bucket_lists().entries);
} catch (...) {
  rethrow_from("riffle::exchange_back");
}

}  // namespace riffle
