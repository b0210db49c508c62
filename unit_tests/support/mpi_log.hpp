#pragma once

#include <vector>

#include <riffle/types.hpp>

namespace riffle::test {

/// What this thread has asked of MPI, as its profiling interface shows.
struct MpiLog {
  struct Message {
    int to;
    Index bytes;
  };

  std::vector<Message> messages;  ///< Only while `is_on`.
  int requests_started = 0;
  int collectives = 0;
  int duplicates = 0;  ///< Of communicators.
  bool is_on = false;
};

MpiLog& mpi_log();

/// The log of one piece of work.
template <class Body>
MpiLog logged(const Body& body) {
  mpi_log() = {};
  mpi_log().is_on = true;
  body();
  mpi_log().is_on = false;
  return mpi_log();
}

}  // namespace riffle::test
