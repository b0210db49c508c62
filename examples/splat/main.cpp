// A distributed Gaussian-splat renderer. Each rank projects its share of the scene, one exchange
// takes every splat to the ranks whose rows it touches, and unshard assembles the picture.
#include <cstdio>
#include <cstring>

#include <riffle/riffle.hpp>

#include "../common/png.hpp"
#include "options.hpp"
#include "rasterize.hpp"

namespace splat {

using riffle::Group;
using riffle::Index;
using riffle::Sharding;
using riffle::Tensor;

/// Prints each phase's time on the slowest rank, and the bytes that it made on all.
class Phases {
 public:
  explicit Phases(Group group) : group_(std::move(group)) {}

  void end(const char* name, std::size_t bytes) {
    Kokkos::fence();
    double seconds = timer_.seconds();
    const Tensor time = Tensor::wrap(&seconds, {}, {});
    const Tensor size = Tensor::wrap(&bytes, {}, {});
    riffle::reduce(group_, time, time, 0, riffle::Op::max);
    riffle::all_reduce(group_, size, size);
    if (group_.rank() == 0) std::printf("%-10s %9.2f ms %12zu bytes\n", name, 1e3 * seconds, bytes);
    timer_.reset();
  }

 private:
  Group group_;
  Kokkos::Timer timer_;
};

std::vector<Tensor> fields(const Splats& s) { return {s.centre, s.conic, s.rgba, s.depth, s.box}; }

std::size_t bytes_of(const Splats& splats) {
  std::size_t bytes = 0;
  for (const Tensor& field : fields(splats)) bytes += field.size() * field.type().size;
  return bytes;
}

/// Frames a sample that is chosen by place in the file, and so is the same on any number of ranks.
Camera frame_scene(const Group& world, const Share& share) {
  const Index step = share.total / 4096 + 1;
  std::vector<Vec3> mine;
  for (std::size_t i = 0; i < share.gaussians.size(); ++i) {
    if ((share.first + i) % step == 0) mine.push_back(share.gaussians[i].mean);
  }
  const auto parts =
      Sharding::from_sizes(riffle::all_gather_int32(world, static_cast<Index>(mine.size())));
  std::vector<Vec3> all(parts.length());
  riffle::unshard(world, parts, Tensor::wrap(mine.data(), {mine.size()}, {1}),
                  Tensor::wrap(all.data(), {all.size()}, {1}));
  return frame(all);
}

GaussianRows upload(const Share& share) {
  const GaussianRows rows("gaussians", share.gaussians.size());
  const auto host = Kokkos::create_mirror_view(rows);
  if (host.size() > 0)
    std::memcpy(host.data(), share.gaussians.data(), host.size() * sizeof(float));
  Kokkos::deep_copy(rows, host);
  return rows;
}

/// A pair for each splat and each rank that holds a row in its box.
riffle::Route route_splats(const Group& world, const Sharding& sharding, const Splats& splats) {
  // How many of the rows above each row a rank holds.
  const int ranks = world.size();
  const Kokkos::View<int**> above("above", ranks, sharding.length() + 1);
  const auto host = Kokkos::create_mirror_view(above);
  for (Index y = 0; y < sharding.length(); ++y) {
    for (int rank = 0; rank < ranks; ++rank) host(rank, y + 1) = host(rank, y);
    ++host(sharding.owner(y), y + 1);
  }
  Kokkos::deep_copy(above, host);

  const auto box = splats.box;
  const auto count = static_cast<Index>(box.extent(0));
  Kokkos::View<int*> rows;
  Kokkos::View<int*> destinations;
  for (const bool fills : {false, true}) {
    Index pairs = 0;
    Kokkos::parallel_scan(
        "pairs", Kokkos::RangePolicy<>(0, count),
        KOKKOS_LAMBDA(Index n, Index & at, bool is_final) {
          for (int rank = 0; rank < ranks && box(n, 0) < box(n, 1); ++rank) {
            if (above(rank, box(n, 3)) == above(rank, box(n, 2))) continue;
            if (is_final && fills) {
              rows(at) = static_cast<int>(n);
              destinations(at) = rank;
            }
            ++at;
          }
        },
        pairs);
    if (fills) break;
    rows = Kokkos::View<int*>("rows", pairs);
    destinations = Kokkos::View<int*>("destinations", pairs);
  }
  return riffle::Route::by_pairs(world, count, rows, destinations);
}

void render(const Group& world, const Options& options) {
  Phases phases(world);
  const Share share = options.scene.empty() ? generate_scene(world.rank(), world.size())
                                            : read_ply(options.scene, world.rank(), world.size());
  const Camera camera = options.cameras.empty() ? frame_scene(world, share)
                                                : read_camera(options.cameras, options.camera);
  if (world.rank() == 0) {
    std::printf("%lld splats, %d x %d pixels, %d ranks\n", static_cast<long long>(share.total),
                camera.width, camera.height, world.size());
  }
  phases.end("load", share.gaussians.size() * sizeof(Gaussian));

  // Points get the size at which they would roughly cover the picture.
  const float pixels_each =
      static_cast<float>(camera.width * camera.height) / static_cast<float>(share.total + 1);
  const Splats mine =
      project(upload(share), camera, share.is_point_cloud ? clamp(pixels_each, 0.5F, 9) : 0.3F);
  phases.end("project", bytes_of(mine));

  const Sharding sharding = Sharding::zigzag(camera.height, world.size());
  const riffle::Route route = route_splats(world, sharding, mine);
  const Splats visible(route.rows_out());
  phases.end("route", route.rows_out() * 2 * sizeof(int));

  riffle::exchange(world, route, fields(mine), fields(visible));
  phases.end("exchange", bytes_of(visible));

  const Kokkos::View<int*> rows("rows", sharding.local_size(world.rank()));
  riffle::fill_indices(sharding, world.rank(), rows);
  const Image part = rasterize(visible, rows, camera.width);
  const Image picture("picture", camera.height, camera.width);
  phases.end("rasterize", part.size());

  riffle::unshard(world, sharding, part, picture);
  phases.end("unshard", picture.size());

  if (world.rank() != 0) return;
  const auto pixels = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), picture);
  example::write_png(options.out, pixels.data(), camera.width, camera.height);
  std::printf("wrote %s\n", options.out.c_str());
}

}  // namespace splat

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [&](const riffle::Group& world) {
    const splat::Options options = splat::parse_options(argc, argv, world.rank() == 0);
    if (!options.exit_code) splat::render(world, options);
    return options.exit_code.value_or(0);
  });
}
