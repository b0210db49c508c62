#pragma once

#include "core/src/sharding/held_runs.hpp"
#include "kernels/src/host/host_engine.hpp"
#include "kernels/src/positions.hpp"

// The host's passes over all of a rank's particles.
namespace riffle::detail::host {

/// Finds the particles that are not inside a box, which most often are few.
class Outliers {
 public:
  Outliers(const HostEngine& engine, const Positions& positions, const Bounds& bounds);

  /// Calls `visit(row)` for those from `first` up to `last`, in order.
  template <class Visitor>
  void for_each(Index first, Index last, const Visitor& visit) const {
    std::array<std::int32_t, stretch + Sieve::spare> found;
    for (; first < last; first += stretch) {
      const std::int32_t* const end = find(first, std::min(first + stretch, last), found.data());
      for (const std::int32_t* row = found.data(); row != end; ++row) visit(first + *row);
    }
  }

 private:
  /// So few rows are still in the nearest cache when they are visited.
  static constexpr Index stretch = Index{Sieve::most_groups} * Sieve::group;

  /// Lists them, counted from `first`, and returns the end of the list.
  std::int32_t* find(Index first, Index last, std::int32_t* found) const;

  const Positions& positions_;
  Bounds bounds_;
  SieveKernel kernel_ = nullptr;  ///< Null for strides that it cannot take.
  Sieve layout_{};
};

/// How many of the caller's threads a pass over these is worth.
inline int parts_for(const HostEngine& engine, const Positions& positions) {
  return engine.parts_for(positions.rows * positions.axes * positions.number_bytes());
}

/// Calls `body(part, first, last)` for that many equal parts of the rows, each on a thread.
template <class Body>
void in_parts(const HostEngine& engine, int parts, Index rows, const Body& body) {
  engine.run(parts, [&](int part) { body(part, rows * part / parts, rows * (part + 1) / parts); });
}

/// Calls `visit(row)` for each particle that is not inside, on any of the caller's threads.
template <class Visitor>
void for_each_outlier(const Stream& stream, const Positions& positions, const Bounds& bounds,
                      const Visitor& visit) {
  const HostEngine engine(stream);
  const Outliers outliers(engine, positions, bounds);
  in_parts(engine, parts_for(engine, positions), positions.rows,
           [&](int /*part*/, Index first, Index last) { outliers.for_each(first, last, visit); });
}

/// Calls `body` with a copy. Most positions are three doubles, and the compiler then knows it.
template <class Body>
[[gnu::flatten]] void specialised(const Positions& positions, const Body& body) {
  const Positions copy = positions;
  if (copy.axes != 3 || copy.is_float || copy.spacing.lanes != 0) return body(copy);
  body(Positions{
      copy.data, copy.rows, {copy.spacing.row_stride, 0, 0, 0}, copy.axis_stride, 3, false});
}

void add_shifts(const HostEngine& engine, const AddShifts& job);

}  // namespace riffle::detail::host
