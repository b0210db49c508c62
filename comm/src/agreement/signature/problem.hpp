#pragma once

#include <cstdint>
#include <string>

#include <riffle/error.hpp>

namespace riffle::detail {

/// An error as a value, which one rank can send to the others so that all throw the same.
struct Problem {
  enum Kind : std::uint8_t { none, invalid_argument, mismatch, unsupported, transport };

  static Problem of(const Error& error) {
    return {is<Mismatch>(error)          ? mismatch
            : is<Unsupported>(error)     ? unsupported
            : is<InvalidArgument>(error) ? invalid_argument
                                         : transport,
            error.what()};
  }

  explicit operator bool() const { return kind != none; }

  /// Does nothing if there is none.
  void raise() const {
    switch (kind) {
      case none: return;
      case invalid_argument: throw InvalidArgument(message);
      case mismatch: throw Mismatch(message);
      case unsupported: throw Unsupported(message);
      case transport: throw TransportError(message);
    }
  }

  Kind kind = none;
  std::string message;

 private:
  template <class Type>
  static bool is(const Error& error) {
    return dynamic_cast<const Type*>(&error) != nullptr;
  }
};

}  // namespace riffle::detail
