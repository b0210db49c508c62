// Workloads that send rows to their ranks, and the ways to do so with MPI alone.
#include <cstring>
#include <numeric>
#include <random>

#include <riffle/route.hpp>

#include "benchmarks/bench.hpp"
#include "benchmarks/widths.hpp"

namespace riffle::bench {
namespace {

/// Rows of one width. A `LayoutLeft` field is one of these for each of its columns.
struct Column {
  std::byte* home;  ///< In the order before the exchange.
  std::byte* away;
  Index width;
};

class RowBaselines {
 public:
  RowBaselines(const Group& group, const std::vector<int>& destinations, const Route& route)
      : me_(group.rank()),
        sent_(route.send_counts()),
        received_(route.recv_counts()),
        rows_(group.size()),
        starts_(group.size()) {
    for (std::size_t row = 0; row < destinations.size(); ++row)
      rows_[destinations[row]].push_back(static_cast<int>(row));
    std::exclusive_scan(received_.begin(), received_.end(), starts_.begin(), Index{0});
    leaving_ = route.rows_in() - sent_[me_];
    arriving_ = route.rows_out() - sent_[me_];
  }

  void prepare(std::vector<Column> columns, Index output_bytes) {
    columns_ = std::move(columns);
    for (const Column& column : columns_) row_bytes_ += column.width;
    out_ = Bytes(leaving_ * row_bytes_, 0);
    in_ = Bytes(arriving_ * row_bytes_, 0);
    streams_ = output_bytes >= large_output;
  }

  /// One all-to-all for each field, received in place. Own rows go straight to theirs.
  void per_field() {
    for (const Column& column : columns_) {
      Counts counts(peers());
      Index at = 0;
      for (int peer = 0; peer < peers(); ++peer) {
        if (peer == me_) continue;
        counts.set(peer, at, sent_[peer] * column.width, starts_[peer] * column.width,
                   received_[peer] * column.width);
        at += gather(out_.data() + at, column, peer, false);
      }
      counts.all_to_all(out_.data(), column.away);
      gather(column.away + starts_[me_] * column.width, column, me_, streams_);
    }
  }

  /// One all-to-all for everything, and then a copy to each field.
  void packed() {
    Counts counts(peers());
    Index at = 0;
    Index arrives_at = 0;
    for (int peer = 0; peer < peers(); ++peer) {
      if (peer == me_) continue;
      counts.set(peer, at, sent_[peer] * row_bytes_, arrives_at, received_[peer] * row_bytes_);
      for (const Column& column : columns_) at += gather(out_.data() + at, column, peer, false);
      arrives_at += received_[peer] * row_bytes_;
    }
    counts.all_to_all(out_.data(), in_.data());
    at = 0;
    for (int peer = 0; peer < peers(); ++peer) {
      for (const Column& column : columns_) {
        std::byte* const to = column.away + starts_[peer] * column.width;
        if (peer == me_) {
          gather(to, column, peer, streams_);
        } else {
          std::memcpy(to, in_.data() + at, received_[peer] * column.width);
          at += received_[peer] * column.width;
        }
      }
    }
  }

  /// Each field goes back from where it is, and is added to its rows as `float`.
  void add_back() {
    for (const Column& column : columns_) {
      Counts counts(peers());
      Index at = 0;
      for (int peer = 0; peer < peers(); ++peer) {
        if (peer == me_) continue;
        counts.set(peer, starts_[peer] * column.width, received_[peer] * column.width, at,
                   sent_[peer] * column.width);
        at += sent_[peer] * column.width;
      }
      counts.all_to_all(column.away, out_.data());
      at = 0;
      for (int peer = 0; peer < peers(); ++peer) {
        add(column, peer == me_ ? column.away + starts_[me_] * column.width : out_.data() + at,
            peer);
        if (peer != me_) at += sent_[peer] * column.width;
      }
    }
  }

  /// One all-to-all takes all fields back.
  void packed_back() {
    Counts counts(peers());
    Index at = 0;
    Index returns_at = 0;
    for (int peer = 0; peer < peers(); ++peer) {
      if (peer == me_) continue;
      counts.set(peer, at, received_[peer] * row_bytes_, returns_at, sent_[peer] * row_bytes_);
      for (const Column& column : columns_) {
        const Index bytes = received_[peer] * column.width;
        std::memcpy(in_.data() + at, column.away + starts_[peer] * column.width, bytes);
        at += bytes;
      }
      returns_at += sent_[peer] * row_bytes_;
    }
    counts.all_to_all(in_.data(), out_.data());
    at = 0;
    for (int peer = 0; peer < peers(); ++peer) {
      for (const Column& column : columns_) {
        add(column, peer == me_ ? column.away + starts_[me_] * column.width : out_.data() + at,
            peer);
        if (peer != me_) at += sent_[peer] * column.width;
      }
    }
  }

 private:
  struct Counts {
    explicit Counts(int ranks) : send_at(ranks), send(ranks), receive_at(ranks), receive(ranks) {}
    void set(int peer, Index from, Index out, Index to, Index in) {
      send_at[peer] = static_cast<int>(from);
      send[peer] = static_cast<int>(out);
      receive_at[peer] = static_cast<int>(to);
      receive[peer] = static_cast<int>(in);
    }
    void all_to_all(const std::byte* from, std::byte* to) const {
      MPI_Alltoallv(from, send.data(), send_at.data(), MPI_BYTE, to, receive.data(),
                    receive_at.data(), MPI_BYTE, MPI_COMM_WORLD);
    }
    std::vector<int> send_at, send, receive_at, receive;
  };

