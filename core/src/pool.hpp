#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include <riffle/types.hpp>

#include "core/src/containers.hpp"

namespace riffle::detail {

enum class Space : std::uint8_t { host, pinned, device };

/// At least `bytes`, and the same for sizes that are close, so that one buffer serves them all.
Index size_class(Index bytes);

/// Uninitialised memory, aligned to a cache line or better.
class Buffer {
 public:
  Buffer() = default;
  /// Device memory is on the current device. Throws `TransportError` if there is not that much.
  Buffer(Space space, Index bytes);

  std::byte* data() const { return data_.get(); }
  Index size() const { return data_ ? data_.get_deleter().bytes : 0; }

 private:
  struct Free {
    Space space;
    int device;
    Index bytes;
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Free> data_{nullptr, Free{}};
};

/// Keeps buffers between calls, so that a repeated call allocates nothing. Thread-safe.
class Pool {
  struct Shelf;
  /// By size. A lease takes a buffer's node along, so that ending it allocates nothing.
  using Buffers = std::multimap<Index, Buffer>;

 public:
  /// A leased buffer, which may outlive the pool. End it only when no queued work can touch it.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&&) noexcept = default;
    Lease& operator=(Lease&& other) noexcept;
    ~Lease() {
      if (shelf_) end();
    }

    std::byte* data() const { return buffer_ ? buffer_.mapped().data() : nullptr; }
    Span<std::byte> bytes() const {
      return {data(), static_cast<std::size_t>(buffer_ ? buffer_.key() : 0)};
    }

   private:
    friend Pool;
    Lease(std::shared_ptr<Shelf> shelf, Buffers::node_type buffer);

    void end() noexcept;

    std::shared_ptr<Shelf> shelf_;
    Buffers::node_type buffer_;
  };

  explicit Pool(Space space);

  Lease lease(Index bytes);
  /// Frees the buffers that are not leased.
  void release();
  /// Bytes held, leased or not.
  Index bytes() const;

 private:
  Space space_;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace riffle::detail
