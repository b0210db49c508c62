#pragma once

#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "comm/src/system/mpi.hpp"
#include "comm/src/system/watchdog.hpp"

namespace riffle::detail {

/// The collectives with which the ranks of a communicator set something up. Each throws `Timeout`
/// if a rank is missing, except for the splits, which MPI has only in blocking form and which the
/// watchdog watches. The communicators that it makes return errors instead of aborting.
class SetupComm {
 public:
  SetupComm(MPI_Comm comm, Seconds timeout, Describe describe = {})
      : comm_(comm), timeout_(timeout), describe_(std::move(describe)) {}

  /// The same terms among other ranks.
  SetupComm of(MPI_Comm other) const { return {other, timeout_, describe_}; }
  /// For ranks that are known to have come. Their steps of set-up can take seconds, however short
  /// the timeout of their calls is.
  SetupComm patient() const { return {comm_, std::max(timeout_, Seconds(5)), describe_}; }

  MPI_Comm comm() const { return comm_; }
  Seconds timeout() const { return timeout_; }
  int rank() const { return rank_in(comm_); }
  int size() const { return size_of_comm(comm_); }

  void barrier(const char* awaited = "the other ranks") const;
  Index smallest(Index value) const;
  /// It wraps round.
  Index sum(Index value) const;
  /// Entry r goes to rank r.
  std::vector<Index> all_to_all(std::vector<Index> values) const;
  bool all(bool value) const { return smallest(value ? 1 : 0) == 1; }
  std::string broadcast(std::string text, int root) const;
  std::vector<std::string> all_gather(const std::string& text) const;

  template <class Value, class = std::enable_if_t<std::is_trivially_copyable_v<Value>>>
  Value broadcast(Value value, int root) const {
    std::memcpy(&value, broadcast(bytes_of(value), root).data(), sizeof value);
    return value;
  }
  template <class Value, class = std::enable_if_t<std::is_trivially_copyable_v<Value>>>
  std::vector<Value> all_gather(const Value& value) const {
    std::vector<Value> values(size());
    const std::string all = all_gather_equal(bytes_of(value));
    std::memcpy(values.data(), all.data(), all.size());
    return values;
  }

  Communicator duplicate() const;
  /// Null for a negative color.
  Communicator split(int color, int key) const;
  /// Only those ranks take part, and are numbered in that order.
  Communicator among(const std::vector<int>& ranks) const;
  /// The ranks that share memory with this one, in the same order.
  Communicator split_by_node() const;

 private:
  template <class Value>
  static std::string bytes_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
  }
  std::string all_gather_equal(const std::string& bytes) const;
  /// Calls `start(data, request)` and waits. MPI keeps `data` if that times out.
  template <class Data, class Start>
  Data complete(Data data, const Start& start, const char* awaited = "the other ranks") const;

  MPI_Comm comm_;
  Seconds timeout_;
  Describe describe_;
};

}  // namespace riffle::detail
