// The splat example's readers of PLY files and cameras.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "examples/splat/framing.hpp"
#include "unit_tests/examples/file.hpp"

namespace splat {
namespace {

Share read(const std::string& content, int part = 0, int parts = 1) {
  return read_ply(File(content).path, part, parts);
}

template <class Body>
void expect_refused(const Body& body, const char* cause) {
  try {
    body();
    ADD_FAILURE() << "accepted, though " << cause;
  } catch (const std::runtime_error& error) {
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, cause, error.what());
  }
}

template <class T>
std::string binary(T value, bool big_endian) {
  std::string bytes(sizeof value, ' ');
  std::memcpy(bytes.data(), &value, sizeof value);
  if (big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
    std::reverse(bytes.begin(), bytes.end());
  return bytes;
}

std::string cloud(const std::string& format) {
  std::string file =
      "ply\r\nformat " + format +
      " 1.0\r\ncomment by hand\r\nelement face 1\r\nproperty list uchar int vertex_indices\r\n"
      "element vertex 2\r\nproperty double x\r\nproperty float y\r\nproperty short z\r\n"
      "property float nx\r\nproperty uchar red\r\nproperty uchar green\r\nproperty uchar blue\r\n"
      "end_header\r\n";
  if (format == "ascii") return file + "1 7\r\n1 2 3 0 255 0 0\r\n\r\n-1.5e0\t+2.5 -3 0 0 51 255";
  const bool big = format == "binary_big_endian";
  file += '\1' + binary(7, big);
  file += binary(1.0, big) + binary(2.0F, big) + binary<short>(3, big) + binary(0.0F, big) +
          std::string("\xff\0\0", 3);
  return file + binary(-1.5, big) + binary(2.5F, big) + binary<short>(-3, big) + binary(0.0F, big) +
         std::string("\0\x33\xff", 3);
}

TEST(Ply, ReadsEveryFormatAndRefusesEveryTruncation) {
  for (const std::string format : {"ascii", "binary_little_endian", "binary_big_endian"}) {
    const std::string file = cloud(format);
    const Share second = read(file, 1, 3);
    ASSERT_EQ(second.gaussians.size(), 1) << format;
    EXPECT_EQ(second.gaussians[0].mean, (Point{-1.5, 2.5, -3}));
    EXPECT_EQ(second.gaussians[0].color, (Vec3{0, 0.2F, 1}));
    EXPECT_TRUE(second.is_point_cloud);
    // Text that is cut within its last number cannot be told from a shorter number.
    for (std::size_t size = 0; size < file.size() - (format == "ascii" ? 2 : 0); ++size) {
      EXPECT_THROW(read(file.substr(0, size), 2, 3), std::runtime_error)
          << format << ", " << size << " bytes";
    }
  }
}

TEST(Ply, DecodesATrainedScene) {
  std::string file = "ply\nformat ascii 1.0\nelement vertex 1\n";
  for (const char* name : {"x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "f_rest_0", "opacity",
                           "scale_0", "scale_1", "scale_2", "rot_0", "rot_1", "rot_2", "rot_3"}) {
    file += std::string("property float ") + name + "\n";
  }
  const Share share = read(file + "end_header\n1 2 3 0 1.7724539 0 9 0 0 -0.6931472 0 0 1 0 0\n");
  EXPECT_FALSE(share.is_point_cloud);
  EXPECT_FLOAT_EQ(share.gaussians[0].color[1], 1);
  EXPECT_FLOAT_EQ(share.gaussians[0].opacity, 0.5F);
  EXPECT_FLOAT_EQ(share.gaussians[0].scale[1], 0.5F);
  EXPECT_EQ(share.gaussians[0].rotation[1], 1);
}

std::string element(const std::string& name_and_count, const std::string& type,
                    std::initializer_list<const char*> properties) {
  std::string lines = "element " + name_and_count + "\n";
  for (const char* name : properties) lines += "property " + type + " " + name + "\n";
  return lines;
}

TEST(Ply, GivesRealColorsOneScale) {
  const auto first_red = [](const std::string& first, const std::string& second) {
    const std::string file = "ply\nformat ascii 1.0\n" +
                             element("vertex 2", "float", {"x", "y", "z", "red", "green", "blue"}) +
                             "end_header\n0 0 0 " + first + "\n0 0 0 " + second + "\n";
    Share share = read(file, 0, 2);
    share.scale_colors(std::max(share.brightest, read(file, 1, 2).brightest));
    return share.gaussians[0].color[0];
  };
  EXPECT_FLOAT_EQ(first_red("1 1 1", "200 200 200"), 1.0F / 255);
  EXPECT_FLOAT_EQ(first_red("1.001 1 1", "0.5 0.5 0.5"), 1.001F);
  EXPECT_FLOAT_EQ(first_red("0.5 1 1", "inf 0 0"), 0.5F);
}

TEST(Ply, ReadsWhatCloudCompareAndNerfstudioWrite) {
  const Share share =
      read("ply\nformat ascii 1.0\ncomment Vertical Axis: z\n" +
           element("vertex 1", "float",
                   {"x", "y", "z", "scalar_opacity", "scalar_scale_0", "scalar_scale_1",
                    "scalar_rot_0", "scalar_rot_1", "scalar_rot_2", "scalar_rot_3"}) +
           "end_header\n1 2 3 0 0 0 1 0 0 0\n");
  EXPECT_FALSE(share.is_point_cloud);
  EXPECT_FLOAT_EQ(share.gaussians[0].opacity, 0.5F);
  const Direction up = share.up.value_or(Direction{});
  EXPECT_EQ(std::pair(up.axis, up.sign), std::pair(2, 1));
}

TEST(Ply, DecodesACompressedScene) {
  const auto file = [](int chunks) {
    std::string text =
        "ply\nformat binary_little_endian 1.0\n" +
        element("chunk " + std::to_string(chunks), "float",
                {"min_x", "min_y", "min_z", "max_x", "max_y", "max_z", "min_scale_x", "min_scale_y",
                 "min_scale_z", "max_scale_x", "max_scale_y", "max_scale_z", "min_r", "min_g",
                 "min_b", "max_r", "max_g", "max_b"}) +
        element("vertex 257", "uint",
                {"packed_position", "packed_rotation", "packed_scale", "packed_color"}) +
        "end_header\n" + std::string(sizeof(float) * 18 * (chunks - 1), '\0');
    for (const int bound : {1, 0, 0, 2048, 1023, 2047, -1, -1, -1, 0, 0, 0, 0, 0, 0, 2, 2, 2}) {
      text += binary(static_cast<float>(bound), false);
    }
    text += std::string(sizeof(std::uint32_t) * 4 * 256, '\0');
    for (const std::uint32_t word :
         {5U << 21 | 6U << 11 | 7U, 1U << 30 | 1023U << 20 | 511U << 10 | 511U, 1023U << 11,
          0xFF3300CCU}) {
      text += binary(word, false);
    }
    return text;
  };
  const Gaussian last = read(file(2), 1, 2).gaussians.back();
  const std::array<double, 4> rotation{std::sqrt(0.5), std::sqrt(0.5), 0, 0};
  for (int i = 0; i < 4; ++i) EXPECT_NEAR(last.rotation[i], rotation[i], 1e-3);
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(last.mean[i], i == 2 ? 7 : 6, 1e-9);
  EXPECT_FLOAT_EQ(last.scale[0], std::exp(-1.0F));
  EXPECT_FLOAT_EQ(last.scale[1], 1);
  EXPECT_EQ(last.color, (Vec3{2, 0.4F, 0}));
  EXPECT_FLOAT_EQ(last.opacity, 0.8F);
  expect_refused([&] { read(file(1)); }, "1 chunks are too few for 257");
}

TEST(Ply, NamesASceneThatIsLargerThanMemory) {
  const File file("ply\nformat binary_little_endian 1.0\n" +
                  element("vertex 1000000000000", "uchar", {"x", "y", "z"}) + "end_header\n");
  std::error_code error;
  std::filesystem::resize_file(file.path, std::uintmax_t{3} << 40, error);
  if (error) GTEST_SKIP() << "no sparse file of 3 TiB: " << error.message();
  expect_refused([&] { read_ply(file.path, 0, 1); }, "its 1000000000000 vertices");
}

TEST(Ply, NamesTheCause) {
  const auto with = [](const std::string& count, const std::string& data,
                       const std::string& z = "float z") {
    return [=] {
      read("ply\nformat ascii 1.0\nelement vertex " + count +
           "\nproperty float x\nproperty float y\nproperty " + z + "\nend_header\n" + data);
    };
  };
  expect_refused(with("4000000000000", "1 2 3\n"), "promises 4000000000000 of element \"vertex\"");
  expect_refused(with("-1", ""), "has the count \"-1\"");
  expect_refused(with("1", "1 2,5 3\n"), R"("vertex" 1 of 1 has "2,5", which is not a number)");
  expect_refused(with("1", "1 2 3 4\n"), "more values");
  expect_refused(with("1", "1 2 3\n4 5 6\n"), "more data than the header describes");
  expect_refused(with("1", "1 2 3\n", "float w"), "have x, but no z");
  expect_refused(with("1", "1 2 3 4\n", "float z\nproperty uchar red"), "have red, but no blue");
  expect_refused(with("1", "1 2 3\n", "quad z"), "unknown property type \"quad\"");
  expect_refused(with("1", "1 2 3 4\n", "float z\nproperty float scale_2"), "but no scale_0");
  expect_refused(with("2", "1 2 3\r4 5 6\r"), "end in a carriage return (CR) alone");
  expect_refused([] { read("ply\rformat ascii 1.0\relement vertex 0\rend_header\r"); },
                 "(CR) alone");
  expect_refused([] { read("\x89PNG\rand more\n"); }, "not a PLY file");
  expect_refused(
      [] {
        read(
            "ply\nformat ascii 1.0\nelement chunk 1\nproperty float min_x\nelement vertex 1\n"
            "property uint packed_position\nend_header\n0\n0\n");
      },
      "have packed_position, but no packed_color");
  expect_refused([] { read_ply("no such file", 0, 1); }, "no such file: cannot be opened");
}

TEST(Cameras, AreReadOrRefusedWithTheCause) {
  const std::string rest =
      R"("height": 2, "position": [1, 2, 3], "rotation": [[0, 1, 0], [-1, 0, 0], [0, 0, 1]], "fx": 5, "fy": 6.5}])";
  const auto with = [](const std::string& content, int index = 0) {
    return [=] { return read_camera(File(content).path, index); };
  };
  const Camera camera = with(R"([{}, {"width": 4, )" + rest, 1)();
  EXPECT_EQ(camera.width, 4);
  EXPECT_EQ(camera.fy, 6.5F);
  EXPECT_EQ(camera.position[2], 3);
  EXPECT_EQ(camera.rotation[1][0], -1);
  expect_refused(with(R"([{"width": 4, )" + rest, 1), "no camera 1 among its 1");
  const std::string alone = R"({"width": 4, )" + rest.substr(0, rest.size() - 1);
  EXPECT_EQ(with(alone)().fy, 6.5F);
  expect_refused(with(alone, 1), "no camera 1 among its 1");
  expect_refused(with(R"([{"width": 0, )" + rest), "\"width\" must be a number from 1");
  expect_refused(with(R"([{"width": "4", )" + rest), R"("width" is the string "4")");
  expect_refused(with("[{" + rest), "has no \"width\"");
  expect_refused(with(R"([{"width": 4, )"), "parse error");
}

TEST(Cameras, AreReadFromNerfstudiosTransforms) {
  const File file(R"({"w": 8, "h": 6, "fl_x": 5, "fl_y": 5, "cx": 3.5, "frames": [
      {"camera_model": "OPENCV_FISHEYE"},
      {"fl_y": 7, "transform_matrix": [[1, 0, 0, 4], [0, 0, -1, 5], [0, 1, 0, 6], [0, 0, 0, 1]]}]})");
  const Camera camera = read_camera(file.path, 1);
  EXPECT_EQ(std::tuple(camera.width, camera.fx, camera.fy, camera.cx), std::tuple(8, 5, 7, 3.5));
  EXPECT_EQ(camera.position[1], 5);
  EXPECT_EQ(camera.rotation[1][2], 1) << "it looks along y";
  EXPECT_EQ(camera.rotation[2][1], -1) << "z is up";
  expect_refused([&] { read_camera(file.path, 0); }, "model is \"OPENCV_FISHEYE\"");
}

