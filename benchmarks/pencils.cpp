// The transpose of a parallel FFT: slabs in x, `LayoutRight`, to slabs in z, `LayoutLeft`.
#include <algorithm>
#include <complex>

#include <riffle/grid_operations.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

using Complex = std::complex<double>;

constexpr Index nx = 128;  ///< Of each rank's input.
constexpr Index ny = 128;
constexpr Index tile = 8;

Complex* numbers(const Bytes& bytes) { return reinterpret_cast<Complex*>(bytes.data()); }

class PencilBaselines {
 public:
  PencilBaselines(const Group& group, Index nz, Bytes in, Bytes out)
      : me_(group.rank()),
        ranks_(group.size()),
        nz_(nz),
        block_(nx * ny * nz),
        in_(std::move(in)),
        out_(std::move(out)),
        packed_(in_.size(), 0),
        arrived_(in_.size(), 0) {}

  /// Packs each peer's block, sends it, and transposes the own block while the others travel.
  void run(bool along_x) {
    const int bytes = static_cast<int>(block_ * sizeof(Complex));
    for (int peer = 0; peer < ranks_; ++peer) {
      if (peer == me_) continue;
      Complex* const packed = numbers(packed_) + peer * block_;
      MPI_Irecv(numbers(arrived_) + peer * block_, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                &requests_.emplace_back());
      for (Index row = 0; row < nx * ny; ++row) {
        std::copy_n(numbers(in_) + (row * ranks_ + peer) * nz_, nz_, packed + row * nz_);
      }
      MPI_Isend(packed, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests_.emplace_back());
    }
    transpose(numbers(in_) + me_ * nz_, ranks_ * nz_, me_, along_x);
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
    for (int peer = 0; peer < ranks_; ++peer) {
      if (peer != me_) transpose(numbers(arrived_) + peer * block_, nz_, peer, along_x);
    }
  }

 private:
  /// Takes the tiles of each plane along the output's fast axis, or along the input's.
  void transpose(const Complex* from, Index row_pitch, int source, bool along_x) const {
    const Index all_x = nx * ranks_;
    Complex* const to = numbers(out_) + source * nx;
    for (Index y = 0; y < ny; ++y) {
      for (Index outer = 0; outer < (along_x ? nz_ : nx); outer += tile) {
        for (Index inner = 0; inner < (along_x ? nx : nz_); inner += tile) {
          const Index x0 = along_x ? inner : outer;
          const Index z0 = along_x ? outer : inner;
          for (Index z = z0; z < z0 + tile; ++z) {
            for (Index x = x0; x < x0 + tile; ++x) {
              to[(z * ny + y) * all_x + x] = from[(x * ny + y) * row_pitch + z];
            }
          }
        }
      }
    }
  }

  int me_;
  int ranks_;
  Index nz_;  ///< Of each rank's output.
  Index block_;
  Bytes in_;
  Bytes out_;
  Bytes packed_;
  Bytes arrived_;
  std::vector<MPI_Request> requests_;
};

}  // namespace

Workload pencils(const Caller& caller) {
  const Index p = caller.group.size();
  const Index nz = (256 + p * tile - 1) / (p * tile) * tile;
  const Bytes in(nx * ny * nz * p * Index{sizeof(Complex)}, caller.group.rank() + 1);
  const Bytes out(in.size(), 0);
  const Tensor from = Tensor::wrap(numbers(in), {nx, ny, nz * p}, {ny * nz * p, nz * p, 1},
                                   Memory::host, Layout::right);
  const Tensor to = Tensor::wrap(numbers(out), {nx * p, ny, nz}, {1, nx * p, nx * p * ny},
                                 Memory::host, Layout::left);
  const Grid slabs_in_x = Grid::blocks({nx * p, ny, nz * p}, {p, 1, 1});
  const Grid slabs_in_z = Grid::blocks({nx * p, ny, nz * p}, {1, 1, p});
  const auto mpi = std::make_shared<PencilBaselines>(caller.group, nz, in, out);
  return {out.size(),
          caller.of([=](const Group& g) { return reshard(g, slabs_in_x, slabs_in_z, from, to); }),
          {{"tiles along x", [=] { mpi->run(true); }}, {"tiles along z", [=] { mpi->run(false); }}},
          {},
          [=] { out.clear(); },
          [=] { return out.digest(); }};
}

}  // namespace riffle::bench
