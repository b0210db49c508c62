// Halos of cubes of doubles, on a periodic grid that is cut along its last axis.
#include <algorithm>
#include <cstring>
#include <random>

#include <riffle/grid_operations.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

/// Each rank has `Cells` cubed cells of each field.
template <Index Cells, Index Width>
class HaloBaseline {
 public:
  static constexpr Index side = Cells + 2 * Width;
  static constexpr Index plane = side * side;

  HaloBaseline(const Group& group, int fields)
      : face_(fields * plane * Width), sent_(16 * face_, 0), arrived_(16 * face_, 0) {
    for (int i = 0; i < fields; ++i) fields_.emplace_back(8 * side * plane, 0);
    const int below = (group.rank() + group.size() - 1) % group.size();
    const int above = (group.rank() + 1) % group.size();
    const int messages = below == above ? 1 : 2;
    const int count = static_cast<int>(2 * face_ / messages);
    for (int i = 0; i < messages; ++i) {
      MPI_Recv_init(numbers(arrived_) + i * face_, count, MPI_DOUBLE, i == 0 ? above : below, i,
                    MPI_COMM_WORLD, &requests_.emplace_back());
      MPI_Send_init(numbers(sent_) + i * face_, count, MPI_DOUBLE, i == 0 ? below : above, i,
                    MPI_COMM_WORLD, &requests_.emplace_back());
    }
  }
  HaloBaseline(const HaloBaseline&) = delete;
  HaloBaseline& operator=(const HaloBaseline&) = delete;
  ~HaloBaseline() {
    for (MPI_Request& request : requests_) MPI_Request_free(&request);
  }

  std::vector<Tensor> tensors(bool is_permuted) const {
    std::vector<Tensor> all;
    all.reserve(fields_.size());
    for (const Bytes& field : fields_) {
      all.push_back(is_permuted ? Tensor::wrap(numbers(field), {side, side, side}, {1, side, plane})
                                : Tensor::wrap(numbers(field), {side, side, side}, {plane, side, 1},
                                               Memory::host, Layout::right));
    }
    return all;
  }

  /// Axis after axis, so that edges and corners come with the faces.
  void fill() {
    for (const Bytes& field : fields_) {
      for (Index x = Width; x < Cells + Width; ++x) wrap<side>(numbers(field) + x * plane);
      wrap<plane>(numbers(field));
    }
    exchange<false>(Width, Cells, Cells + Width, 0);
  }

  /// The same backwards. It is free to spoil the ghosts.
  void fold() {
    exchange<true>(0, Cells + Width, Cells, Width);
    for (const Bytes& field : fields_) {
      unwrap<plane>(numbers(field));
      for (Index x = Width; x < Cells + Width; ++x) unwrap<side>(numbers(field) + x * plane);
    }
  }

  /// Small whole numbers, whose sums do not depend on their order.
  void reset(int rank) const {
    std::minstd_rand random(rank + 1);
    for (const Bytes& field : fields_) {
      std::generate_n(numbers(field), side * plane, [&] { return random() % 1000; });
    }
  }

  std::uint64_t digest(bool with_ghosts) const {
    const Index skip = with_ghosts ? 0 : Width;
    const auto counts = [&](Index i) { return i % side >= skip && i % side < side - skip; };
    std::uint64_t hash = 0;
    for (const Bytes& field : fields_) {
      for (Index i = 0; i < side * plane; ++i) {
        if (!counts(i) || !counts(i / side) || !counts(i / plane)) continue;
        hash = hash * 1000003 + static_cast<std::uint64_t>(numbers(field)[i]);
      }
    }
    return hash;
  }

 private:
  static double* numbers(const Bytes& bytes) { return reinterpret_cast<double*>(bytes.data()); }

  template <Index Stride>
  static void wrap(double* first) {
    std::memcpy(first, first + Cells * Stride, 8 * Width * Stride);
    std::memcpy(first + (Cells + Width) * Stride, first + Width * Stride, 8 * Width * Stride);
  }

  template <Index Stride>
  static void unwrap(double* first) {
    for (Index i = 0; i < Width * Stride; ++i) {
      first[Cells * Stride + i] += first[i];
      first[Width * Stride + i] += first[(Cells + Width) * Stride + i];
    }
  }

  /// Both faces are packed in one pass, and unpacked in one, since they share their cache lines.
  template <bool Adds>
  void exchange(Index to_below, Index to_above, Index from_above, Index from_below) {
    const Index face = face_;
    double* out = numbers(sent_);
    for (const Bytes& field : fields_) {
      const double* row = numbers(field);
      for (Index i = 0; i < plane; ++i, row += side, out += Width) {
        std::memcpy(out, row + to_below, 8 * Width);
        std::memcpy(out + face, row + to_above, 8 * Width);
      }
    }
    MPI_Startall(static_cast<int>(requests_.size()), requests_.data());
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    const double* __restrict in = numbers(arrived_);
    for (const Bytes& field : fields_) {
      double* __restrict row = numbers(field);
      for (Index i = 0; i < plane; ++i, row += side, in += Width) {
        for (Index k = 0; k < Width; ++k) {
          row[from_above + k] = Adds ? row[from_above + k] + in[k] : in[k];
        }
        for (Index k = 0; k < Width; ++k) {
          row[from_below + k] = Adds ? row[from_below + k] + in[face + k] : in[face + k];
        }
      }
    }
  }

  Index face_;  ///< The numbers that go to one side.
  Bytes sent_;
  Bytes arrived_;
  std::vector<Bytes> fields_;
  std::vector<MPI_Request> requests_;
};

template <Index Cells, Index Width>
Workload halo_of(const Caller& caller, int fields, bool folds, bool is_permuted = false) {
  const int ranks = caller.group.size();
  const Index first = is_permuted ? ranks : 1;
  const Index last = is_permuted ? 1 : ranks;
  const Grid grid = Grid::blocks({Cells * first, Cells, Cells * last}, {first, 1, last})
                        .periodic({1, 1, 1})
                        .with_halo({Width, Width, Width});
  using Baseline = HaloBaseline<Cells, Width>;
  const auto mpi = std::make_shared<Baseline>(caller.group, fields);
  const Out list = mpi->tensors(is_permuted);
  const auto call = [=](const Group& g) {
    return folds ? fold_halo(g, grid, list) : fill_halo(g, grid, list);
  };
  return {8 * fields * (Baseline::side * Baseline::plane - Cells * Cells * Cells),
          caller.of(call),
          {{"axis by axis", [=] { folds ? mpi->fold() : mpi->fill(); }}},
          {},
          [=, rank = caller.group.rank()] { mpi->reset(rank); },
          [=] { return mpi->digest(!folds); }};
}

}  // namespace

Workload halo(const Caller& caller) { return halo_of<128, 2>(caller, 3, false); }
Workload permuted_halo(const Caller& caller) { return halo_of<128, 2>(caller, 3, false, true); }
Workload deposit(const Caller& caller) { return halo_of<128, 2>(caller, 3, true); }
Workload small_halo(const Caller& caller) { return halo_of<32, 1>(caller, 1, false); }

}  // namespace riffle::bench
