#include <riffle/shard.hpp>

#include <cstring>
#include <deque>

#include "core/src/arguments.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/scalars.hpp"
#include "core/src/sharding/rule.hpp"
#include "kernels/src/gpu/local_resources.hpp"
#include "kernels/src/host/host_engine.hpp"

namespace riffle {

using namespace detail;

namespace {

void run_copies(const Stream& stream, const Arguments& arguments, const std::vector<Copy>& copies) {
  if (arguments.memory() == Memory::host) {
    fence_for_host(stream);
    HostEngine(stream).copy(copies);
    return;
  }
  const LocalResources resources(arguments.device());
  auto engine = std::make_unique<DeviceEngine>(*resources, usable_stream(stream));
  engine->copy(copies);
  resources.finish(std::move(engine), stream);
}

/// The indices as numbers of the tensor's type.
std::vector<std::byte> convert(const std::vector<Index>& indices, std::size_t i,
                               const ConstTensor& tensor) {
  std::vector<std::byte> bytes(indices.size() * tensor.type().size);
  const bool is_real = visit_real(tensor.type().scalar, [&](auto number) {
    using T = decltype(number);
    using Wide = std::conditional_t<std::is_class_v<T>, float, T>;
    for (std::size_t slot = 0; slot < indices.size(); ++slot) {
      number = static_cast<T>(static_cast<Wide>(indices[slot]));
      if (static_cast<double>(static_cast<Wide>(number)) != static_cast<double>(indices[slot])) {
        reject(name_of("output", i, tensor), " is ", to_string(tensor.type()),
               ", which cannot hold index ", indices[slot]);
      }
      std::memcpy(&bytes[slot * sizeof number], &number, sizeof number);
    }
  });
  if (!is_real) {
    reject(name_of("output", i, tensor), " is ", to_string(tensor.type()), ", not a real number");
  }
  return bytes;
}

}  // namespace

void shard(const Stream& stream, const Sharding& sharding, int rank, const In& full,
           const Out& local, int dim) try {
  const ProfileRegion region("shard");
  require_rank("rank", rank, sharding.ranks());
  const Arguments arguments(&full.list(), &local.list());
  arguments.require_same_shapes({dim});
  arguments.require_in({dim, sharding.length(), "the sharding's length is"});
  arguments.require_out({dim, sharding.local_size(rank), "the sharding gives this rank"});
  arguments.require_disjoint();
  admit_local_call(&full.list(), &local.list());

  const Selection positions = sharding.rule().positions(rank);
  const Selection slots = sharding.rule().slots(rank);
  std::deque<Region> regions;
  std::vector<Copy> copies;
  Index bytes = 0;
  for (std::size_t i = 0; i < arguments.in().size(); ++i) {
    const Order order = order_of(arguments.out()[i], arguments.in()[i]);
    const Region& from = regions.emplace_back(arguments.in()[i], order, Cut{dim, &positions});
    const Region& to = regions.emplace_back(arguments.out()[i], order, Cut{dim, &slots});
    if (to.bytes > 0) copies.push_back({Place::in(from), Place::in(to), to.bytes});
    bytes += to.bytes;
  }
  for (Copy& copy : copies) copy.write = write_for(bytes);
  run_copies(stream, arguments, copies);
} catch (...) {
  rethrow_from(text("riffle::shard for rank ", rank, " of ", sharding.ranks()));
}

void shard(const Sharding& sharding, int rank, const In& full, const Out& local, int dim) {
  shard(Stream(), sharding, rank, full, local, dim);
}

void fill_indices(const Stream& stream, const Sharding& sharding, int rank, const Out& out) try {
  const ProfileRegion region("fill_indices");
  require_rank("rank", rank, sharding.ranks());
  const Arguments arguments(nullptr, &out.list());
  arguments.require_whole();
  arguments.require_out({0, sharding.local_size(rank), "the sharding gives this rank"});
  arguments.require_disjoint();
  admit_local_call(nullptr, &out.list());
  const std::vector<Index> indices = sharding.indices(rank);
  std::vector<std::vector<std::byte>> values;
  for (const ConstTensor& tensor : arguments.out()) {
    if (tensor.rank() != 1) {
      reject(name_of("output", values.size(), tensor), " has shape ", shape_of(tensor),
             ", but must have one axis");
    }
    values.push_back(convert(indices, values.size(), tensor));
  }
  for (std::size_t i = 0; i < values.size() && !indices.empty(); ++i) {
    const Region to(arguments.out()[i], Order::row);
    if (arguments.memory() == Memory::host) {
      run_copies(stream, arguments, {{Place::at(values[i].data()), Place::in(to), to.bytes}});
      continue;
    }
    const LocalResources resources(arguments.device());
    auto engine = std::make_unique<DeviceEngine>(*resources, usable_stream(stream));
    std::byte* const pinned = engine->take_pinned(to.bytes);
    std::memcpy(pinned, values[i].data(), to.bytes);
    engine->copy({{Place::at(pinned), Place::in(to), to.bytes}});
    resources.finish(std::move(engine), stream);
  }
} catch (...) {
  rethrow_from(text("riffle::fill_indices for rank ", rank, " of ", sharding.ranks()));
}

void fill_indices(const Sharding& sharding, int rank, const Out& out) {
  fill_indices(Stream(), sharding, rank, out);
}

}  // namespace riffle
