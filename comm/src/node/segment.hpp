#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <riffle/types.hpp>

#include "comm/src/node/areas.hpp"
#include "comm/src/system/setup_comm.hpp"

namespace riffle::detail {

/// Memory that a node's ranks share. It is private to the job, and has no name once it is mapped.
///
/// Each rank has a fixed area, which is there from the start, and an elastic one, which has
/// addresses from the start but gets pages only when its owner reserves them. Pages are always
/// reserved before they are touched, so a short /dev/shm is an error and never a SIGBUS.
class SharedSegment {
 public:
  /// Collective over the node. Null on all its ranks if any cannot have it; `why` then says why.
  /// The elastic areas may be made smaller than asked, alike on all ranks, to suit /dev/shm.
  static std::unique_ptr<SharedSegment> create(const SetupComm& node, Index fixed_bytes,
                                               Index elastic_bytes, std::string& why);

  SharedSegment() = default;
  SharedSegment(const SharedSegment&) = delete;
  SharedSegment& operator=(const SharedSegment&) = delete;
  ~SharedSegment();

  /// They start as zero bytes.
  Areas fixed_areas() const { return {base_, fixed_bytes_}; }
  std::byte* base() const { return base_; }
  std::byte* elastic_area() const { return base_ + elastic_start_; }
  Index elastic_bytes() const { return elastic_bytes_; }

  /// Gets the pages of part of this rank's elastic area. False if there are not enough.
  bool reserve(Index begin, Index end) const;
  void give_back(Index begin, Index end) const;

  static Index page_bytes();

 private:
  int descriptor_ = -1;
  std::byte* base_ = nullptr;
  Index mapped_bytes_ = 0;
  Index fixed_bytes_ = 0;
  Index elastic_start_ = 0;
  Index elastic_bytes_ = 0;
};

}  // namespace riffle::detail
