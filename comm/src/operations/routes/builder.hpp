#pragma once

#include <functional>

#include "comm/src/operations/integers.hpp"
#include "comm/src/operations/routes/state.hpp"
#include "comm/src/runtime/execute.hpp"
#include "comm/src/runtime/run/opening.hpp"

namespace riffle::detail {

/// The collective steps of which routes are built. Each is a blocking call under the route's name.
///
/// Arguments are checked within the first step, which has an opening. If a rank refuses them, all
/// throw its error, and the group goes on working.
class RouteBuilder {
 public:
  using Work = std::function<void(Call&)>;

  RouteBuilder(const Group& group, Operation operation)
      : group_(at_once(group, name_of(operation))),
        operation_(operation),
        opening_(group_.rank()),
        batch_(group_.stream(), group_.device()) {}

  int rank() const { return group_.rank(); }
  int ranks() const { return group_.size(); }
  ListEngine lists(Memory memory) const {
    return lists_for(*Access::state(group_), group_.stream(), memory).within(batch_);
  }
  /// The same, to read a user's list once the work that writes it is done.
  ListEngine lists_like(const ConstTensor& tensor) const;

  /// Entry i sends row `(*rows)[i]`, or row i, to `destinations[i]`. Local.
  RouteEnd sort(const IndexList& destinations, const IndexList* rows, Index rows_in) const;

  /// What a rank tells a partner beside the number of its rows.
  class Rider {
   public:
    virtual ~Rider() = default;
    /// Adds to the note for the rows from `first` on, which go to that rank.
    virtual void write(int to, Index first, Index count, RecycledVector<std::byte>& note) const = 0;
    /// By ascending source.
    virtual void read(Index count, Span<std::byte> written) = 0;
  };
  /// Completes a route of which each rank knows the leaving end. `work` may be what finds that, and
  /// any neighbours. `boxes` is the grid of a route by position.
  void connect(RouteEnds& route, const Work& work = {}, const GridState* boxes = nullptr,
               Rider* rider = nullptr) const;
  /// In a step that has an opening: says how many rows this rank sends to each.
  void tell_of_partners(Call& call, const std::vector<Index>& counts, const GridState* boxes) const;
  /// After that step, once the route has its partners.
  void choose_reach(RouteEnds& route, const GridState* boxes) const;
  /// Tells every rank its count.
  std::vector<Index> swap_counts(const std::vector<Index>& counts) const;
  /// After a step that has an opening: whether any rank has raised that flag in it.
  bool any_has(std::uint8_t flag) const { return opening_.has(flag); }

  /// The memory in which the ranks' lists travel: the device, if any rank has raised that flag in
  /// the last opening.
  ListEngine agreed_lists() const {
    return lists(any_has(Opening::on_device) ? Memory::device : Memory::host);
  }
  /// The same by a step of its own.
  ListEngine agree_on_memory(Memory mine, const Work& work) const;
  /// Sends the rows of a list along a route.
  template <class T>
  List<T> carry(const RouteEnds& route, const ListEngine& lists, const List<T>& list,
                Index columns = 1) const {
    List<T> arrived = lists.make<T>(checked_product(route.arriving.extent, columns));
    move(route, lists, lists.bring(list).tensor(columns), arrived.tensor(columns));
    return arrived;
  }
  /// The same as the last step, which leaves the data to a GPU's stream where it can.
  List<Index> carry_last(const RouteEnds& route, const ListEngine& lists,
                         const List<Index>& list) const;
  /// The route that answers `asking`, whose entry i asks for row `rows[i]` of the rank that it goes
  /// to.
  RouteEnds answer(const RouteEnds& asking, const ListEngine& lists, const List<Index>& rows,
                   Index rows_in) const;

  /// Reduces in place. `work` may be what fills the values in.
  template <class T>
  void all_reduce(const Integers<T>& values, Op op, const Work& work = {}) const {
    step([&](Call& call) {
      if (work) work(call);
      call.use(&values.list, &values.list);
      plan_all_reduce(call.builder, op);
    });
  }
  /// Returns the lowest rank's complaint on every rank. Most often all are empty.
  std::string first_complaint(const std::string& mine) const;

  /// A step that only opens names no tensors.
  template <class Describe>
  void step(const Describe& describe, bool opens = false) const {
    opens = std::exchange(state_, State::in_step) == State::fresh || opens;
    if (opens) opening_ = Opening(rank());
    execute(group_, operation_, [&](Call& call) {
      if (opens) call.opening = &opening_;
      describe(call);
      // What a step sends from the host is Riffle's own, which no kernel writes.
      if (call.memory == Memory::host && call.stream.fields().on_device) call.stream = Stream();
    });
    state_ = State::between_steps;
  }
  /// For a handler around a whole build. Memory can run out between the steps, on this rank alone.
  /// That fails the group, so that the other ranks stop waiting.
  [[noreturn]] void rethrow() const;

  /// `positions` is the address of those that a route of ghosts was found from.
  std::shared_ptr<RouteState> finish(RouteEnds route, bool may_repeat,
                                     const void* positions = nullptr) const;
  /// As in "riffle::Route::by_ids in a group of 4: ".
  std::string context() const;

 private:
  void move(const RouteEnds& route, const ListEngine& lists, const ConstTensor& in,
            const ConstTensor& out) const;

  enum class State : std::uint8_t { fresh, in_step, between_steps };

  mutable State state_ = State::fresh;
  Group group_;
  Operation operation_;
  mutable Opening opening_;
  /// The user's lists are all read before the last wait, so nothing needs them after the build.
  mutable Batch batch_;
};

}  // namespace riffle::detail
