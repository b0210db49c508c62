// The ghosts of a refined grid, with an array u(i, j, k, variable) for each box, and exact sums.
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <random>

#include <riffle/box_route.hpp>
#include <riffle/reductions.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

/// Each rank has 32 boxes of each level. The coarse level is periodic. The fine one covers the
/// middle of it on the first two axes, and each rank's fine boxes lie over the coarse ones of
/// another.
class Hierarchy {
 public:
  static constexpr Index width = 2;
  static constexpr Index variables = 5;
  static constexpr int boxes_of_a_level = 32;
  using Triple = std::array<Index, 3>;
  struct Patch {
    Triple begin;
    Triple size;
    int rank;
    int array;
  };

  explicit Hierarchy(int ranks) : period_{80, 80, Index{40} * ranks} {
    constexpr std::array<Index, 5> cuts{0, 8, 40, 56, 80};
    for (int level = 0; level < 2; ++level) {
      for (int n = 0; n < boxes_of_a_level * ranks; ++n) {
        const int i = n % 4;
        const int j = n / 4 % 4;
        const int k = n / 16;
        levels_[level].push_back(
            {{cuts[i], cuts[j], Index{k} / 2 * 40 + Index{k} % 2 * 8},
             {cuts[i + 1] - cuts[i], cuts[j + 1] - cuts[j], k % 2 == 0 ? 8 : 32},
             (k / 2 + level) % ranks,
             level * boxes_of_a_level + n % boxes_of_a_level});
      }
    }
  }

  std::vector<Patch> patches_of(int rank) const {
    std::vector<Patch> own;
    for (const std::vector<Patch>& level : levels_) {
      std::copy_if(level.begin(), level.end(), std::back_inserter(own),
                   [&](const Patch& patch) { return patch.rank == rank; });
    }
    return own;
  }

  /// Ghosts beyond the fine level get the coarse cells from which a code would interpolate them.
  std::vector<BoxCopy> copies_of(int rank) const {
    std::vector<BoxCopy> copies;
    for (const Patch& patch : patches_of(rank)) {
      const bool is_fine = patch.array >= boxes_of_a_level;
      for (Index way = 0; way < 27; ++way) {
        const Triple side{way % 3, way / 3 % 3, way / 9};
        Triple at{};
        Patch wanted = patch;
        bool is_beyond = false;
        for (int a = 0; a < 3; ++a) {
          at[a] = side[a] == 0 ? 0 : side[a] == 1 ? width : width + patch.size[a];
          wanted.size[a] = side[a] == 1 ? patch.size[a] : width;
          wanted.begin[a] += at[a] - width;
          is_beyond =
              is_beyond || (is_fine && a < 2 && (wanted.begin[a] < 0 || wanted.begin[a] >= 80));
        }
        for (int a = 0; a < 3; ++a) {
          if (is_beyond) wanted.begin[a] = wanted.begin[a] / 2 + (a < 2 ? 20 : 0);
          if (is_beyond) wanted.size[a] /= 2;
          wanted.begin[a] = (wanted.begin[a] + period_[a]) % period_[a];
        }
        if (way != 13) add_copies(copies, levels_[is_fine && !is_beyond ? 1 : 0], wanted, at);
      }
    }
    return copies;
  }

 private:
  static void add_copies(std::vector<BoxCopy>& copies, const std::vector<Patch>& level,
                         const Patch& wanted, const Triple& at) {
    for (const Patch& source : level) {
      BoxCopy copy{source.rank, source.array, {}, wanted.array, {}};
      for (int a = 0; a < 3; ++a) {
        const Index begin = std::max(wanted.begin[a], source.begin[a]);
        const Index end =
            std::min(wanted.begin[a] + wanted.size[a], source.begin[a] + source.size[a]);
        if (begin >= end) break;
        copy.source.begin.push_back(begin - source.begin[a] + width);
        copy.source.end.push_back(end - source.begin[a] + width);
        copy.target.begin.push_back(begin - wanted.begin[a] + at[a]);
        copy.target.end.push_back(end - wanted.begin[a] + at[a]);
      }
      if (copy.source.begin.size() == 3) copies.push_back(copy);
    }
  }

