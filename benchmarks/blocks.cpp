// The halos of many boxes on a rank, as a block-structured code has them: u(box, variable, k, j,
// i).
#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include <riffle/grid_operations.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

/// Each rank has a cube of `Boxes` cubed boxes, and the ranks' cubes lie in a row along axis 0.
template <int Cells, int Boxes>
class BlocksBaseline {
 public:
  static constexpr int width = 2;
  static constexpr int variables = 5;
  static constexpr int own_boxes = Boxes * Boxes * Boxes;
  static constexpr Index side = Cells + 2 * width;
  static constexpr Index volume = side * side * side;

  explicit BlocksBaseline(const Group& group) : field_(8 * volume * variables * own_boxes, 0) {
    // By the box that is filled, so that the links to a peer have the same order at both ends.
    for (int box = 0; box < own_boxes * group.size(); ++box) {
      for (int way = 0; way < 27; ++way) {
        if (way != 13) add_link(group, box, {way / 9 - 1, way / 3 % 3 - 1, way % 3 - 1});
      }
    }
    for (auto& [rank, peer] : peers_) {
      peer.sent.resize(peer.numbers);
      peer.arrived.resize(peer.numbers);
      MPI_Recv_init(peer.arrived.data(), peer.numbers, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD,
                    &requests_.emplace_back());
      MPI_Send_init(peer.sent.data(), peer.numbers, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD,
                    &requests_.emplace_back());
    }
  }
  BlocksBaseline(const BlocksBaseline&) = delete;
  BlocksBaseline& operator=(const BlocksBaseline&) = delete;
  ~BlocksBaseline() {
    for (MPI_Request& request : requests_) MPI_Request_free(&request);
  }

  static Grid grid(int ranks) {
    std::vector<Box> boxes;
    std::vector<int> owners;
    for (Index box = 0; box < Index{own_boxes} * ranks; ++box) {
      const Index k = box / Boxes / Boxes * Cells;
      const Index j = box / Boxes % Boxes * Cells;
      const Index i = box % Boxes * Cells;
      boxes.push_back({{k, j, i}, {k + Cells, j + Cells, i + Cells}});
      owners.push_back(static_cast<int>(box / own_boxes));
    }
    return Grid::from_boxes({Cells * Boxes * ranks, Cells * Boxes, Cells * Boxes}, boxes, owners)
        .periodic({1, 1, 1})
        .with_halo({width, width, width})
        .with_leading_axes(1);
  }

  Tensor tensor() const {
    return Tensor::wrap(numbers(), {own_boxes, variables, side, side, side},
                        {variables * volume, volume, side * side, side, 1}, Memory::host,
                        Layout::right);
  }

  void fill() {
    for (auto& [rank, peer] : peers_) {
      double* next = peer.sent.data();
      for (const Link& link : peer.leaving) {
        for_each_line(link, [&](Index at, auto length) {
          std::memcpy(next, link.from + at, 8 * length);
          next += length;
        });
      }
    }
    if (!requests_.empty()) MPI_Startall(static_cast<int>(requests_.size()), requests_.data());
    for (const Link& link : own_) {
      for_each_line(link, [to = link.to, from = link.from](Index at, auto length) {
        std::memcpy(to + at, from + at, 8 * length);
      });
    }
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    for (const auto& [rank, peer] : peers_) {
      const double* next = peer.arrived.data();
      for (const Link& link : peer.arriving) {
        for_each_line(link, [&](Index at, auto length) {
          std::memcpy(link.to + at, next, 8 * length);
          next += length;
        });
      }
    }
  }

  void reset(int rank) const { std::iota(numbers(), numbers() + field_.size() / 8, 1e9 * rank); }
  std::uint64_t digest() const { return field_.digest(); }

 private:
  /// The ghosts of one box on one face, edge or corner, and the cells that they stand for.
  struct Link {
    double* to;
    const double* from;
    std::array<int, 3> extents;
  };
  struct Peer {
    std::vector<Link> leaving;
    std::vector<Link> arriving;
    int numbers = 0;
    std::vector<double> sent;
    std::vector<double> arrived;
  };

  double* numbers() const { return reinterpret_cast<double*>(field_.data()); }

  void add_link(const Group& group, int box, std::array<int, 3> way) {
    const std::array<int, 3> place{box / Boxes / Boxes, box / Boxes % Boxes, box % Boxes};
    int other = 0;
    Index to = 0;
    Index from = 0;
    Link link{};
    for (int axis = 0; axis < 3; ++axis) {
      const int period = axis == 0 ? Boxes * group.size() : Boxes;
      other = other * Boxes + (place[axis] + way[axis] + period) % period;
      to = to * side + (way[axis] < 0 ? 0 : way[axis] == 0 ? width : width + Cells);
      from = from * side + (way[axis] < 0 ? Cells : width);
      link.extents[axis] = way[axis] == 0 ? Cells : width;
    }
    link.to = numbers() + box % own_boxes * (variables * volume) + to;
    link.from = numbers() + other % own_boxes * (variables * volume) + from;
    const int receiver = box / own_boxes;
    const int sender = other / own_boxes;
    if (receiver == group.rank() && sender == group.rank()) {
      own_.push_back(link);
    } else if (sender == group.rank()) {
      peers_[receiver].leaving.push_back(link);
    } else if (receiver == group.rank()) {
      peers_[sender].arriving.push_back(link);
      peers_[sender].numbers += variables * link.extents[0] * link.extents[1] * link.extents[2];
    }
  }

  /// The length of a line is a constant, so that its copy is a few vector moves.
  template <class Visitor>
  static void for_each_line(const Link& link, const Visitor& visit) {
    const auto lines = [&, planes = link.extents[0], rows = link.extents[1]](auto length) {
      for (Index v = 0; v < variables; ++v) {
        for (Index k = 0; k < planes; ++k) {
          for (Index j = 0; j < rows; ++j) visit(v * volume + (k * side + j) * side, length);
        }
      }
    };
    if (link.extents[2] == width) return lines(std::integral_constant<std::size_t, width>());
    lines(std::integral_constant<std::size_t, Cells>());
  }

  Bytes field_;
  std::vector<Link> own_;
  std::map<int, Peer> peers_;
  std::vector<MPI_Request> requests_;
};

template <int Cells, int Boxes>
Workload blocks_of(const Caller& caller) {
  using Baseline = BlocksBaseline<Cells, Boxes>;
  const auto mpi = std::make_shared<Baseline>(caller.group);
  const auto call = [grid = Baseline::grid(caller.group.size()),
                     u = mpi->tensor()](const Group& g) { return fill_halo(g, grid, u); };
  return {Index{8} * Baseline::variables * Baseline::own_boxes *
              (Baseline::volume - Index{Cells} * Cells * Cells),
          caller.of(call),
          {{"lines", [=] { mpi->fill(); }}},
          {},
          [=] { mpi->reset(caller.group.rank()); },
          [=] { return mpi->digest(); }};
}

}  // namespace

Workload blocks(const Caller& caller) { return blocks_of<16, 4>(caller); }
Workload small_blocks(const Caller& caller) { return blocks_of<8, 8>(caller); }

}  // namespace riffle::bench
