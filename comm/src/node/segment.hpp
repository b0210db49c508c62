#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <riffle/types.hpp>

#include "comm/src/node/areas.hpp"
#include "comm/src/system/setup_comm.hpp"

namespace riffle::detail {

/// Memory that a node's ranks share. It is private to the job, and has no name once it is mapped.
///
/// Each rank has a fixed area, of which the first part has pages from the start, and an elastic
/// one, which gets addresses in a process when that first uses them. A rank reserves its own pages.
/// They are reserved before they are touched, so a short /dev/shm is never a SIGBUS. MPI and NCCL
/// do not reserve theirs, so some room is always left for them.
class SharedSegment {
 public:
  /// Collective over the node. Null on all its ranks if any cannot have it; `why` then says why.
  /// The elastic areas may be made smaller than asked, alike on all ranks, to suit /dev/shm.
  static std::unique_ptr<SharedSegment> create(const SetupComm& node, Index first_bytes,
                                               Index optional_bytes, Index elastic_bytes,
                                               std::string& why);

  SharedSegment() = default;
  SharedSegment(const SharedSegment&) = delete;
  SharedSegment& operator=(const SharedSegment&) = delete;
  ~SharedSegment();

  /// They start as zero bytes.
  Areas fixed_areas() const { return {base_, fixed_bytes_}; }
  std::byte* base() const { return base_; }
  /// The most that an elastic area may have.
  Index elastic_bytes() const { return elastic_bytes_; }
  /// Where this rank's elastic area starts in the segment.
  Index elastic_start() const { return elastic_start(me_); }

  /// The address of a stretch of the segment, which is in a fixed area or in that rank's elastic
  /// one. It lasts as long as the segment. Throws `TransportError` if there is no address space.
  std::byte* address_of(int rank, Index offset, Index bytes) {
    if (offset < elastic_start(0)) return base_ + offset;
    offset -= elastic_start(rank);
    if (offset + bytes > elastic_[rank].bytes && !map_elastic(rank, offset + bytes))
      report_no_addresses();
    return elastic_[rank].data + offset;
  }

  /// Gets the pages of the optional part of this rank's fixed area. False if there are not enough.
  bool reserve_whole_fixed_area();
  /// Gets the pages of part of this rank's elastic area. False if there are not enough.
  bool reserve(Index begin, Index end);
  void give_back(Index begin, Index end) const;

  static Index page_bytes();

 private:
  struct Mapping {
    std::byte* data = nullptr;
    Index bytes = 0;
  };

  Index elastic_start(int rank) const { return ranks_ * fixed_bytes_ + rank * elastic_bytes_; }
  /// Empty if it fails.
  Mapping map(Index offset, Index bytes);
  bool map_elastic(int rank, Index bytes);
  [[noreturn]] static void report_no_addresses();

  int descriptor_ = -1;
  int ranks_ = 0;
  int me_ = 0;
  std::byte* base_ = nullptr;
  Index fixed_bytes_ = 0;
  Index first_bytes_ = 0;
  Index elastic_bytes_ = 0;
  std::vector<Mapping> elastic_;   ///< The longest of each rank's area.
  std::vector<Mapping> mappings_;  ///< All of them, since calls may be using the shorter ones.
};

}  // namespace riffle::detail
