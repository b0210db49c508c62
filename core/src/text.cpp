#include "core/src/text.hpp"

#include <array>
#include <new>

namespace riffle {

std::string to_string(ElementType type) {
  static constexpr std::array names{"",
                                    "bool",
                                    "int8",
                                    "int16",
                                    "int32",
                                    "int64",
                                    "uint8",
                                    "uint16",
                                    "uint32",
                                    "uint64",
                                    "float16",
                                    "bfloat16",
                                    "float32",
                                    "float64",
                                    "complex64",
                                    "complex128",
                                    "float8_e3m4",
                                    "float8_e4m3",
                                    "float8_e4m3b11fnuz",
                                    "float8_e4m3fn",
                                    "float8_e4m3fnuz",
                                    "float8_e5m2",
                                    "float8_e5m2fnuz",
                                    "float8_e8m0fnu",
                                    "float128"};
  if (type.scalar == Scalar::opaque) return detail::text(type.size, "-byte struct");
  return names.at(static_cast<std::size_t>(type.scalar));
}

namespace detail {

void rethrow_with(const std::string& context, const std::string& appendix) {
  const auto message = [&](const std::exception& error) {
    return context + ": " + error.what() + appendix;
  };
  try {
    throw;
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(message(error));
  } catch (const Mismatch& error) {
    throw Mismatch(message(error));
  } catch (const Timeout& error) {
    throw Timeout(message(error));
  } catch (const Unsupported& error) {
    throw Unsupported(message(error));
  } catch (const TransportError& error) {
    throw TransportError(message(error));
  } catch (const std::bad_alloc&) {
    throw TransportError(context + ": out of host memory");
  } catch (const std::length_error&) {
    throw TransportError(context + ": out of host memory");
  }
}

std::string name_of(const char* role, std::size_t index, const ConstTensor& tensor) {
  const std::string label = tensor.label();
  const std::string name = text(role, ' ', counted(static_cast<Index>(index)));
  return label.empty() ? name : text(name, " (\"", label, "\")");
}

std::string on_this_rank() {
  const int rank = world_rank;
  return rank < 0 ? std::string() : text(" (on rank ", rank, " of MPI_COMM_WORLD)");
}

std::string entry_of(const char* list, Index index) {
  return first_index == 0 ? text(list, '[', index, ']') : text(list, '(', counted(index), ')');
}

std::string shape_of(const ConstTensor& tensor) {
  std::array<Index, max_rank> extents{};
  for (int axis = 0; axis < tensor.rank(); ++axis) extents[axis] = tensor.extent(axis);
  return shape_of(extents, tensor.rank());
}

std::string shape_of(const std::array<Index, max_rank>& extents, int rank) {
  std::string shape = "[";
  for (int axis = 0; axis < rank; ++axis) shape += text(axis == 0 ? "" : ", ", extents[axis]);
  return shape + "]";
}

const char* name_of(Memory memory) { return memory == Memory::host ? "host" : "device"; }

const char* name_of(Op op) {
  static constexpr std::array names{"sum", "prod", "min", "max", "avg"};
  return names.at(static_cast<std::size_t>(op));
}

}  // namespace detail
}  // namespace riffle