TEST(Cameras, NeedOnlyAnAngleOfView) {
  const auto with = [](const std::string& more) {
    const File file(R"({"camera_angle_x": 1.5707963, )" + more + R"("frames": [
        {"transform_matrix": [[1, 0, 0, 4], [0, 0, -1, 5], [0, 1, 0, 6], [0, 0, 0, 1]]}]})");
    const Camera camera = read_camera(file.path, 0);
    return std::tuple(camera.width, camera.height, std::round(camera.fx), std::round(camera.fy));
  };
  EXPECT_EQ(with(""), std::tuple(800, 800, 400, 400));
  EXPECT_EQ(with(R"("w": 80, "h": 60,)"), std::tuple(80, 60, 40, 40));
  EXPECT_EQ(with(R"("w": 80, "h": 60, "fl_x": 7, "camera_angle_y": 1.5707963,)"),
            std::tuple(80, 60, 7, 30));
}

TEST(Framing, TakesWhatSuperSplatSavedToBeUpright) {
  const Share share = read("ply\nformat ascii 1.0\ncomment Generated by SuperSplat 2.7.1\n" +
                           element("vertex 1", "float", {"x", "y", "z"}) + "end_header\n1 2 3\n");
  const Direction up = share.up.value_or(Direction{});
  EXPECT_EQ(std::pair(up.axis, up.sign), std::pair(1, -1));
}

