#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include <riffle/sharding.hpp>

#include "core/src/arguments.hpp"
#include "core/src/region.hpp"

namespace riffle::detail {

enum class Field : std::uint8_t {
  checked,
  valid,
  operation,
  sequence,
  async,
  memory,
  root,
  reduction,
  combine,
  shift,
  sharding_kind,
  sharding_length,
  sharding,
  route,
  knows_counts,
  has_neighbours,
  tensors,
  form,
  extent
};

/// One thing that ranks must agree on.
struct Fact {
  Index value;
  std::int32_t tensor;
  Field field;
  std::int8_t axis;
};

/// What travels: hashes of all of a call's facts, and the first of them, to explain a difference.
struct Signature {
  static constexpr int capacity = 28;

  std::uint64_t call;   ///< The top bit is set in checked mode.
  std::uint64_t shape;  ///< 0 from a rank that has no elements, and so agrees with any extents.
  /// Rides along, and is not compared: the integer of `all_gather_int32`, or between peers a bit
  /// for each tensor that travels in column order.
  std::uint64_t payload;
  std::int32_t rank;
  std::int32_t count;
  std::array<Fact, capacity> facts;

  bool checked() const { return call >> 63 != 0; }
  std::size_t used_bytes() const { return offsetof(Signature, facts) + count * sizeof(Fact); }
};
static_assert(std::is_trivial_v<Signature>);

inline bool conflict(const Signature& a, const Signature& b) {
  return a.call != b.call || (a.shape != b.shape && a.shape != 0 && b.shape != 0);
}

/// How an operation uses a tensor. Axes are counted from 0; -1 is none.
struct Form {
  Order order = Order::row;
  int axis = -1;
  int second_axis = -1;
};

/// Collects a call's facts. Extents come last.
class Facts {
 public:
  Facts(int rank, bool checked);

  void add(Field field, Index value) { add(Fact{value, -1, field, -1}); }
  void add(const Sharding& sharding);
  void add_form(std::size_t index, const ConstTensor& tensor, Form form);
  /// All extents but those along the given axes. A `partial` tensor has one, its size.
  void add_extents(std::size_t index, const ConstTensor& tensor, int except = -1,
                   int also_except = -1);
  void set_payload(std::uint64_t payload) { signature_.payload = payload; }

  const Signature& signature() const { return signature_; }
  std::vector<Fact> all() const;

 private:
  void add(Fact fact);

  Signature signature_;
  std::vector<Fact> overflow_;
};

/// One rank's account of a call.
struct Account {
  int rank;
  std::vector<Fact> facts;

  static Account of(const Signature& signature);
};

/// Says what two ranks disagree on, with both values. `tensors`, which may be null, supplies
/// labels.
std::string describe_difference(const Account& a, const Account& b, const Tensors* tensors);

}  // namespace riffle::detail
