#include <riffle/index_list.hpp>

#include <cstring>

#include "core/src/gpu/device_guard.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/scalars.hpp"
#include "core/src/text.hpp"

namespace riffle {
namespace {

/// An unsigned number that is too large would otherwise pass for a negative one, such as -1.
Index in_range(Index value, bool is_unsigned, std::size_t entry) {
  if (value >= 0 || !is_unsigned) return value;
  detail::reject_here("riffle::IndexList: entry ", detail::counted(entry), " of a list is ",
                      static_cast<std::uint64_t>(value), ", which is too large for any index");
}

std::vector<Index> unwrap(std::initializer_list<detail::AnyInteger> values) {
  std::vector<Index> result;
  result.reserve(values.size());
  for (const auto [value, is_unsigned] : values)
    result.push_back(in_range(value, is_unsigned, result.size()));
  return result;
}

}  // namespace

IndexList::IndexList(std::initializer_list<detail::AnyInteger> values)
    : IndexList(unwrap(values)) {}

IndexList::IndexList(ConstTensor tensor) : tensor_(std::move(tensor)) {
  if (tensor_.rank() != 1 || tensor_.is_partial() || !detail::is_integer(tensor_.type().scalar)) {
    detail::reject_here("riffle::IndexList: a list needs integers on one whole axis, but ",
                        detail::name_of("tensor", 0, tensor_), " is ", to_string(tensor_.type()),
                        ' ', detail::shape_of(tensor_));
  }
}

std::vector<Index> IndexList::values(const Stream& stream) const {
  std::vector<Index> result(size());
  if (result.empty()) return result;
  const Index step = tensor_.stride(0) * tensor_.type().size;
  const auto* source = static_cast<const std::byte*>(tensor_.data());
  std::vector<std::byte> downloaded;
  if (tensor_.memory() == Memory::device) {
    downloaded.resize((size() - 1) * step + tensor_.type().size);
    const detail::DeviceGuard guard(detail::gpu::home_of(source).device);
    void* const native = detail::usable_stream(stream);
    detail::gpu::copy(downloaded.data(), source, downloaded.size(), native);
    detail::gpu::synchronize(native);
    source = downloaded.data();
  }
  detail::visit_integer(tensor_.type().scalar, [&](auto value) {
    for (Index i = 0; i < size(); ++i) {
      std::memcpy(&value, source + i * step, sizeof value);
      result[i] = in_range(static_cast<Index>(+value), std::is_unsigned_v<decltype(value)>, i);
    }
  });
  return result;
}

}  // namespace riffle
