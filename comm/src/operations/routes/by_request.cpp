// Routes whose receivers ask for their rows, by position or by id.
#include "comm/src/operations/routes/builder.hpp"
#include "comm/src/operations/shapes.hpp"
#include "core/src/sharding/rule.hpp"

namespace riffle {

using namespace detail;

namespace {

/// An entry of a user's list that `ListEngine::integers` has read, as the user would write it.
std::string in_words(Index value, const IndexList& list) {
  const bool is_unsigned = list.tensor().type().scalar == Scalar::uint64;
  return is_unsigned ? text(static_cast<std::uint64_t>(value)) : text(value);
}

/// One of a rank's lists of ids, on its way to the directory and back.
struct Enquiry {
  /// Sends each id to the rank that has its part of the directory.
  Enquiry(const RouteBuilder& builder, const ListEngine& lists, const IndexList& list)
      : ids(lists.integers(list)) {
    const List<Index> homes = lists.make(ids.size);
    lists.run(ids.size, steps::HashIds{{1, builder.ranks()}, ids.data, homes.data});
    route.leaving = builder.sort(homes.tensor(), nullptr, ids.size);
    builder.connect(route);
    arrived = builder.carry(route, lists, ids);
  }

  List<Index> ids;
  RouteEnds route;
  List<Index> arrived;
};

/// This rank's part of the directory, which gives the address of each id that hashes to it.
class Directory {
 public:
  Directory(const RouteBuilder& builder, const ListEngine& lists, const Enquiry& owned)
      : builder_(builder), lists_(lists), hash_{2, owned.arrived.size + 1} {
    const List<Index> own = lists.make(owned.ids.size);
    lists.run(own.size, steps::WriteAddresses{builder.rank(), builder.ranks(), own.data});
    const List<Index> addresses = builder.carry(owned.route, lists, own);
    const List<Index> hashes = lists.make(addresses.size);
    lists.run(hashes.size, steps::HashIds{hash_, owned.arrived.data, hashes.data});
    sorted_ = lists.sort({hashes.data, true}, hashes.size, hash_.limit, true);
    ids_ = in_order(owned.arrived);
    addresses_ = in_order(addresses);
  }

  /// Collective. Whether any id is owned twice.
  bool has_repeats() const {
    const std::optional<Index> entry = lists_.find([&](steps::Finding found) {
      lists_.run(ids_.size, steps::FindRepeatedId{table(), sorted_.keys.data, found});
    });
    const Integers<Index> any({entry ? 1 : 0});
    builder_.all_reduce(any, Op::max);
    return any.values()[0] != 0;
  }

  /// Collective. The address of each id of this rank's list.
  List<Index> look_up(const Enquiry& enquiry) const {
    const List<Index> answers = lists_.make(enquiry.arrived.size);
    lists_.run(answers.size,
               steps::LookUpIds{table(), builder_.ranks(), enquiry.arrived.data, answers.data});
    return builder_.carry(enquiry.route.reversed(), lists_, answers);
  }

  /// Empty if every id has one owner.
  std::string complaint(const char* name, const IndexList& list, const Enquiry& enquiry,
                        const List<Index>& addresses) const {
    const std::optional<Index> entry = lists_.find_out_of_range(addresses, greatest<Index>);
    if (!entry) return {};
    const Index owners = steps::no_owner - 1 - lists_.read(addresses, *entry);
    const Index ranks = builder_.ranks();
    return text(entry_of(name, *entry), " of rank ", builder_.rank(), " is ",
                in_words(lists_.read(enquiry.ids, *entry), list), ", which ",
                owners < 0 ? "no rank owns"
                : owners / ranks == owners % ranks
                    ? text("rank ", owners / ranks, " owns twice")
                    : text("ranks ", owners / ranks, " and ", owners % ranks, " both own"));
  }

 private:
  List<Index> in_order(const List<Index>& values) const {
    List<Index> result = lists_.make(values.size);
    lists_.run(result.size,
               steps::Gather{{values.data, true}, {sorted_.order.data, true}, result.data, true});
    return result;
  }
  steps::IdTable table() const { return {hash_, ids_.data, addresses_.data, sorted_.starts.data}; }

  const RouteBuilder& builder_;
  const ListEngine& lists_;
  steps::IdHash hash_;
  ListEngine::Sorted sorted_;
  List<Index> ids_;
  List<Index> addresses_;
};

}  // namespace

Route Route::by_request(const Group& group, const Sharding& sharding, const IndexList& positions) {
  const RouteBuilder builder(group, Operation::by_request);
  try {
    RouteEnds asking;
    List<Index> slots;
    builder.connect(asking, [&](Call& call) {
      use_sharding(call, &sharding);
      const ListEngine lists = builder.lists_like(positions.tensor());
      const List<Index> wanted = lists.integers(positions);
      if (const auto entry = lists.find_out_of_range(wanted, sharding.length())) {
        reject(entry_of("positions", *entry), " is ",
               in_words(counted(lists.read(wanted, *entry)), positions),
               ", which is outside length ", sharding.length());
      }
      const List<HeldRun> runs = lists.upload(held_runs(sharding.rule()));
      const List<Index> owners = lists.make(wanted.size);
      slots = lists.make(wanted.size);
      lists.run(wanted.size, steps::FindSlots{{runs.data, runs.size, sharding.rule().stripe()},
                                              wanted.data,
                                              owners.data,
                                              slots.data});
      asking.leaving = builder.sort(owners.tensor(), nullptr, owners.size);
      call.opening->raise(Opening::on_device, slots.memory == Memory::device);
    });
    const ListEngine lists = builder.agreed_lists();
    return Route(builder.finish(
        builder.answer(asking, lists, slots, sharding.local_size(group.rank())), true));
  } catch (...) {
    builder.rethrow();
  }
}

Route Route::by_ids(const Group& group, const IndexList& owned_ids, const IndexList& needed_ids) {
  const RouteBuilder builder(group, Operation::by_ids);
  try {
    const Memory memory = std::max(owned_ids.tensor().memory(), needed_ids.tensor().memory());
    const ListEngine lists = builder.agree_on_memory(memory, [&](Call& /*call*/) {
      builder.lists_like(owned_ids.tensor());
      builder.lists_like(needed_ids.tensor());
    });
    const Enquiry owned(builder, lists, owned_ids);
    const Enquiry needed(builder, lists, needed_ids);
    const Directory directory(builder, lists, owned);
    const List<Index> addresses = directory.look_up(needed);
    std::string mine;
    if (directory.has_repeats()) {
      mine = directory.complaint("owned_ids", owned_ids, owned, directory.look_up(owned));
    }
    if (mine.empty()) mine = directory.complaint("needed_ids", needed_ids, needed, addresses);
    // Ranks that name no such id throw too, since they could only wait for the others.
    if (const std::string first = builder.first_complaint(mine); !first.empty()) {
      throw InvalidArgument(builder.context() + (mine.empty() ? first : mine));
    }

    const List<Index> owners = lists.make(addresses.size);
    const List<Index> rows = lists.make(addresses.size);
    lists.run(rows.size,
              steps::SplitAddresses{addresses.data, group.size(), owners.data, rows.data});
    RouteEnds asking;
    asking.leaving = builder.sort(owners.tensor(), nullptr, owners.size);
    builder.connect(asking);
    return Route(builder.finish(builder.answer(asking, lists, rows, owned_ids.size()), true));
  } catch (...) {
    builder.rethrow();
  }
}

}  // namespace riffle
