// A distributed Gaussian-splat renderer. What it does with Riffle is in draw.hpp.
#include <cmath>
#include <cstdio>

#include "../common/png.hpp"
#include "draw.hpp"
#include "framing.hpp"
#include "options.hpp"

namespace splat {

/// Prints each phase's time on the slowest rank, and the bytes that it made on all.
class Phases {
 public:
  explicit Phases(Group group) : group_(std::move(group)) {}

  void end(const char* name, std::size_t bytes) {
    Kokkos::fence();
    const double seconds = riffle::all_reduce(group_, timer_.seconds(), riffle::Op::max);
    bytes = riffle::all_reduce(group_, bytes);
    if (group_.rank() == 0) std::printf("%-10s %9.2f ms %12zu bytes\n", name, 1e3 * seconds, bytes);
    timer_.reset();
  }

 private:
  Group group_;
  Kokkos::Timer timer_;
};

/// Frames a sample that is chosen by place in the file, and so is the same on any number of ranks.
Camera frame_scene(const Group& world, const Share& share, std::optional<Direction> up) {
  const Index step = share.total / 4096 + 1;
  std::vector<Point> mine;
  for (std::size_t i = 0; i < share.gaussians.size(); ++i) {
    if ((share.first + i) % step == 0) mine.push_back(share.gaussians[i].mean);
  }
  const auto parts =
      Sharding::from_sizes(riffle::all_gather_int32(world, static_cast<Index>(mine.size())));
  std::vector<Point> all(parts.length());
  riffle::unshard(world, parts, mine, all);
  return frame(all, up ? up : share.up);
}

void render(const Group& world, const Options& options) {
  Phases phases(world);
  Share share = options.scene.empty() ? generate_scene(world.rank(), world.size())
                                      : read_ply(options.scene, world.rank(), world.size());
  share.scale_colors(riffle::all_reduce(world, share.brightest, riffle::Op::max));
  const Camera camera = options.cameras.empty() ? frame_scene(world, share, options.up)
                                                : read_camera(options.cameras, options.camera);
  const long long skipped = riffle::all_reduce(world, share.skipped);
  if (world.rank() == 0) {
    std::printf("%lld splats, %d x %d pixels, %d ranks\n", share.total - skipped, camera.width,
                camera.height, world.size());
    if (skipped > 0) std::printf("skipped %lld with a value that is not finite\n", skipped);
  }
  phases.end("load", share.gaussians.size() * sizeof(Gaussian));
  const Image picture = draw(world, share, camera,
                             [&](const char* name, std::size_t bytes) { phases.end(name, bytes); });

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
