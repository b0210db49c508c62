// The plain calls of a time step, on two sets of arrays that take turns as time levels do.
#include <array>
#include <cstring>
#include <numeric>

#include <riffle/collectives.hpp>
#include <riffle/grid_operations.hpp>
#include <riffle/reductions.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {

namespace {

/// Two arrays of doubles, which differ from rank to rank.
struct Levels {
  Levels(Index count, int rank)
      : size(count), first(rank * count), memory{Bytes(8 * count, 0), Bytes(8 * count, 0)} {
    reset();
  }

  double* data(int level) const { return reinterpret_cast<double*>(memory.at(level).data()); }
  std::array<Tensor, 2> tensors(const IndexList& extents, const IndexList& strides) const {
    return {Tensor::wrap(data(0), extents, strides, Memory::host, Layout::right),
            Tensor::wrap(data(1), extents, strides, Memory::host, Layout::right)};
  }
  std::array<Tensor, 2> tensors() const { return tensors({size}, {1}); }
  void reset() const {
    for (const int level : {0, 1}) std::iota(data(level), data(level) + size, first + level);
  }

  Index size;
  Index first;
  std::array<Bytes, 2> memory;
};

/// Each contender is a function of the step's number, which all of them count from the last reset.
template <class Riffle, class Baseline>
Workload in_steps(const Levels& out, const Riffle& riffle, const char* name,
                  const Baseline& baseline) {
  const auto step = std::make_shared<int>(0);
  const auto next = [step] { return *step = (*step + 1) % (1 << 20); };
  return {8 * out.size,
          {"riffle", [=] { riffle(next()); }},
          {{name, [=] { baseline(next()); }}},
          {},
          [=] { *step = 0, out.reset(); },
          [=] { return out.memory[0].digest() * 3 + out.memory[1].digest(); }};
}

Workload smallest_time_step(const Group& group) {
  const Levels out(1, 0);
  const double mine = 1.0 / (1 + group.rank());
  return in_steps(
      out, [=](int step) { *out.data(0) = all_reduce(group, mine + step, Op::min); },
      "MPI_Allreduce",
      [=](int step) {
        const double value = mine + step;
        MPI_Allreduce(&value, out.data(0), 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
      });
}

// With one root, MPI's senders would run ahead of it.
Workload gather_in_turn(const Group& group) {
  constexpr int count = 4;
  const int ranks = group.size();
  const Levels in(count, group.rank());
  const Levels out(Index{count} * ranks, 0);
  return in_steps(
      out,
      [=, from = in.tensors(), to = out.tensors()](int step) {
        gather(group, from[step / ranks % 2], to[step / ranks % 2], step % ranks);
      },
      "MPI_Gather",
      [=](int step) {
        MPI_Gather(in.data(step / ranks % 2), count, MPI_DOUBLE, out.data(step / ranks % 2), count,
                   MPI_DOUBLE, step % ranks, MPI_COMM_WORLD);
      });
}

Workload short_unshard(const Group& group) {
  constexpr int count = 128;
  constexpr Index half = count / 2;
  const Index ranks = group.size();
  const Levels in(count, group.rank());
  const Levels out(count * ranks, 0);
  const Levels by_rank(count * ranks, 0);
  const Sharding zigzag = Sharding::zigzag(count * ranks, group.size());
  return in_steps(
      out,
      [=, from = in.tensors(), to = out.tensors()](int step) {
        unshard(group, zigzag, from[step % 2], to[step % 2]);
      },
      "MPI_Allgather",
      [=](int step) {
        MPI_Allgather(in.data(step % 2), count, MPI_DOUBLE, by_rank.data(0), count, MPI_DOUBLE,
                      MPI_COMM_WORLD);
        for (Index rank = 0; rank < ranks; ++rank) {
          std::memcpy(out.data(step % 2) + rank * half, by_rank.data(0) + rank * count, 8 * half);
          std::memcpy(out.data(step % 2) + (2 * ranks - 1 - rank) * half,
                      by_rank.data(0) + rank * count + half, 8 * half);
        }
      });
}

/// The first axis is cut, so MPI sends whole planes and packs nothing.
template <Index Cells>
Workload slab_halo(const Group& group) {
  constexpr Index width = 2;
  constexpr Index side = Cells + 2 * width;
  constexpr Index plane = side * side;
  const int ranks = group.size();
  const Grid grid = Grid::blocks({Cells * ranks, Cells, Cells}, {ranks, 1, 1})
                        .periodic({1, 1, 1})
                        .with_halo({width, width, width});
  const Levels u(side * plane, group.rank());
  const std::array peers{(group.rank() + ranks - 1) % ranks, (group.rank() + 1) % ranks};
  const auto by_hand = [=](int step) {
    double* const field = u.data(step % 2);
    std::array<MPI_Request, 4> requests{};
    for (int way = 0; way < 2; ++way) {
      MPI_Irecv(field + (way == 0 ? Cells + width : 0) * plane, width * plane, MPI_DOUBLE,
                peers[1 - way], way, MPI_COMM_WORLD, &requests[way]);
    }
    for (double* slab = field + width * plane; slab != field + (Cells + width) * plane;
         slab += plane) {
      for (double* row = slab + width * side; row != slab + (Cells + width) * side; row += side) {
        std::memcpy(row, row + Cells, 8 * width);
        std::memcpy(row + Cells + width, row + width, 8 * width);
      }
      std::memcpy(slab, slab + Cells * side, 8 * width * side);
      std::memcpy(slab + (Cells + width) * side, slab + width * side, 8 * width * side);
    }
    for (int way = 0; way < 2; ++way) {
      MPI_Isend(field + (way == 0 ? width : Cells) * plane, width * plane, MPI_DOUBLE, peers[way],
                way, MPI_COMM_WORLD, &requests[2 + way]);
    }
    MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
  };
  Workload workload = in_steps(
      u,
      [=, fields = u.tensors({side, side, side}, {plane, side, 1})](int step) {
        fill_halo(group, grid, fields[step % 2]);
      },
      "whole planes", by_hand);
  workload.output_bytes = 8 * (side * plane - Cells * Cells * Cells);
  return workload;
}

}  // namespace

std::vector<Maker> time_step_workloads(const Group& group) {
  return {{"min", [=] { return smallest_time_step(group); }},
          {"gather-in-turn", [=] { return gather_in_turn(group); }},
          {"unshard-1K", [=] { return short_unshard(group); }},
          {"halo-8", [=] { return slab_halo<8>(group); }},
          {"halo-32", [=] { return slab_halo<32>(group); }},
          {"halo-128", [=] { return slab_halo<128>(group); }}};
}

}  // namespace riffle::bench
