#pragma once

#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "comm/src/system/overflow.hpp"
#include "comm/src/system/parcel_store.hpp"
#include "comm/src/system/segment.hpp"

namespace riffle::detail {

/// Calls are in order within a channel, and have no order between channels.
enum class Channel : std::uint8_t {
  collective,
  point_to_point,
  reply  ///< From a `recv` to its `send`, when they are compared before any data moves.
};

inline constexpr int channels = 3;

/// Space for the data that goes with one or more letters.
struct Parcel {
  Enclosure enclosure = Enclosure::none;
  std::byte* data = nullptr;
  Index bytes = 0;
  ParcelStore* store = nullptr;  ///< If it is `stored`,
  Index offset = 0;              ///< and the stretch of that store which its letters hold.
  Index held_bytes = 0;
  std::shared_ptr<const Pool::Lease> buffer;  ///< If it goes `by_message`.
  std::optional<Index> loan = std::nullopt;   ///< If it is lent, as in `Letter::Slip`.
};

/// A letter that has come.
struct Arrival {
  explicit operator bool() const { return letter != nullptr; }
  /// How much of its parcel can be read.
  Index ready() const {
    return letter->enclosure == Enclosure::stored
               ? letter->slip().ready.load(std::memory_order_acquire)
               : letter->parcel_bytes();
  }
  /// Whether some of its parcel may be read from the writer's own memory.
  bool is_on_offer() const {
    return letter->enclosure == Enclosure::stored && letter->slip().offer.is_open();
  }

  const Letter* letter = nullptr;
  const std::byte* data = nullptr;
  bool overflowed = false;
};

/// Carries letters between the ranks of a node, which it knows by their local ranks. Posting never
/// waits and never fails for want of room, and a reader needs nothing more of the writer.
class Mailbox {
 public:
  /// Of each rank's fixed area.
  static Index area_bytes(int ranks);
  /// The store for small parcels, which is part of that area.
  static constexpr Index small_store_bytes = Index{256} << 10;
  /// How many letters from one rank to another can be unreleased in each channel.
  static int depth(int ranks);

  Mailbox(const SharedSegment& segment, Areas areas, MPI_Comm node, Pool& pool);

  Outbox& outbox(Channel channel, int reader) { return outboxes_[index(channel, reader)]; }
  Inbox& inbox(Channel channel, int writer) { return inboxes_[index(channel, writer)]; }

  /// Space to pack into. `has_room` says whether all its readers' outboxes have room. Post its
  /// letters before making another.
  Parcel make_parcel(Index bytes, bool has_room) {
    if (bytes > Letter::most_inside) return place_parcel(bytes, has_room);
    return {Enclosure::inside, draft_.data(), bytes, nullptr, 0, 0, nullptr};
  }
  /// A stretch of the large store, if there is room. It may be cut into several parcels, which then
  /// hold all of it. Post all their letters before storing anything else.
  std::optional<Parcel> make_stretch(Index bytes);

  /// `ready` bytes of the parcel have been packed, which must be all unless it is `stored`. Returns
  /// the letter if it is in shared memory, where it stays until it has been released.
  Letter* post(Channel channel, int reader, const Header& header, const Parcel& parcel,
               Index ready) {
    Outbox& box = outbox(channel, reader);
    if (parcel.enclosure == Enclosure::by_message || !box.has_room()) {
      divert(channel, reader, header, parcel);
      return nullptr;
    }
    if (parcel.store != nullptr) {
      parcel.store->claim(parcel.offset, parcel.held_bytes, box, box.posted() + 1);
    }
    Letter& letter = box.next();
    write(letter, header, parcel, ready);
    box.post();
    return &letter;
  }

  Arrival find(Channel channel, int writer, std::uint64_t number) {
    const Inbox& box = inbox(channel, writer);
    if (const Letter* const letter = box.find(number)) {
      const bool stored = letter->enclosure == Enclosure::stored;
      return {letter, stored ? segment_.base() + letter->slip().offset : letter->contents.data()};
    }
    const Overflow::Received* const late = overflow_.find(
        static_cast<int>(channel), writer, static_cast<std::uint32_t>(number), box.diverted());
    if (late == nullptr) return {};
    const bool inside = late->envelope.letter.enclosure == Enclosure::inside;
    return {&late->envelope.letter,
            inside ? late->envelope.letter.contents.data() : late->parcel.data(), true};
  }

  void release(Channel channel, int writer, std::uint64_t number, const Arrival& arrival) {
    if (arrival.overflowed) {
      overflow_.release(static_cast<int>(channel), writer, static_cast<std::uint32_t>(number));
    }
    inbox(channel, writer).release(number);
  }

  /// Moves along what has overflowed. Cheap when nothing has.
  void poll() {
    overflow_.poll();
    if (touched_bytes_ > reserved_bytes_) give_back_pages();
  }

  /// The most that large parcels may take.
  Index large_store_limit() const { return segment_.elastic_bytes(); }
  Index reserved_bytes() const { return reserved_bytes_; }
  /// Tries to have that much for large parcels. False if it cannot.
  bool reserve(Index bytes);
  /// Frees it again. What a reader has still to read goes later, in `poll`.
  void release_buffers();

 private:
  static int index(Channel channel, int rank) {
    return rank * channels + static_cast<int>(channel);
  }

  // In one burst, since a reader that is polling takes the line away between stores that lag.
  void write(Letter& letter, const Header& header, const Parcel& parcel, Index ready) const {
    const bool inside = parcel.enclosure == Enclosure::inside;
    if (inside && parcel.bytes > Letter::inside_first_line) {
      std::memcpy(letter.contents.data(), parcel.data, Letter::most_inside);
    } else if (inside) {
      std::memcpy(letter.contents.data(), parcel.data, Letter::inside_first_line);
    } else if (parcel.enclosure != Enclosure::none) {
      letter.slip().bytes = parcel.bytes;
      letter.slip().offset = parcel.store != nullptr ? parcel.data - segment_.base() : 0;
      letter.slip().ready.store(ready, std::memory_order_relaxed);
      letter.slip().offer.reset(parcel.loan.has_value());
      if (parcel.loan) letter.slip().loan = *parcel.loan;
    }
    letter.withdrawn.store(false, std::memory_order_relaxed);
    letter.enclosure = parcel.enclosure;
    letter.inside_bytes = static_cast<std::uint8_t>(inside ? parcel.bytes : 0);
    letter.header = header;
  }

  Parcel place_parcel(Index bytes, bool has_room);
  void divert(Channel channel, int reader, const Header& header, const Parcel& parcel);
  void give_back_pages();

  const SharedSegment& segment_;
  Pool& pool_;
  std::vector<Outbox> outboxes_;
  std::vector<Inbox> inboxes_;
  std::byte* small_area_;
  ParcelStore small_store_;
  ParcelStore large_store_;
  Index reserved_bytes_ = 0;  ///< Of the elastic area, which is the large store.
  Index touched_bytes_ = 0;   ///< How much of it may still have pages.
  Overflow overflow_;
  alignas(16) std::array<std::byte, Letter::most_inside> draft_{};
};

}  // namespace riffle::detail
