#include "comm/src/transport/bundles.hpp"

namespace riffle::detail {

std::byte* Bundles::End::grow(Index length, Pool& pool) {
  bytes = length;
  if (length > room) buffer = pool.lease(room = length);
  return buffer.data();
}

Bundles::Bundles(Connections& connections, Comparison& comparison, const Round& round, Pool& pool)
    : connections_(connections), comparison_(comparison), round_(round), pool_(pool) {
  for (const Hop& hop : round.sends) {
    const bool is_near = connections.writes_to(hop.peer);
    out_.push_back({hop.peer, is_near ? comparison.headers().reader(hop.peer) : 0});
  }
  for (const Hop& hop : round.receives) {
    in_.push_back({hop.peer, connections.writes_to(hop.peer)
                                 ? comparison.headers().writer(hop.peer)
                                 : comparison.messages().expect(hop.peer, 0, pool)});
  }
}

void Bundles::send(Relay& relay) {
  relay.sort_for(round_);
  for (std::size_t hop = 0; hop < out_.size(); ++hop) {
    End& out = out_[hop];
    const Index bytes = relay.bundle_bytes(hop);
    if (connections_.writes_to(out.peer)) {
      if (bytes == 0) continue;
      QueuedHeaders& headers = comparison_.headers();
      const Payload payload = connections_.queues->make_payload(bytes, headers.has_room(out.place));
      relay.write_bundle(hop, payload.data);
      headers.post(out.place, payload, bytes);
    } else if (bytes <= HeaderMessages::short_piggyback()) {
      relay.write_bundle(hop, comparison_.messages().make_piggyback(out.peer, bytes, pool_));
    } else {
      std::memcpy(comparison_.messages().make_piggyback(out.peer, sizeof bytes, pool_), &bytes,
                  sizeof bytes);
      relay.write_bundle(hop, out.grow(bytes, pool_));
      RIFFLE_MPI(MPI_Isend, out.buffer.data(), static_cast<int>(bytes), MPI_BYTE, out.peer,
                 bundle_tag, connections_.control, &out.request);
    }
  }
  for (End& in : in_) {
    in.is_done = false;
    in.bytes = 0;
  }
}

std::optional<Span<std::byte>> Bundles::bundle_from(End& in) {
  if (connections_.writes_to(in.peer)) {
    const Arrival& arrival = comparison_.headers().accepted(in.place);
    if (arrival) return Span<std::byte>(arrival.data, arrival.entry->payload_bytes());
    // Entries without payloads are let go of as soon as all have come.
    return comparison_.is_decided() ? std::optional(Span<std::byte>()) : std::nullopt;
  }
  if (in.bytes == 0) {
    const std::optional<Span<std::byte>> data = comparison_.messages().accepted(in.place);
    // No parcel is as short as a length.
    if (!data || data->size() != sizeof(Index)) return data;
    Index bytes = 0;
    std::memcpy(&bytes, data->begin(), sizeof bytes);
    RIFFLE_MPI(MPI_Irecv, in.grow(bytes, pool_), static_cast<int>(bytes), MPI_BYTE, in.peer,
               bundle_tag, connections_.control, &in.request);
  }
  if (!test(in.request)) return std::nullopt;
  return Span<std::byte>(in.buffer.data(), in.bytes);
}

Progress Bundles::receive(Relay& relay) {
  bool has_all = true;
  bool moved = false;
  for (End& in : in_) {
    if (in.is_done) continue;
    const std::optional<Span<std::byte>> bundle = bundle_from(in);
    if (bundle) relay.take(*bundle);
    in.is_done = bundle.has_value();
    moved = moved || in.is_done;
    has_all = has_all && in.is_done;
  }
  return progress_of(has_all, moved);
}

bool Bundles::delivered() {
  return std::all_of(out_.begin(), out_.end(), [](End& out) { return test(out.request); });
}

void Bundles::add_awaited(std::vector<int>& ranks) const {
  for (const RecycledVector<End>* ends : {&out_, &in_}) {
    for (const End& end : *ends) {
      if (end.request != MPI_REQUEST_NULL) ranks.push_back(end.peer);
    }
  }
}

void Bundles::cancel() noexcept {
  for (End& in : in_) {
    if (mpi_is_running()) cancel_receive(in.request);
  }
}

}  // namespace riffle::detail
