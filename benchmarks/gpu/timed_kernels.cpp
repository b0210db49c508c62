// Halos and particles in Kokkos's default memory. The baselines are one kernel each.
#include <random>

#include <riffle/riffle.hpp>

#include "benchmarks/gpu/repeat.hpp"

namespace riffle::bench {

using Exec = Kokkos::DefaultExecutionSpace;
using Numbers = Kokkos::View<double*>;
using Counter = Kokkos::View<int>;
using Range = Kokkos::RangePolicy<Exec, Kokkos::IndexType<int>>;

constexpr int halo_width = 2;
constexpr double box_side = 100;
constexpr double cutoff = 2.5;

/// A thread takes one ghost cell. Those beyond the first axis come first, then the second's.
void fused_halo(const Exec& exec, const Numbers& u, int n, bool folds) {
  constexpr int h = halo_width;
  const int m = n + 2 * h;
  const int first = 2 * h * m * m;
  const int second = first + n * 2 * h * m;
  Kokkos::parallel_for(
      "fused halo", Range(exec, 0, second + n * n * 2 * h), KOKKOS_LAMBDA(int t) {
        const auto ghost = [n](int layer) { return layer < h ? layer : layer + n; };
        const auto cell = [n](int at) { return at < h ? at + n : at >= n + h ? at - n : at; };
        int i = 0;
        int j = 0;
        int k = 0;
        if (t < first) {
          i = ghost(t / (m * m)), j = t / m % m, k = t % m;
        } else if (t < second) {
          t -= first;
          i = h + t / (2 * h * m), j = ghost(t / m % (2 * h)), k = t % m;
        } else {
          t -= second;
          i = h + t / (2 * h * n), j = h + t / (2 * h) % n, k = ghost(t % (2 * h));
        }
        double& copy = u((i * m + j) * m + k);
        double& original = u((cell(i) * m + cell(j)) * m + cell(k));
        if (folds) {
          Kokkos::atomic_add(&original, copy);
        } else {
          copy = original;
        }
      });
}

/// Wraps the particles, and lists those outside the box up to `high`. Returns how many.
int list_leavers(const Numbers& x, double high, const Kokkos::View<int*>& rows,
                 const Counter& counter) {
  Kokkos::deep_copy(Exec(), counter, 0);
  Kokkos::parallel_for(
      "leavers", Range(0, static_cast<int>(x.size() / 3)), KOKKOS_LAMBDA(int row) {
        bool leaves = false;
        for (int axis = 0; axis < 3; ++axis) {
          double& at = x(3 * row + axis);
          if (at < 0 || at >= box_side) at += at < 0 ? box_side : -box_side;
          leaves = leaves || at >= high;
        }
        if (leaves) rows(Kokkos::atomic_fetch_add(&counter(), 1)) = row;
      });
  int count = 0;
  Kokkos::deep_copy(count, counter);
  return count;
}

/// Writes the periodic images within the cutoff of the box, and returns how many.
int write_images(const Numbers& x, const Numbers& ghosts, const Counter& counter) {
  Kokkos::deep_copy(Exec(), counter, 0);
  Kokkos::parallel_for(
      "images", Range(0, static_cast<int>(x.size() / 3)), KOKKOS_LAMBDA(int row) {
        double shift[3];
        int near = 0;
        for (int axis = 0; axis < 3; ++axis) {
          const double at = x(3 * row + axis);
          shift[axis] = at < cutoff ? box_side : at >= box_side - cutoff ? -box_side : 0;
          if (shift[axis] != 0) near |= 1 << axis;
        }
        for (int axes = near; axes != 0; axes = (axes - 1) & near) {
          const int ghost = Kokkos::atomic_fetch_add(&counter(), 1);
          for (int axis = 0; axis < 3; ++axis) {
            ghosts(3 * ghost + axis) =
                x(3 * row + axis) + ((axes >> axis & 1) != 0 ? shift[axis] : 0);
          }
        }
      });
  int count = 0;
  Kokkos::deep_copy(count, counter);
  return count;
}

namespace {

constexpr Memory memory = detail::runs_on_host<Exec> ? Memory::host : Memory::device;

/// Multiples of 1/1024 in [low, high), so that sums of them are exact in any order.
Numbers random_numbers(Index size, double low, double high) {
  const Numbers numbers("numbers", size);
  const auto host = Kokkos::create_mirror_view(numbers);
  std::mt19937 random(1);
  const auto choices = static_cast<std::uint32_t>(1024 * (high - low));
  for (Index i = 0; i < size; ++i) host(i) = low + static_cast<double>(random() % choices) / 1024;
  Kokkos::deep_copy(numbers, host);
  return numbers;
}

/// A hash of each row, summed. With `is_ordered`, a row's place counts too.
std::uint64_t digest_of(const Numbers& numbers, Index rows, Index width, bool is_ordered) {
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), numbers);
  std::uint64_t sum = rows;
  for (Index row = 0; row < rows; ++row) {
    const std::string_view bytes(reinterpret_cast<const char*>(&host(row * width)),
                                 width * sizeof(double));
    sum += std::hash<std::string_view>()(bytes) * (is_ordered ? 2 * row + 1 : 1);
  }
  return sum;
}

