// Checks each GPU kernel against the host's, and times it as a share of a device-to-device copy of
// the same bytes. Usage: riffle-gpu-check [MiB]. Exits with 77 where there is no GPU.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <random>

#include "kernels/src/buckets.hpp"
#include "kernels/src/host/host_engine.hpp"

namespace {

using namespace riffle;
using namespace riffle::detail;

DeviceResources& resources() {
  static auto& instance = *new DeviceResources;
  return instance;
}

/// The same words on host and device.
struct Twin {
  Twin(Index words, std::uint32_t seed) : host(words), device(Space::device, 4 * words) {
    for (std::uint32_t& word : host) word = seed = seed * 1664525 + 1013904223;
    gpu::copy(device.data(), host.data(), 4 * words, nullptr);
    gpu::synchronize(nullptr);
  }

  Tensor matrix(Memory memory, Index rows, Index columns, bool left) {
    return Tensor::wrap(
        memory == Memory::host ? host.data() : reinterpret_cast<std::uint32_t*>(device.data()),
        {rows, columns}, {left ? 1 : columns, left ? rows : 1}, memory);
  }

  bool agree() const {
    std::vector<std::uint32_t> copy(host.size());
    gpu::copy(copy.data(), device.data(), 4 * copy.size(), nullptr);
    gpu::synchronize(nullptr);
    return copy == host;
  }

  std::vector<std::uint32_t> host;
  Buffer device;
};

double seconds(const std::function<void(DeviceEngine&)>& work) {
  constexpr int calls = 4;
  DeviceEngine engine(resources(), nullptr);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) work(engine);
  gpu::synchronize(nullptr);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

enum Pick : std::uint8_t { zigzag, columns, rows, add_rows };

struct Case {
  const char* name;
  Pick pick;
  Index width;  ///< Of the source's rows, in words.
  bool from_left;
  bool to_left;
};

/// Packs half of a matrix, or adds such a half back to it.
bool run(const Case& c, Index bytes, bool timed) {
  const Index n = std::max<Index>(bytes / (8 * c.width), 1) * 4;
  Twin whole(n * c.width, 1);
  Twin ranks(n, 2);
  for (std::uint32_t& rank : ranks.host) rank >>= 31;
  gpu::copy(ranks.device.data(), ranks.host.data(), 4 * n, nullptr);
  const IndexList on_host(ranks.host);
  const IndexList on_device(Tensor::wrap(reinterpret_cast<std::uint32_t*>(ranks.device.data()), {n},
                                         {1}, Memory::device));
  Pool pool(Space::host);
  const std::array buckets{bucket_on_host({on_host, nullptr, n, 2}, pool),
                           bucket_on_device({on_device, nullptr, n, 2}, {}, resources())};
  std::array<Selection, 2> picks;
  for (int m = 0; m < 2; ++m) {
    if (c.pick == zigzag) picks[m].append({0, n / 2, n / 4, 3 * n / 4});
    if (c.pick == columns) picks[m] = Selection::run(c.width / 2, c.width / 2);
    if (c.pick >= rows) picks[m] = Selection(buckets[m].rows, buckets[m].counts[0]);
  }
  const Index part_rows = c.pick == columns ? n : picks[0].size();
  const Index part_width = c.pick == columns ? c.width / 2 : c.width;
  Twin part(part_rows * part_width, 3);
  const Order order = c.to_left ? Order::column : Order::row;
  std::vector<Region> regions;
  for (const Memory memory : {Memory::host, Memory::device}) {
    regions.emplace_back(whole.matrix(memory, n, c.width, c.from_left), order,
                         Cut{c.pick == columns ? 1 : 0, &picks[static_cast<int>(memory)]});
    regions.emplace_back(part.matrix(memory, part_rows, part_width, c.to_left), order);
  }
  const Index size = regions[1].bytes;
  const Fold fold{part.device.data(),
                  Region(whole.matrix(Memory::device, n, c.width, c.from_left), Order::row),
                  4 * c.width,
                  buckets[1].rows,
                  {},
                  part_rows,
                  Combine::add};
  const auto kernel = [&](DeviceEngine& engine) {
    c.pick == add_rows ? engine.fold({fold})
                       : engine.copy({{Place::in(regions[2]), Place::in(regions[3]), size}});
  };

  const Stream stream;
  HostEngine(stream).copy(c.pick == add_rows
                              ? Copy{Place::in(regions[1]), Place::in(regions[0]), size, Write::add}
                              : Copy{Place::in(regions[0]), Place::in(regions[1]), size});
  DeviceEngine once(resources(), nullptr);
  kernel(once);
  const bool right = buckets[0].counts == buckets[1].counts && whole.agree() && part.agree();
  std::printf("%-36s %s", c.name, right ? "right" : "WRONG");
  if (timed) {
    std::array<double, 9> shares{};
    for (double& share : shares) {
      const double copy = seconds([&](DeviceEngine&) {
        gpu::copy(part.device.data(), whole.device.data(), size, nullptr);
      });
      share = copy / seconds(kernel);
    }
    std::sort(shares.begin(), shares.end());
    std::printf("  %5.1f%% of a copy", 100 * shares[shares.size() / 2]);
  }
  std::printf("\n");
  return right;
}

}  // namespace

int main(int argc, char** argv) try {
  if (gpu::device_count() == 0) return std::puts("skipped: there is no GPU"), 77;
  const Index mebibytes = argc > 1 ? std::stoll(argv[1]) : 256;
  if (mebibytes < 1 || mebibytes > 1 << 16)
    throw std::invalid_argument("the size must be from 1 to 65536 MiB");
  const bool timed = mebibytes >= 16;  // Below that, launches cost more than the copy.
  bool right = true;
  for (const Case& c :
       {Case{"box: zigzag, 4 KiB rows", zigzag, 1024, false, false},
        Case{"box: zigzag, LayoutLeft", zigzag, 64, true, true},
        Case{"box: runs of 4 KiB", columns, 2048, false, false},
        Case{"box: runs of 64 B", columns, 32, false, false},
        Case{"box: LayoutLeft to LayoutRight", zigzag, 256, true, false},
        Case{"box: LayoutRight to LayoutLeft, 3 wide", zigzag, 3, false, true},
        Case{"rows of 4 B", rows, 1, false, false}, Case{"rows of 12 B", rows, 3, false, false},
        Case{"rows of 16 B", rows, 4, false, false}, Case{"rows of 192 B", rows, 48, false, false},
        Case{"rows of 192 B, LayoutLeft", rows, 48, true, true},
        Case{"scatter-add, rows of 192 B", add_rows, 48, false, false}}) {
    right = run(c, mebibytes << 20, timed) && right;
  }
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