  Triple period_;
  std::array<std::vector<Patch>, 2> levels_;
};

/// One buffer for each peer, with persistent requests, and direct copies between a rank's own
/// boxes.
class RefinedBaseline {
 public:
  explicit RefinedBaseline(const Group& group) {
    const Hierarchy hierarchy(group.size());
    for (const Hierarchy::Patch& patch : hierarchy.patches_of(group.rank())) {
      std::vector<Index> extents(4, Hierarchy::variables);
      std::vector<Index> strides(5, 1);
      for (int a = 0; a < 4; ++a) {
        if (a < 3) extents[a] = patch.size[a] + 2 * Hierarchy::width;
        strides[a + 1] = strides[a] * extents[a];
      }
      const Bytes& memory = memory_.emplace_back(8 * strides.back(), 0);
      strides.pop_back();
      arrays.push_back(Tensor::wrap(reinterpret_cast<double*>(memory.data()), extents, strides,
                                    Memory::host, Layout::left));
    }
    for (int rank = 0; rank < group.size(); ++rank) {
      for (const BoxCopy& copy : hierarchy.copies_of(rank)) add(copy, rank, group.rank());
    }
    for (auto& [rank, peer] : peers_) {
      MPI_Recv_init(peer.arrived.data(), static_cast<int>(peer.arrived.size()), MPI_DOUBLE, rank, 0,
                    MPI_COMM_WORLD, &requests_.emplace_back());
      MPI_Send_init(peer.sent.data(), static_cast<int>(peer.sent.size()), MPI_DOUBLE, rank, 0,
                    MPI_COMM_WORLD, &requests_.emplace_back());
    }
  }
  RefinedBaseline(const RefinedBaseline&) = delete;
  RefinedBaseline& operator=(const RefinedBaseline&) = delete;
  ~RefinedBaseline() {
    for (MPI_Request& request : requests_) MPI_Request_free(&request);
  }

  void fill() {
    for (auto& [rank, peer] : peers_) {
      double* next = peer.sent.data();
      for (const End& from : peer.leaving) next += move(from.dense_at(next), from);
    }
    if (!requests_.empty()) MPI_Startall(static_cast<int>(requests_.size()), requests_.data());
    for (const auto& [to, from] : own_) move(to, from);
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    for (auto& [rank, peer] : peers_) {
      double* next = peer.arrived.data();
      for (const End& to : peer.arriving) next += move(to, to.dense_at(next));
    }
  }

  void reset(int rank) const {
    double first = 1e9 * rank;
    for (const Bytes& memory : memory_) {
      auto* const numbers = reinterpret_cast<double*>(memory.data());
      std::iota(numbers, numbers + memory.size() / 8, first += 1e6);
    }
  }
  std::uint64_t digest() const {
    std::uint64_t hash = 0;
    for (const Bytes& memory : memory_) hash = hash * 31 + memory.digest();
    return hash;
  }

  std::vector<Tensor> arrays;
  std::vector<BoxCopy> copies;
  Index ghost_bytes = 0;

 private:
  struct End {
    Index numbers() const { return size[0] * size[1] * size[2] * Hierarchy::variables; }
    End dense_at(double* buffer) const {
      return {buffer, size, {size[0], size[0] * size[1], size[0] * size[1] * size[2]}};
    }

    double* first;
    Hierarchy::Triple size;
    Hierarchy::Triple strides;  ///< Of j, k and the variable.
  };
  struct Peer {
    std::vector<End> leaving;
    std::vector<End> arriving;
    std::vector<double> sent;
    std::vector<double> arrived;
  };