template <class Space>
Space instance_on(void* stream) {
  if constexpr (detail::runs_on_host<Space>) {
    return Space();
  } else {
    return Space(detail::gpu::as_stream(stream));
  }
}

Tensor as_positions(const Numbers& numbers, Index rows) {
  return Tensor::wrap(numbers.data(), {rows, 3}, {3, 1}, memory);
}

Domain periodic_box() {
  return {Grid::blocks({1, 1, 1}, {1, 1, 1}).periodic({1, 1, 1}),
          {0, 0, 0},
          {box_side, box_side, box_side}};
}

}  // namespace

Workload halo_of_a_cube(const Group& group, int side, bool folds, bool in_graph) {
  if (in_graph && memory == Memory::host) return {};
  const Index m = side + 2 * halo_width;
  const Numbers start = random_numbers(m * m * m, 0, 1);
  const Numbers u("u", m * m * m);
  const Grid grid = Grid::blocks({side, side, side}, {1, 1, 1})
                        .periodic({1, 1, 1})
                        .with_halo({halo_width, halo_width, halo_width});
  // Members are destroyed in reverse, so the instance goes before its stream.
  struct Queue {
    detail::gpu::Handle stream = detail::gpu::make_stream();
    Exec exec = instance_on<Exec>(stream.get());
  };
  const auto queue = std::make_shared<Queue>();
  const std::shared_ptr<void> stream(queue, queue->stream.get());
  const Prepared step = prepare(group.on(Stream(stream.get())), [&](const Group& g) {
    const Tensor field = Tensor::wrap(u.data(), {m, m, m}, {m * m, m, 1}, memory, Layout::right);
    folds ? fold_halo(g, grid, field) : fill_halo(g, grid, field);
  });

  Workload workload;
  workload.on_host = false;
  workload.riffle = repeated("riffle", stream, in_graph,
                             [=] { step.can_enqueue() ? step.enqueue(queue->exec) : step.run(); });
  workload.baselines = {
      repeated("fused kernel", stream, in_graph, [=] { fused_halo(queue->exec, u, side, folds); })};
  if (!in_graph) workload.extras = {repeated("run()", stream, false, [=] { step.run(); })};
  workload.reset = [=] { Kokkos::deep_copy(u, start); };
  workload.digest = [=] { return digest_of(u, m * m, m, true); };
  return workload;
}

Workload rehoming(const Group& group, int particles) {
  const Numbers start = random_numbers(Index{3} * particles, -1, box_side + 1);
  const Numbers x("x", start.size());
  const Kokkos::View<int*> leavers("leavers", particles);
  const Counter counter("counter");
  const auto held = std::make_shared<Index>();
  Workload workload;
  workload.on_host = false;
  workload.riffle = {"riffle", [=, domain = periodic_box()] {
                       const Tensor positions = as_positions(x, particles);
                       domain.wrap(positions);
                       const Route route = Route::to_owners(group, domain, positions);
                       migrate(group, route, positions);
                       *held = route.rows_out();
                     }};
  workload.baselines = {
      {"atomic counter", [=] { *held = particles - list_leavers(x, box_side, leavers, counter); }}};
  workload.reset = [=] { Kokkos::deep_copy(x, start), *held = 0; };
  workload.digest = [=] { return digest_of(x, *held, 3, false); };
  return workload;
}

Workload ghost_particles(const Group& group, int particles) {
  const Numbers x = random_numbers(Index{3} * particles, 0, box_side);
  const Numbers ghosts("ghosts", x.size());
  const Counter counter("counter");
  const auto count = std::make_shared<Index>();
  Workload workload;
  workload.on_host = false;
  workload.riffle = {"riffle", [=, domain = periodic_box()] {
                       const Tensor positions = as_positions(x, particles);
                       const Route route = Route::to_ghosts(group, domain, positions, cutoff);
                       *count = route.rows_out();
                       exchange(group, route, positions, as_positions(ghosts, *count));
                       add_images(route, as_positions(ghosts, *count));
                     }};
  workload.baselines = {{"atomic counter", [=] { *count = write_images(x, ghosts, counter); }}};
  workload.reset = [=] { Kokkos::deep_copy(ghosts, 0), *count = 0; };
  workload.digest = [=] { return digest_of(ghosts, *count, 3, false); };
  return workload;
}

}  // namespace riffle::bench
