// The splat example's readers of PLY files and cameras.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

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
      "compressed");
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
  expect_refused(with(R"([{"width": 0, )" + rest), "\"width\" must be a number from 1");
  expect_refused(with(R"([{"width": "4", )" + rest), R"("width" is the string "4")");
  expect_refused(with("[{" + rest), "has no \"width\"");
  expect_refused(with(R"([{"width": 4, )"), "parse error");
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
