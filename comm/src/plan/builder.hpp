#pragma once

#include <riffle/tensor_list.hpp>

#include "comm/src/plan/plan.hpp"

namespace riffle::detail {

/// Positions along one axis, for every tensor of a call.
struct Along {
  enum Kind : std::uint8_t {
    nothing,       ///< Cuts nothing.
    given,         ///< The positions of `cut`.
    equal_part,    ///< The `index`-th of `parts` equal parts, whatever each tensor's extent.
    gathered_part  ///< The same of an all-gather's output; a range of elements for `partial` input.
  };

  static Along whole() { return {nothing, Cut(), 0, 0}; }
  static Along run(int axis, Index begin, Index size) {
    return {given, Cut::run(axis, begin, size), 0, 0};
  }
  static Along part(int axis, int index, int parts) {
    return {equal_part, {axis, nullptr}, index, parts};
  }
  static Along gathered(int axis, int index, int parts) {
    return {gathered_part, {axis, nullptr}, index, parts};
  }

  Kind kind;
  Cut cut;
  int index;
  int parts;
};

/// A box of each tensor of a call: at most one `Along` for each axis.
using Alongs = Span<Along>;

/// The tensors of a list from `first` up to `last`.
struct TensorRange {
  std::size_t first;
  std::size_t last;
};

/// Whose layout type sets the order in which elements travel. It must be one that every rank has.
enum class Lead : std::uint8_t { both, inputs, outputs, each_side, row_order };

/// The order of each tensor in a list, for `Lead::each_side`: bit i is set if tensor i travels in
/// column order. The last bit also stands for all later tensors.
struct TensorOrders {
  static constexpr std::size_t bit_count = 16;

  static TensorOrders of(const Tensors& tensors);
  Order order(std::size_t index, const ConstTensor& tensor) const;

  std::uint16_t bits;
};

/// Fills in a plan. Planners call `send` and `receive` for any peers, in any order, and as often as
/// they like: the boxes for one peer make one leg, in which the n-th box sent is the n-th received.
class PlanBuilder {
 public:
  explicit PlanBuilder(Plan& plan) : plan_(plan) {}

  int me() const { return plan_.me; }
  int ranks() const { return plan_.ranks; }

  /// Either list may be null. They are needed only while planning.
  void bind(const Tensors* in, const Tensors* out, Lead lead);
  Order order(std::size_t tensor, bool sending) const;
  /// The plan keeps the selection.
  Along positions(int axis, Selection selection);
  /// Whether a tensor's box of the input and its box of the output are the same memory.
  bool in_place(std::size_t tensor, Alongs in, Alongs out) const;

  void send(int peer, Alongs box = {}) { add<true>(peer, 1, all_of(*in_), box); }
  void receive(int peer, Alongs box = {}) { add<false>(peer, 1, all_of(*out_), box); }
  /// The same for only some of the tensors.
  void send(int peer, TensorRange tensors, Alongs box) { add<true>(peer, 1, tensors, box); }
  void receive(int peer, TensorRange tensors, Alongs box) { add<false>(peer, 1, tensors, box); }
  /// For a box that the planner has made, of the tensor or the scratch at `origin`.
  void add_box(bool sending, int peer, const Region& box, const void* origin);
  /// From now on, small boxes for one peer share a piece. Peers must ascend on each side, and both
  /// ends of a leg must say so. Host only.
  BoxTable& list_small_boxes() {
    return plan_.boxes ? *plan_.boxes : *(plan_.boxes = std::make_unique<BoxTable>());
  }
  void send_to_all(Alongs box = {}) { add<true>(0, ranks(), all_of(*in_), box); }
  void send_to_ranks(int first, int count) { add<true>(first, count, all_of(*in_), {}); }
  void receive_from_all(Alongs box = {}) { add<false>(0, ranks(), all_of(*out_), box); }

  void is_collective(Collective::Kind kind, int root = 0, Op op = Op::sum);
  /// After that: all ranks that have inputs have them in the same sizes, and the others know those.
  void has_equal_inputs() { has_size_of(in_ != nullptr ? *in_ : *out_, 1); }
  /// Likewise: the whole is that many times these tensors, whose sizes all ranks know.
  void has_size_of(const Tensors& tensors, int times);
  void is_scan(std::unique_ptr<Scan> scan) { plan_.scan = std::move(scan); }
  /// What arrives is added to the outputs, or replaces rows that may repeat.
  void combine_by(Write write, bool in_rank_order);
  /// A leg to this rank itself travels like any other, since a separate call may receive it.
  /// Say so before planning it.
  void send_to_self_too() { sends_to_self_ = true; }
  /// What arrives may overwrite what is sent. Every rank must say so, or none.
  void overwrite_inputs() { plan_.overwrites_inputs = true; }

  /// The plan owns `scratch`, from which `folds` read.
  void fold(RecycledVector<Fold> folds, Pool::Lease scratch);
  /// Likewise.
  void merge(RecycledVector<Merge> merges, Pool::Lease scratch);
  /// The jobs and their scratch must last as long as the plan.
  void sum_rows(const RowSums& sums) { plan_.sums = sums; }
  /// For ghosts, once they have arrived. The job must last as long as the plan.
  void add_shifts(AddShifts& job) { plan_.shifts = &job; }
  void keep(std::shared_ptr<const void> owner) { plan_.keep = std::move(owner); }

  void finish();

  /// After `finish`, for a point-to-point call of which only one side can go ahead.
  void drop_side(bool sending);

 private:
  static TensorRange all_of(const Tensors& tensors) { return {0, tensors.size()}; }
  template <bool sending>
  void add(int peer, int peers, TensorRange tensors, Alongs box);
  /// Gives the pieces from `first` on to those peers.
  void assign(bool sending, int first, int peer, int peers);
  Piece& add_piece(SmallVector<Piece, 4>& pieces, std::size_t tensor, bool sending,
                   Alongs box) const;
  void add_leg(bool sending, const Leg& pieces, int peer, int peers);
  /// Moves the last piece, which has not been assigned, to a list if it is small. Otherwise false.
  bool list_last_piece(bool sending, int peer, const void* origin);
  void finish_lists();
  void join_legs_of_each_peer();
  void measure_parts(const Legs& legs, const Leg& own, Index others);

  Plan& plan_;
  const Tensors* in_ = nullptr;
  const Tensors* out_ = nullptr;
  Lead lead_ = Lead::both;
  bool sends_to_self_ = false;
  bool ascending_ = true;
  bool shares_own_pieces_ = false;  ///< With the leg of another rank.
  /// Whether the last box was sent, and its one peer or -1.
  using Addressee = std::pair<bool, int>;
  Addressee last_addressee_{false, -1};
};

}  // namespace riffle::detail