  End end_of(int array, const Box& box) const {
    End end{reinterpret_cast<double*>(memory_[array].data()), {}, {}};
    for (int a = 0; a < 3; ++a) {
      end.first += box.begin[a] * arrays[array].stride(a);
      end.size[a] = box.end[a] - box.begin[a];
      end.strides[a] = arrays[array].stride(a + 1);
    }
    return end;
  }

  void add(const BoxCopy& copy, int wanting, int me) {
    if (wanting == me) {
      copies.push_back(copy);
      const End to = end_of(copy.target_array, copy.target);
      ghost_bytes += 8 * to.numbers();
      if (copy.rank == me)
        return void(own_.emplace_back(to, end_of(copy.source_array, copy.source)));
      Peer& peer = peers_[copy.rank];
      peer.arrived.resize(peer.arrived.size() + peer.arriving.emplace_back(to).numbers());
    } else if (copy.rank == me) {
      Peer& peer = peers_[wanting];
      peer.leaving.push_back(end_of(copy.source_array, copy.source));
      peer.sent.resize(peer.sent.size() + peer.leaving.back().numbers());
    }
  }

  /// The usual lengths of a line are constants, so that its copy is a few vector moves.
  static Index move(const End to, const End from) {
    const auto lines = [&](auto length) {
      for (Index v = 0; v < Hierarchy::variables; ++v) {
        for (Index k = 0; k < to.size[2]; ++k) {
          for (Index j = 0; j < to.size[1]; ++j) {
            std::memcpy(
                to.first + v * to.strides[2] + k * to.strides[1] + j * to.strides[0],
                from.first + v * from.strides[2] + k * from.strides[1] + j * from.strides[0],
                8 * length);
          }
        }
      }
    };
    switch (to.size[0]) {
      case 1: lines(std::integral_constant<std::size_t, 1>()); break;
      case 2: lines(std::integral_constant<std::size_t, 2>()); break;
      case 8: lines(std::integral_constant<std::size_t, 8>()); break;
      case 16: lines(std::integral_constant<std::size_t, 16>()); break;
      default: lines(to.size[0]);
    }
    return to.numbers();
  }

  std::vector<Bytes> memory_;
  std::vector<std::pair<End, End>> own_;
  std::map<int, Peer> peers_;
  std::vector<MPI_Request> requests_;
};

}  // namespace

Workload refined(const Caller& caller) {
  const auto mpi = std::make_shared<RefinedBaseline>(caller.group);
  const auto build = [=] { return BoxRoute::by_request(caller.group, mpi->copies); };
  const auto call = [=, route = build()](const Group& g) {
    return copy_boxes(g, route, mpi->arrays, mpi->arrays);
  };
  return {mpi->ghost_bytes,
          caller.of(call),
          {{"lines", [=] { mpi->fill(); }}},
          {{"a new route, and its first run",
            [=] { copy_boxes(caller.group, build(), mpi->arrays, mpi->arrays); }}},
          [=] { mpi->reset(caller.group.rank()); },
          [=] { return mpi->digest(); }};
}

Workload exact_summation(const Group& group, Index count) {
  // These are of many sizes, but have so few bits that the baseline's sum is exact too.
  const auto terms = std::make_shared<std::vector<double>>(count);
  std::mt19937 random(group.rank());
  for (double& term : *terms)
    term = std::ldexp(static_cast<int>(random() % 2001) - 1000, static_cast<int>(random() % 16));
  const auto sum = std::make_shared<double>();
  const auto plain = [=] {
    *sum = std::accumulate(terms->begin(), terms->end(), 0.0);
    MPI_Allreduce(MPI_IN_PLACE, sum.get(), 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  };
  return {8 * count,
          {"riffle", [=] { *sum = exact_sum(group, Tensor::wrap(terms->data(), {count}, {1})); }},
          {{"plain loop", plain}},
          {},
          [=] { *sum = 0; },
          [=] { return static_cast<std::uint64_t>(static_cast<Index>(*sum)); }};
}

}  // namespace riffle::bench
