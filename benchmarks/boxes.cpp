// Workloads that move strided boxes, and the ways to do so with MPI alone.
#include <algorithm>
#include <cstring>
#include <stdexcept>

#include <riffle/collectives.hpp>
#include <riffle/point_to_point.hpp>

#include "benchmarks/bench.hpp"
#include "benchmarks/widths.hpp"
#include "comm/src/system/mpi.hpp"

namespace riffle::bench {
namespace {

/// `count` runs of `run` bytes, from one rank's input to another's output.
struct Patch {
  Index from, from_stride, to, to_stride, run, count;
  Index bytes() const { return run * count; }
};

using Boxes = std::function<std::vector<Patch>(int sender, int receiver)>;

void copy_runs(std::byte* to, Index to_stride, const std::byte* from, Index from_stride,
               const Patch& box, bool streams) {
  Index run = box.run;
  Index count = box.count;
  if (to_stride == run && from_stride == run) run *= std::exchange(count, 1);
  if (streams && run % 64 == 0) {
    for (Index i = 0; i < count; ++i) stream_copy(to + i * to_stride, from + i * from_stride, run);
    return stream_fence();
  }
  with_width(run, [&](auto width) {
    for (Index i = 0; i < count; ++i)
      std::memcpy(to + i * to_stride, from + i * from_stride, width);
  });
}

class BoxBaselines {
 public:
  BoxBaselines(const Group& group, const Boxes& boxes, Bytes in, Bytes out)
      : in_(std::move(in)), out_(std::move(out)), own_(boxes(group.rank(), group.rank())) {
    for (int peer = 0; peer < group.size(); ++peer) {
      if (peer == group.rank()) continue;
      for (const Patch& box : boxes(peer, group.rank()))
        receives_.push_back(end(peer, box, box.to_stride));
      for (const Patch& box : boxes(group.rank(), peer))
        sends_.push_back(end(peer, box, box.from_stride));
    }
    for (const End& r : receives_) {
      MPI_Recv_init(landing(r), static_cast<int>(r.box.bytes()), MPI_BYTE, r.peer, 0,
                    MPI_COMM_WORLD, &persistent_.emplace_back());
    }
    for (const End& s : sends_) {
      MPI_Send_init(source(s), static_cast<int>(s.box.bytes()), MPI_BYTE, s.peer, 0, MPI_COMM_WORLD,
                    &persistent_.emplace_back());
    }
  }
  BoxBaselines(const BoxBaselines&) = delete;
  BoxBaselines& operator=(const BoxBaselines&) = delete;
  ~BoxBaselines() {
    for (MPI_Request& request : persistent_) MPI_Request_free(&request);
  }

  /// Packs what is not contiguous, and sends each box as one message.
  void packed(bool persistent) {
    MPI_Request* next = persistent_.data();
    for (const End& r : receives_) {
      persistent ? start(*next++) : receive(landing(r), r.box.bytes(), r.peer);
    }
    for (const End& s : sends_) {
      if (!s.dense)
        copy_runs(s.staging.data(), s.box.run, in_.data() + s.box.from, s.box.from_stride, s.box,
                  false);
      persistent ? start(*next++) : send(source(s), s.box.bytes(), s.peer);
    }
    finish();
    for (const End& r : receives_) {
      if (!r.dense)
        copy_runs(out_.data() + r.box.to, r.box.to_stride, r.staging.data(), r.box.run, r.box,
                  streams());
    }
  }

  void datatypes() {
    for (const End& r : receives_) receive(out_.data() + r.box.to, 1, r.peer, r.type.get());
    for (const End& s : sends_) send(in_.data() + s.box.from, 1, s.peer, s.type.get());
    finish();
  }