TEST(Framing, HoldsAllOfATallSubjectAndNoStrayPoint) {
  // A guitar: few of its points are in the neck.
  std::vector<Point> points(1000);
  for (int i = 0; i < 1000; ++i) {
    const bool is_neck = i < 80;
    points[i] = {0.1 * std::sin(1.7 * i), is_neck ? -1 - i / 80.0 : std::sin(2.9 * i),
                 (is_neck ? 0.05 : 0.5) * std::sin(i)};
  }
  std::vector<Point> with_stray = points;
  with_stray.push_back({100, 0, 0});
  const Camera camera = frame(with_stray, Direction{1, -1});
  double furthest = 0;
  for (const Point& point : points) {
    Point seen{};
    for (int axis = 0; axis < 3; ++axis) {
      for (int j = 0; j < 3; ++j) {
        seen[j] += double{camera.rotation[axis][j]} * (point[axis] - camera.position[axis]);
      }
    }
    ASSERT_GT(seen[2], camera.near);
    furthest = std::max(furthest, std::abs(seen[1] / seen[2]) * double{camera.fy / camera.cy});
  }
  EXPECT_LT(furthest, 1);
  EXPECT_GT(furthest, 0.8) << "it is too far away";
  EXPECT_GT(std::abs(camera.rotation[0][2]), 0.9) << "it is seen edge on";
}

TEST(Framing, LooksDownOnTheGroundWhicheverWayIsUp) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const int sign : {-1, 1}) {
      // A lawn, with a third of the points in a bush on it.
      std::vector<Point> points(900);
      for (int i = 0; i < 900; ++i) {
        const bool is_bush = i % 3 == 0;
        points[i][axis] = 7 + sign * (is_bush ? i / 900.0 : 0.01 * std::sin(i));
        points[i][(axis + 1) % 3] = std::sin(1.7 * i) * (is_bush ? 1 : 3);
        points[i][(axis + 2) % 3] = std::sin(2.9 * i) * (is_bush ? 1 : 3);
      }
      const Camera camera = frame(points, std::nullopt);
      EXPECT_GT(sign * (camera.position[axis] - 7), 1) << axis;
      EXPECT_LT(sign * double{camera.rotation[axis][1]}, -0.9) << "the picture is upside down";
      EXPECT_LT(sign * (frame(points, Direction{axis, -sign}).position[axis] - 7), 0);
    }
  }
}

}  // namespace
}  // namespace splat
