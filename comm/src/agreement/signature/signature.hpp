#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include <riffle/sharding.hpp>

#include "comm/src/node/header.hpp"
#include "comm/src/plan/builder.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/grid/state.hpp"
#include "core/src/region.hpp"

namespace riffle::detail {

/// How the call was made. Whether a prepared one blocks is said anew for each run.
enum class Mode : std::uint8_t { blocking, async, prepared };

enum class Field : std::uint8_t {
  operation,
  mode,
  derivative,
  memory,
  root,
  reduction,
  combine,
  components,
  shift,
  sharding_kind,
  sharding_length,
  sharding,
  route,
  route_group,
  knows_counts,
  has_neighbours,
  grid_axes,
  grid_extent,
  boxes,
  points,
  halo,
  halo_above,
  depth,
  depth_above,
  carried_axes,
  periodic,
  stencil,
  domain,
  cutoff,
  has_positions,
  weights,
  collectives,
  route_order,
  tensors,
  form,
  type_hash,
  // These two make up a call's shape.
  axes,
  extent
};

/// What sets one sending of a signature apart from the next.
struct Invocation {
  Header stamp(const Signature& signature) const {
    const Header& own = signature.header;
    const bool borrows = own.shape == 0 && borrowed_shape != 0;
    const std::uint32_t remark = sequence == 0 ? own.remark : borrows ? lender : signature.rank;
    return Header{own.call,
                  borrows ? borrowed_shape : own.shape,
                  static_cast<std::uint32_t>(sequence),
                  remark & 0xffffffU,
                  purpose,
                  is_started,
                  static_cast<std::uint8_t>(flags & 15U)};
  }

  std::uint64_t sequence = 0;
  Purpose purpose = Purpose::moving;
  bool is_started = false;
  std::uint8_t flags = 0;
  /// A rank with no elements hands on the first shape that it has heard, and whose that is. The
  /// others would otherwise agree with it, and never learn that they differ from each other.
  std::uint64_t borrowed_shape = 0;
  int lender = 0;
};

/// Ranks that differ in this send each other messages that do not fit, and so cannot recover.
enum class Protocol : std::uint8_t { run, check, opening };

inline Protocol protocol_of(Purpose purpose) {
  return purpose == Purpose::moving    ? Protocol::run
         : purpose == Purpose::opening ? Protocol::opening
                                       : Protocol::check;
}

inline bool conflict(const Header& a, const Header& b) {
  return a.call != b.call || a.sequence != b.sequence || a.purpose != b.purpose ||
         a.is_started != b.is_started || (a.shape != b.shape && a.shape != 0 && b.shape != 0);
}

/// How an operation uses a tensor. Axes are counted from 0; -1 is none.
struct Form {
  Order order = Order::row;
  int axis = -1;
  int second_axis = -1;
};

/// The value of a `Field::form` fact.
struct PackedForm {
  std::uint32_t size;
  Scalar scalar;
  std::uint8_t axes : 4;
  std::uint8_t column_order : 4;
  std::int8_t axis;
  std::int8_t second_axis;
};

/// The value of a `Field::points` fact.
struct PackedPoints {
  std::uint32_t first_field;
  std::uint8_t staggered;  ///< A bit for each axis.
  std::uint8_t leading_axes;
  // These are for a halo. Where the last two are set, facts of their own follow.
  std::int8_t along;
  std::uint8_t keeps_shared : 1;
  std::uint8_t is_uneven : 1;
  std::uint8_t is_shallow : 1;
  std::uint8_t unused : 5;
};

/// The value of a `Field::derivative` fact.
struct PackedDerivative {
  std::uint64_t of : 42;       ///< The number of a collective, or of a message between two ranks.
  std::uint64_t tensors : 20;  ///< A hash of which tensors of its list take part.
  std::uint64_t of_message : 1;
  std::uint64_t is_tangent : 1;
};

/// Collects a call's facts. Those of its shape come last.
class Facts {
 public:
  // Only the facts in use are ever read or sent, and zeroing the rest would cost more than the
  // call.
  explicit Facts(int rank, std::uint64_t group = 0) {
    signature_.header = {};
    signature_.header.call = group;  // So that nothing of another group's can pass for this one's.
    signature_.prepared_as = 0;
    signature_.rank = rank;
    signature_.count = 0;
  }
  Facts(const Facts& other) : overflow_(other.overflow_) { other.signature_.copy_to(signature_); }
  Facts& operator=(const Facts&) = delete;

  void add(Field field, Index value) { add(field, value, 0, 0); }
  /// Takes a `PackedDerivative`, which is all zero for a call that is none.
  void add_derivative(std::uint64_t packed) {
    if (packed != 0) add(Field::derivative, static_cast<Index>(packed));
  }
  /// Changes the value of that fact, once all others have been added.
  void change_derivative(std::uint64_t packed);
  void add(const Sharding& sharding);
  /// The axes and extents of a whole grid.
  void add_extents(const Cells& whole);
  void add_periodic(const GridState& grid);
  /// For the fields of a grid from that one on. Only a halo call compares the ghosts.
  void add_points(std::size_t first_field, const GridState& grid);
  void add_halo(std::size_t first_field, const GridState& grid);
  void add_form(std::size_t index, const ConstTensor& tensor, Form form);
  /// All extents but those along the given axes. A `partial` tensor has one, its size.
  void add_extents(std::size_t index, const ConstTensor& tensor, int except = -1,
                   int also_except = -1);
  void add_extents_between(std::size_t index, const ConstTensor& tensor, int first_axis,
                           int end_axis);
  /// The number of axes and the extents, for a tensor that one peer must match. All empty tensors
  /// are alike.
  void add_shape(std::size_t index, const ConstTensor& tensor);
  void report_orders(std::uint16_t bits) { signature_.header.remark = bits; }
  TensorOrders reported_orders() const {
    return {static_cast<std::uint16_t>(signature_.header.remark)};
  }
  /// Sets a prepared call apart from all others, however like them it is.
  void prepare_as(std::uint64_t number);

  const Signature& signature() const { return signature_; }
  std::vector<Fact> all() const;

 private:
  void add(Field field, Index value, std::size_t tensor, int axis) {
    const auto key = static_cast<std::uint64_t>(field);
    Header& header = signature_.header;
    if (field >= Field::axes) {
      header.shape = mix(header.shape + key, value) | 1;
    } else {
      header.call = mix(header.call + key, value);
    }
    Fact& fact =
        signature_.count < Signature::capacity ? signature_.facts[signature_.count++] : overflow();
    fact = {value, static_cast<std::int32_t>(tensor), field, static_cast<std::int8_t>(axis)};
  }
  Fact& overflow();

  Signature signature_;
  RecycledVector<Fact> overflow_;
};

}  // namespace riffle::detail
