// The workloads of meshes and particles, and the ways to do them with MPI alone.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include <riffle/route.hpp>

#include "benchmarks/bench.hpp"
#include "benchmarks/widths.hpp"

namespace riffle::bench {
namespace {

/// Persistent sends or receives.
class Requests {
 public:
  Requests() = default;
  Requests(const Requests&) = delete;
  Requests& operator=(const Requests&) = delete;
  ~Requests() {
    for (MPI_Request& request : requests_) MPI_Request_free(&request);
  }

  void add(bool sending, std::byte* data, Index bytes, int peer, int tag) {
    if (bytes == 0) return;
    MPI_Request* const request = &requests_.emplace_back();
    const auto count = static_cast<int>(bytes);
    sending ? MPI_Send_init(data, count, MPI_BYTE, peer, tag, MPI_COMM_WORLD, request)
            : MPI_Recv_init(data, count, MPI_BYTE, peer, tag, MPI_COMM_WORLD, request);
  }
  void start() {
    if (!requests_.empty()) MPI_Startall(static_cast<int>(requests_.size()), requests_.data());
  }
  void wait() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  std::vector<MPI_Request> requests_;
};

void pack_rows(std::byte* to, const std::byte* field, Index bytes, const std::vector<int>& rows) {
  with_width(bytes, [&](auto width) {
    for (const int row : rows) std::memcpy(to, field + row * Index{width}, width), to += width;
  });
}

void unpack_rows(std::byte* field, const std::byte* from, Index bytes,
                 const std::vector<int>& rows) {
  with_width(bytes, [&](auto width) {
    for (const int row : rows) std::memcpy(field + row * Index{width}, from, width), from += width;
  });
}

/// The positions that a rank needs of the others' rows, or of its own if it is alone. They ascend,
/// so that MPI can receive them in place.
std::vector<Index> ghosts_of(int rank, int ranks, Index rows, Index count) {
  std::mt19937_64 random(rank);
  std::vector<Index> all(rows * std::max(ranks - 1, 1));
  std::iota(all.begin(), all.end(), 0);
  std::vector<Index> positions(count);
  std::sample(all.begin(), all.end(), positions.begin(), count, random);
  for (Index& position : positions) position += ranks > 1 && position >= rank * rows ? rows : 0;
  return positions;
}

/// Migration by hand, which gives the rows the same order as Riffle does.
class Migrator {
 public:
  Migrator(int me, const std::vector<int>& destinations, const Route& route,
           const std::vector<Bytes>& fields, std::vector<Index> widths)
      : fields_(fields),
        widths_(std::move(widths)),
        sends_(fields.size()),
        receives_(fields.size()) {
    const auto ranks = static_cast<int>(route.send_counts().size());
    std::vector<int> places;
    for (int peer = 0; peer < ranks; ++peer) {
      for (int row = 0; row < route.rows_in(); ++row) {
        if (destinations[row] != peer) continue;
        if (peer != me) leaving_.push_back(row);
        if (peer != me && row < route.rows_out()) places.push_back(row);
        if (peer == me && row >= route.rows_out()) moving_.push_back(row);
      }
    }
    for (auto row = static_cast<int>(route.rows_in()); row < route.rows_out(); ++row)
      places.push_back(row);
    arriving_.assign(places.begin(), places.end() - static_cast<Index>(moving_.size()));
    vacant_.assign(places.end() - static_cast<Index>(moving_.size()), places.end());

    for (std::size_t f = 0; f < fields.size(); ++f) {
      std::byte* out =
          out_.emplace_back(static_cast<Index>(leaving_.size()) * widths_[f], 0).data();
      std::byte* in = in_.emplace_back(static_cast<Index>(arriving_.size()) * widths_[f], 0).data();
      for (int peer = 0; peer < ranks; ++peer) {
        if (peer == me) continue;
        const Index sent = route.send_counts()[peer] * widths_[f];
        const Index received = route.recv_counts()[peer] * widths_[f];
        sends_[f].add(true, std::exchange(out, out + sent), sent, peer, static_cast<int>(f));
        receives_[f].add(false, std::exchange(in, in + received), received, peer,
                         static_cast<int>(f));
      }
    }
  }

  /// Packs all fields, and then unpacks all.
  void all_at_once() {
    for (std::size_t f = 0; f < fields_.size(); ++f) send(f);
    for (std::size_t f = 0; f < fields_.size(); ++f) receive(f);
  }
  /// Finishes each field while the rows that it has just read are still in cache.
  void field_by_field() {
    for (std::size_t f = 0; f < fields_.size(); ++f) send(f), receive(f);
  }