  int peers() const { return static_cast<int>(rows_.size()); }

  Index gather(std::byte* to, const Column& column, int peer, bool streams) const {
    const std::byte* const from = column.home;
    with_width(column.width, [&](auto width) {
      if (streams && width % 64 == 0) {
        for (const int row : rows_[peer])
          stream_copy(to, from + row * Index{width}, width), to += width;
        return stream_fence();
      }
      for (const int row : rows_[peer])
        std::memcpy(to, from + row * Index{width}, width), to += width;
    });
    return sent_[peer] * column.width;
  }

  void add(const Column& column, const std::byte* from, int peer) const {
    with_width(column.width, [&](auto width) {
      const auto* terms = reinterpret_cast<const float*>(from);
      for (const int row : rows_[peer]) {
        auto* const sums = reinterpret_cast<float*>(column.home + row * Index{width});
        for (Index i = 0; i < width / 4; ++i) sums[i] += terms[i];
        terms += width / 4;
      }
    });
  }

  int me_;
  std::vector<Index> sent_;
  std::vector<Index> received_;
  std::vector<std::vector<int>> rows_;
  std::vector<Index> starts_;
  bool streams_ = false;
  Index leaving_ = 0;
  Index arriving_ = 0;
  Index row_bytes_ = 0;
  std::vector<Column> columns_;
  Bytes out_{0, 0};
  Bytes in_{0, 0};
};

struct Field {
  ElementType type;
  Index columns;
};

/// A share `leaving` of the rows go to another rank; a negative one means any rank, uniformly.
Workload make(const Caller& caller, Index rows, const std::vector<Field>& fields, double leaving,
              bool left, bool back) {
  const Group& group = caller.group;
  std::mt19937_64 random(group.rank());
  std::vector<int> destinations(rows, group.rank());
  for (int& rank : destinations) {
    if (leaving < 0) {
      rank = static_cast<int>(random() % group.size());
    } else if (group.size() > 1 && std::bernoulli_distribution(leaving)(random)) {
      rank = static_cast<int>((rank + 1 + random() % (group.size() - 1)) % group.size());
    }
  }
  const Route route = Route::by_destination(group, destinations);
  std::vector<Bytes> homes, aways;
  std::vector<Tensor> home, away;
  std::vector<Column> columns;
  Index bytes = 0;
  for (const Field& field : fields) {
    const auto add = [&](Index n, std::vector<Bytes>& memory, std::vector<Tensor>& tensors) {
      std::byte* const data =
          memory.emplace_back(n * field.columns * field.type.size, random()).data();
      tensors.push_back(Tensor::wrap(data, field.type, {n, field.columns},
                                     {left ? 1 : field.columns, left ? n : 1}, Memory::host,
                                     left ? Layout::left : Layout::right));
      return data;
    };
    std::byte* const from = add(rows, homes, home);
    std::byte* const to = add(route.rows_out(), aways, away);
    const Index width = field.type.size * (left ? 1 : field.columns);
    for (Index c = 0; c < (left ? field.columns : 1); ++c) {
      columns.push_back({from + c * rows * width, to + c * route.rows_out() * width, width});
    }
    bytes += (back ? homes : aways).back().size();
  }
  const auto mpi = std::make_shared<RowBaselines>(group, destinations, route);
  mpi->prepare(columns, bytes);

  Workload workload;
  workload.output_bytes = bytes;
  workload.reset = [=] {
    for (const Bytes& output : back ? homes : aways) output.clear();
  };
  workload.digest = [=] {
    std::uint64_t digest = 0;
    for (const Bytes& output : back ? homes : aways) digest = digest * 31 + output.digest();
    return digest;
  };
  if (back) {
    workload.riffle =
        caller.of([=](const Group& g) { return exchange_back(g, route, away, home); });
    workload.baselines = {{"per field", [=] { mpi->add_back(); }},
                          {"pack", [=] { mpi->packed_back(); }}};
    return workload;
  }
  workload.riffle = caller.of([=](const Group& g) { return exchange(g, route, home, away); });
  workload.baselines = {{"per field", [=] { mpi->per_field(); }}, {"pack", [=] { mpi->packed(); }}};
  workload.extras = {{"route", [=] { Route::by_destination(group, destinations); }}};
  return workload;
}

constexpr ElementType f32 = element_type_of<float>();
constexpr ElementType f64 = element_type_of<double>();
constexpr ElementType i64 = element_type_of<std::int64_t>();

}  // namespace

Workload splats(const Caller& caller, Index rows) {
  return make(caller, rows, {{f32, 3}, {f32, 4}, {f32, 3}, {f32, 1}, {f32, 48}, {i64, 1}}, -1,
              false, false);
}

Workload particles(const Caller& caller, Index rows) {
  return make(caller, rows, {{f64, 3}, {f64, 3}, {i64, 1}, {element_type_of<int>(), 1}}, 0.05,
              false, false);
}

Workload row_sweep(const Caller& caller, bool back, const Point& point) {
  const Index columns = std::max<Index>(std::min(point.run_bytes, point.bytes) / 4, 1);
  return make(caller, std::max<Index>(point.bytes / (4 * columns), 1), {{f32, columns}}, -1,
              point.left, back);
}

}  // namespace riffle::bench
