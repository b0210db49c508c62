#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <riffle/types.hpp>

// What ranks tell each other of their calls, as plain data that can lie in shared memory.
namespace riffle::detail {

/// Why a rank sends a header.
enum class Purpose : std::uint8_t {
  moving,     ///< Its data is on the way too.
  checking,   ///< In checked mode, before any data moves.
  preparing,  ///< In `prepare`.
  refusing,   ///< In either of those, when its own arguments were invalid.
  opening     ///< In the first step of building something, which all ranks survive.
};

/// The flag that says that some rank of an opening has refused its arguments, or that two differ.
inline constexpr std::uint8_t trouble_flag = 1;

/// Says which call something belongs to.
struct Header {
  std::uint64_t call;      ///< A hash of the call's facts, except for extents.
  std::uint64_t shape;     ///< A hash of the extents; 0 from a rank that agrees with any.
  std::uint32_t sequence;  ///< The number of a collective in its group; 0 for other calls.
  /// It is reported, and not compared. In a collective, the rank whose facts the hashes are of.
  /// Between `send` and `recv`, the sender's `TensorOrders`.
  std::uint32_t remark : 24;
  Purpose purpose : 3;
  bool is_started : 1;     ///< For a prepared collective: by `start()`, and not by `run()`.
  std::uint8_t flags : 4;  ///< In an opening: those that this rank has raised, or has heard of.
};
static_assert(sizeof(Header) == 24);

/// As many as `Header::remark` can name.
inline constexpr int most_ranks_in_group = 1 << 24;

enum class Field : std::uint8_t;

/// One thing that ranks must agree on.
struct Fact {
  Index value;
  std::int32_t tensor;
  Field field;
  std::int8_t axis;
};

/// Hashes of all of a call's facts, which are compared, and the first of the facts themselves,
/// which are read only to explain a difference.
struct Signature {
  /// As many as keep a signature within 512 bytes, which every MPI sends without a handshake.
  static constexpr int capacity = 28;

  std::size_t used_bytes() const { return offsetof(Signature, facts) + count * sizeof(Fact); }
  void copy_to(Signature& other) const { std::memcpy(&other, this, used_bytes()); }

  Header header;
  /// Which of the calls that these ranks have prepared this is; 0 for a plain call.
  std::uint64_t prepared_as;
  std::int32_t rank;
  std::int32_t count;
  std::array<Fact, capacity> facts;
};
static_assert(std::is_trivial_v<Signature>);

/// Says that a rank has given up on its group, and why.
struct Notice {
  std::uint64_t group;
  int origin;  ///< The rank that gave up first. Others pass its notice on as they give up in turn.
  bool is_mismatch;
  std::array<char, 480> reason;
};

}  // namespace riffle::detail