 private:
  void send(std::size_t f) {
    receives_[f].start();
    pack_rows(out_[f].data(), fields_[f].data(), widths_[f], leaving_);
    sends_[f].start();
  }

  void receive(std::size_t f) {
    std::byte* const field = fields_[f].data();
    const Index width = widths_[f];
    receives_[f].wait();
    unpack_rows(field, in_[f].data(), width, arriving_);
    for (std::size_t i = 0; i < moving_.size(); ++i) {
      std::memcpy(field + vacant_[i] * width, field + moving_[i] * width, width);
    }
    sends_[f].wait();
  }

  std::vector<Bytes> fields_, out_, in_;
  std::vector<Index> widths_;
  std::vector<int> leaving_, arriving_, moving_, vacant_;
  std::vector<Requests> sends_, receives_;
};

}  // namespace

Workload ghosts(const Caller& caller, Index rows, Index count) {
  constexpr Index width = 3 * sizeof(double);
  const int me = caller.group.rank();
  const int ranks = caller.group.size();
  const Route route = Route::by_request(caller.group, Sharding::blocks(rows * ranks, ranks),
                                        ghosts_of(me, ranks, rows, count));
  const Bytes own(rows * width, me + 1);
  const Bytes arrived(count * width, 0);
  std::vector<int> wanted;
  for (int peer = 0; peer < ranks; ++peer) {
    for (const Index position : ghosts_of(peer, ranks, rows, count)) {
      if (position / rows == me) wanted.push_back(static_cast<int>(position % rows));
    }
  }
  const Bytes packed(static_cast<Index>(wanted.size()) * width, 0);
  const auto sends = std::make_shared<Requests>();
  const auto receives = std::make_shared<Requests>();
  std::byte* out = packed.data();
  std::byte* in = arrived.data();
  for (int peer = 0; peer < ranks; ++peer) {
    const Index sent = route.send_counts()[peer] * width;
    const Index received = route.recv_counts()[peer] * width;
    sends->add(true, std::exchange(out, out + sent), sent, peer, 0);
    receives->add(false, std::exchange(in, in + received), received, peer, 0);
  }

  const auto as_rows = [](const Bytes& bytes) {
    return Tensor::wrap(reinterpret_cast<double*>(bytes.data()), {bytes.size() / width, 3}, {3, 1});
  };
  Workload workload;
  workload.output_bytes = arrived.size();
  workload.reset = [=] { arrived.clear(); };
  workload.digest = [=] { return arrived.digest(); };
  workload.riffle = caller.of([=, from = as_rows(own), to = as_rows(arrived)](const Group& g) {
    return exchange(g, route, from, to);
  });
  workload.baselines = {{"pack", [=] {
                           receives->start();
                           pack_rows(packed.data(), own.data(), width, wanted);
                           sends->start();
                           receives->wait();
                           sends->wait();
                         }}};
  return workload;
}

Workload migration(const Caller& caller, Index rows) {
  const int me = caller.group.rank();
  const int ranks = caller.group.size();
  std::mt19937_64 random(me);
  std::vector<int> destinations(rows, me);
  for (int& rank : destinations) {
    if (ranks == 1 || !std::bernoulli_distribution(0.05)(random)) continue;
    rank = static_cast<int>((me + 1 + random() % (ranks - 1)) % ranks);
  }
  const Route route = Route::by_destination(caller.group, destinations);
  const Index room = std::max(rows, route.rows_out());
  const std::vector<Index> widths{24, 24, 8, 4};
  std::vector<Bytes> fields;
  std::vector<Tensor> tensors;
  for (const Index width : widths) {
    std::byte* const data = fields.emplace_back(room * width, 0).data();
    tensors.push_back(
        Tensor::wrap(reinterpret_cast<float*>(data), {room, width / 4}, {width / 4, 1}));
  }
  const auto mpi = std::make_shared<Migrator>(me, destinations, route, fields, widths);

  Workload workload;
  workload.output_bytes = (route.rows_out() - route.recv_counts()[me]) * 60;
  workload.reset = [=] {
    for (const Bytes& field : fields) {
      std::memcpy(field.data(), Bytes(field.size(), me + 1).data(), field.size());
    }
  };
  workload.digest = [=] {
    std::uint64_t digest = 0;
    for (const Bytes& field : fields) digest = digest * 31 + field.digest();
    return digest;
  };
  workload.riffle = caller.of([=](const Group& g) { return migrate(g, route, tensors); });
  workload.baselines = {{"pack", [=] { mpi->all_at_once(); }},
                        {"per field", [=] { mpi->field_by_field(); }}};
  return workload;
}

}  // namespace riffle::bench
