#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include <riffle/riffle.hpp>

/// Collective. Writes a field of doubles (box, i, j, k) as one row-major array, with no ghosts.
template <class Field>
void write_field(const riffle::Group& group, const riffle::Grid& grid, const Field& field,
                 const std::string& path) {
  const auto check = [&](int code) {
    if (code != MPI_SUCCESS) throw std::runtime_error(path + " cannot be written");
  };
  const auto ints = [](const std::vector<riffle::Index>& all) {
    return std::vector<int>(all.begin(), all.end());
  };
  const std::vector<riffle::Box> boxes = grid.boxes(group.rank());
  const auto on_host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), field);

  MPI_File file = MPI_FILE_NULL;
  check(MPI_File_open(group.comm(), path.c_str(), MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                      &file));
  check(MPI_File_set_size(file, 0));
  // Every rank takes part in every round, and writes one of its boxes if it has one left.
  const auto own_boxes = static_cast<int>(boxes.size());
  const int rounds = riffle::all_reduce(group, own_boxes, riffle::Op::max);
  for (int box = 0; box < rounds; ++box) {
    std::vector<double> points;
    MPI_Datatype place = MPI_DOUBLE;
    if (box < own_boxes) {
      const auto [begin, end] = grid.interior(group.rank(), box);
      const std::vector<int> size = ints({end[0] - begin[0], end[1] - begin[1], end[2] - begin[2]});
      for (auto i = begin[0]; i < end[0]; ++i) {
        for (auto j = begin[1]; j < end[1]; ++j) {
          for (auto k = begin[2]; k < end[2]; ++k) points.push_back(on_host(box, i, j, k));
        }
      }
      MPI_Type_create_subarray(3, ints(grid.whole_extents()).data(), size.data(),
                               ints(boxes[box].begin).data(), MPI_ORDER_C, MPI_DOUBLE, &place);
      MPI_Type_commit(&place);
    }
    check(MPI_File_set_view(file, 0, MPI_DOUBLE, place, "native", MPI_INFO_NULL));
    check(MPI_File_write_all(file, points.data(), static_cast<int>(points.size()), MPI_DOUBLE,
                             MPI_STATUS_IGNORE));
    if (box < own_boxes) MPI_Type_free(&place);
  }
  check(MPI_File_close(&file));
}