  /// For one box to each rank, all alike, with the runs for successive ranks side by side.
  void all_to_all() {
    const Patch& box = own_[0];
    if (!interleaved_) {
      MPI_Datatype type = MPI_DATATYPE_NULL;
      MPI_Type_create_resized(end(0, box, box.from_stride).type.get(), 0, box.run, &type);
      MPI_Type_commit(&type);
      interleaved_ = detail::Datatype(type);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ialltoall(in_.data(), 1, interleaved_.get(), out_.data(), static_cast<int>(box.bytes()),
                  MPI_BYTE, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

  void per_run() {
    for (const auto& [peer, box, dense, staging, type] : receives_) {
      for (Index i = 0; i < box.count; ++i)
        receive(out_.data() + box.to + i * box.to_stride, box.run, peer);
    }
    for (const auto& [peer, box, dense, staging, type] : sends_) {
      for (Index i = 0; i < box.count; ++i)
        send(in_.data() + box.from + i * box.from_stride, box.run, peer);
    }
    finish();
  }

 private:
  struct End {
    int peer;
    Patch box;
    bool dense;
    Bytes staging;
    detail::Datatype type;
  };

  static End end(int peer, const Patch& box, Index stride) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_hvector(static_cast<int>(box.count), static_cast<int>(box.run), stride,
                            MPI_BYTE, &type);
    MPI_Type_commit(&type);
    const bool dense = stride == box.run || box.count == 1;
    return {peer, box, dense, Bytes(dense ? 0 : box.bytes(), 0), detail::Datatype(type)};
  }

  std::byte* landing(const End& r) const {
    return r.dense ? out_.data() + r.box.to : r.staging.data();
  }
  std::byte* source(const End& s) const {
    return s.dense ? in_.data() + s.box.from : s.staging.data();
  }
  void start(MPI_Request& request) {
    MPI_Start(&request);
    requests_.push_back(request);
  }

  bool streams() const { return out_.size() >= large_output; }

  void send(const std::byte* data, Index count, int peer, MPI_Datatype type = MPI_BYTE) {
    MPI_Isend(data, static_cast<int>(count), type, peer, 0, MPI_COMM_WORLD,
              &requests_.emplace_back());
  }
  void receive(std::byte* data, Index count, int peer, MPI_Datatype type = MPI_BYTE) {
    MPI_Irecv(data, static_cast<int>(count), type, peer, 0, MPI_COMM_WORLD,
              &requests_.emplace_back());
  }

  /// Copies the own part straight to its place, and waits.
  void finish() {
    for (const Patch& box : own_) {
      copy_runs(out_.data() + box.to, box.to_stride, in_.data() + box.from, box.from_stride, box,
                streams());
    }
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

  Bytes in_;
  Bytes out_;
  std::vector<Patch> own_;
  std::vector<End> sends_;
  std::vector<End> receives_;
  std::vector<MPI_Request> requests_;
  std::vector<MPI_Request> persistent_;
  detail::Datatype interleaved_;
};

using Shape = std::vector<Index>;

/// A dense tensor of 2-byte elements. As `left`, it has its axes reversed over the same bytes.
struct Dense {
  Dense(Shape shape, bool left, std::uint64_t seed) : bytes(0, 0) {
    Shape strides(shape.size());
    Index size = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; size *= shape[axis]) strides[axis] = size;
    if (left)
      std::reverse(shape.begin(), shape.end()), std::reverse(strides.begin(), strides.end());
    bytes = Bytes(2 * size, seed);
    tensor = Tensor::wrap(reinterpret_cast<Half*>(bytes.data()), shape, strides, Memory::host,
                          left ? Layout::left : Layout::right);
  }

  Bytes bytes;
  Tensor tensor;
};

template <class Call>
Workload make(const Caller& caller, const Shape& in_shape, const Shape& out_shape, bool left,
              const Boxes& boxes, const Call& call, bool is_all_to_all = false) {
  const Group& group = caller.group;
  const Dense in(in_shape, left, group.rank() + 1);
  const Dense out(out_shape, left, 0);
  const auto mpi = std::make_shared<BoxBaselines>(group, boxes, in.bytes, out.bytes);
  Workload workload{out.bytes.size(),
                    caller.of([=](const Group& g) { return call(g, in.tensor, out.tensor); }),
                    {{"pack", [=] { mpi->packed(false); }},
                     {"persistent", [=] { mpi->packed(true); }},
                     {"datatypes", [=] { mpi->datatypes(); }}},
                    {},
                    [=] { out.bytes.clear(); },
                    [=] { return out.bytes.digest(); }};
  const std::vector<Patch> sample = boxes(0, 0);
  if (!sample.empty() && sample[0].run >= 1024 && sample[0].count <= 1 << 15)
    workload.baselines.push_back({"per run", [=] { mpi->per_run(); }});
  if (is_all_to_all) workload.baselines.push_back({"MPI_Ialltoall", [=] { mpi->all_to_all(); }});
  return workload;
}

}  // namespace

Workload zigzag_unshard(const Caller& caller, Index sequence) {
  const Group& group = caller.group;
  const Index chunks = Index{2} * group.size();
  sequence = (sequence + chunks - 1) / chunks * chunks;
  const Index chunk = sequence / chunks * 16 * 128 * 2;
  const Sharding zigzag = Sharding::zigzag(sequence, group.size());
  return make(
      caller, {2, sequence / group.size(), 16, 128}, {2, sequence, 16, 128}, false,
      [=](int sender, int) {
        return std::vector<Patch>{
            {0, 2 * chunk, sender * chunk, chunks * chunk, chunk, 2},
            {chunk, 2 * chunk, (chunks - 1 - sender) * chunk, chunks * chunk, chunk, 2}};
      },
      [=](const Group& g, const Tensor& in, const Tensor& out) {
        return unshard(g, zigzag, in, out, 1);
      });
}

Workload ulysses(const Caller& caller, Index sequence) {
  const Group& group = caller.group;
  const Index p = group.size();
  const Index heads = (32 + p - 1) / p;
  const Index run = heads * 128 * 2;
  return make(
      caller, {1, sequence, heads * p, 128}, {1, sequence * p, heads, 128}, false,
      [=](int sender, int receiver) {
        return std::vector<Patch>{
            {receiver * run, p * run, sender * sequence * run, run, run, sequence}};
      },
      [=](const Group& g, const Tensor& in, const Tensor& out) {
        return all_to_all(g, in, out, 2, 1);
      });
}

Workload overlapped_ulysses(const Caller& caller, Index bytes) {
  constexpr Index run = 4096;
  const Index p = caller.group.size();
  const Index sequence = std::max<Index>(bytes / (run * p), 1);
  return make(
      caller, {sequence, p, run / 2}, {sequence * p, 1, run / 2}, false,
      [=](int sender, int receiver) {
        return std::vector<Patch>{
            {receiver * run, p * run, sender * sequence * run, run, run, sequence}};
      },
      [=](const Group& g, const Tensor& in, const Tensor& out) {
        return all_to_all(g, in, out, 1, 0);
      },
      true);
}

Workload box_sweep(const Caller& caller, const std::string& operation, const Point& point) {
  const Group& group = caller.group;
  const int ranks = group.size();
  const Index p = ranks;
  const Index run = std::max<Index>(std::min(point.run_bytes, point.bytes / p) / 2 * 2, 2);
  const Index n = std::max<Index>(point.bytes / (run * p), 1);
  const Index e = run / 2;
  const bool left = point.left;
  const int rows = left ? 1 : 0;
  const int columns = 1 - rows;
  const auto when = [](bool sends, const Patch& box) {
    return sends ? std::vector{box} : std::vector<Patch>();
  };
  const auto interleaved = [=](int s, int) {
    return when(true, {0, run, s * run, p * run, run, n});
  };
  using T = const Tensor&;
  if (operation == "all_gather") {
    return make(caller, {n, e}, {n, p * e}, left, interleaved,
                [=](const Group& g, T in, T out) { return all_gather(g, in, out, columns); });
  }
  const Sharding striped = Sharding::striped(n * p * (operation == "reshard" ? p : 1), ranks);
  if (operation == "unshard") {
    return make(caller, {n, e}, {n * p, e}, left, interleaved,
                [=](const Group& g, T in, T out) { return unshard(g, striped, in, out, rows); });
  }
  if (operation == "reshard") {
    const Sharding blocks = Sharding::blocks(n * p * p, ranks);
    return make(
        caller, {n * p, e}, {n * p, e}, left,
        [=](int s, int r) { return when(true, {r * n * run, run, s * run, p * run, run, n}); },
        [=](const Group& g, T in, T out) { return reshard(g, striped, blocks, in, out, rows); });
  }
  if (operation == "all_to_all") {
    return make(
        caller, {n, p * e}, {n * p, e}, left,
        [=](int s, int r) { return when(true, {r * run, p * run, s * n * run, run, run, n}); },
        [=](const Group& g, T in, T out) { return all_to_all(g, in, out, columns, rows); });
  }
  if (operation == "gather") {
    return make(
        caller, {n, e}, {n, p * e}, left,
        [=](int s, int r) { return when(r == 0, interleaved(s, r)[0]); },
        [=](const Group& g, T in, T out) { return gather(g, in, out, 0, columns); });
  }
  if (operation == "scatter") {
    return make(
        caller, {n * p, p * e}, {n * p, e}, left,
        [=](int s, int r) { return when(s == 0, {r * run, p * run, 0, run, run, n * p}); },
        [=](const Group& g, T in, T out) { return scatter(g, in, out, 0, columns); });
  }
  if (operation != "shift") throw std::invalid_argument("there is no sweep named " + operation);
  const Patch whole{0, 0, 0, 0, n * p * run, 1};
  return make(
      caller, {n * p, e}, {n * p, e}, left,
      [=](int s, int r) { return when(r == (s + 1) % p, whole); },
      [=](const Group& g, T in, T out) { return shift(g, in, out); });
}

}  // namespace riffle::bench
