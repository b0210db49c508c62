#pragma once

#include <stdexcept>

namespace riffle {

/// The base of everything that Riffle throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call was wrong on its face. Nothing was sent or written.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// Ranks disagree about a call.
class Mismatch : public Error {
 public:
  using Error::Error;
};

/// A call made no progress for the group's timeout.
class Timeout : public Error {
 public:
  using Error::Error;
};

/// This build or back end cannot do what was asked. Nothing was sent or written.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// MPI, NCCL or the GPU runtime failed, memory ran out, or the group had already failed.
class TransportError : public Error {
 public:
  using Error::Error;
};

}  // namespace riffle
