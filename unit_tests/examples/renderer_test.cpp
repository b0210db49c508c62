// Scenes whose pictures are known. The camera looks along +z, with 64 x 64 pixels and a focal
// length of 64.
#include <cmath>
#include <sstream>

#include "examples/splat/draw.hpp"
#include "unit_tests/examples/file.hpp"

namespace splat {
namespace {

const Group* world = nullptr;

/// The red channel, row by row.
std::vector<int> picture_of(const std::string& properties,
                            const std::vector<std::vector<double>>& rows,
                            const std::string& more = R"("position": [0, 0, 0])") {
  std::ostringstream ply;
  ply.precision(17);
  ply << "ply\nformat ascii 1.0\nelement vertex " << rows.size() << '\n';
  std::istringstream names(properties);
  for (std::string name; names >> name;) ply << "property double " << name << '\n';
  ply << "end_header\n";
  for (const std::vector<double>& row : rows) {
    for (const double value : row) ply << value << ' ';
    ply << '\n';
  }
  const Share share = read_ply(File(ply.str()).path, world->rank(), world->size());
  const std::string cameras = R"([{"width": 64, "height": 64, "fx": 64, "fy": 64,
      "rotation": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], )" +
                              more + "}]";
  const Camera camera = read_camera(File(cameras).path, 0);
  const Image image =
      draw(*world, share, camera, [](const char* /*name*/, std::size_t /*bytes*/) {});
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), image);
  std::vector<int> red(host.size() / 3);
  for (std::size_t i = 0; i < red.size(); ++i) red[i] = host.data()[3 * i];
  return red;
}

const std::string disc =
    "x y z f_dc_0 f_dc_1 f_dc_2 opacity rot_0 rot_1 rot_2 rot_3 scale_0 scale_1";
const std::string trained = disc + " scale_2";
constexpr int background = 20;

/// As training stores it.
std::vector<double> splat_at(double x, double z, double sigma, double red, double opacity) {
  const double dc = (red - 0.5) / 0.28209479177387814;
  const double scale = std::log(sigma);
  return {x, 0, z, dc, -2, -2, std::log(opacity / (1 - opacity)), 1, 0, 0, 0, scale, scale, scale};
}

int at(const std::vector<int>& picture, int x, int y) { return picture[64 * y + x]; }

TEST(Renderer, DrawsASplatWhoseCentreIsOffScreen) {
  EXPECT_NEAR(at(picture_of(trained, {splat_at(4.1, 4, 2, 1, 0.99)}), 63, 32), 177, 1);
}

TEST(Renderer, ClampsColourOnlyAfterBlending) {
  EXPECT_NEAR(at(picture_of(trained, {splat_at(0, 4, 1, 2, 0.4)}), 32, 32), 216, 1);
}

TEST(Renderer, LeavesOutWhatIsTooNear) {
  const std::vector<double> behind = splat_at(0, 4, 1, 0.5, 0.99);
  EXPECT_EQ(picture_of(trained, {splat_at(0, 0.1, 0.1, 1, 0.99), behind}),
            picture_of(trained, {behind}));
}

TEST(Renderer, KeepsTheDigitsOfMapCoordinates) {
  const auto grid_at = [](double east, double north) {
    std::vector<std::vector<double>> points;
    for (int row = 0; row < 64; ++row) {
      for (int column = 0; column < 64; ++column) {
        const double shade = (row + 3 * column) % 7 / 7.0;
        points.push_back({east + column / 32.0 - 1, north + row / 32.0 - 1, 2, shade, 0, 0});
      }
    }
    const std::string position = std::to_string(east) + ", " + std::to_string(north);
    return picture_of("x y z red green blue", points, R"("position": [)" + position + ", 0]");
  };
  EXPECT_EQ(grid_at(500000, 5400000.125), grid_at(0, 0));
}

TEST(Renderer, HonoursThePrincipalPoint) {
  const auto picture = picture_of(trained, {splat_at(0, 4, 0.1, 1, 0.9)},
                                  R"("position": [0, 0, 0], "cx": 16.5, "cy": 16.5)");
  EXPECT_EQ(std::max_element(picture.begin(), picture.end()) - picture.begin(), 64 * 16 + 16);
}

TEST(Renderer, DrawsAGaussianWithTwoScalesAsADisc) {
  std::vector<double> flat = splat_at(0, 4, 0.5, 1, 0.9);
  flat.pop_back();
  EXPECT_GT(at(picture_of(disc, {flat}), 32, 38), 150);
  flat[8] = 1;  // A quarter turn about x shows its edge.
  const auto edge_on = picture_of(disc, {flat});
  EXPECT_GT(at(edge_on, 38, 32), 100);
  EXPECT_EQ(at(edge_on, 32, 38), background);
}

TEST(Renderer, SkipsAndCountsWhatIsNotFinite) {
  const std::vector<double> good = splat_at(0, 4, 1, 0.5, 0.9);
  std::vector<std::vector<double>> rows(good.size(), splat_at(0, 2, 1, 1, 0.9));
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i][i] = i % 2 == 0 ? NAN : HUGE_VAL;
  rows.push_back(good);
  EXPECT_EQ(picture_of(trained, rows), picture_of(trained, {good}));
  const File file(
      "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
      "property float z\nend_header\nnan 0 0\n1 2 3\n0 -inf 0\n");
  EXPECT_EQ(read_ply(file.path, 0, 1).skipped, 2);
}

}  // namespace
}  // namespace splat

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  return riffle::launch(argc, argv, [](const riffle::Group& world) {
    splat::world = &world;
    return RUN_ALL_TESTS();
  });
}
