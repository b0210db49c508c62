// Checks each GPU kernel against the host's, and times it as a share of a device-to-device copy of
// the same bytes, beside a plain Kokkos kernel. Usage: riffle-gpu-check [MiB]. Exits with 77 where
// there is no GPU. A goal that is missed is reported, and is not a failure.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>

#include "benchmarks/gpu/plain_kokkos.hpp"
#include "kernels/src/buckets.hpp"
#include "kernels/src/host/host_engine.hpp"

namespace riffle::bench {
namespace {

using namespace detail;

DeviceResources& resources() {
  static auto& instance = *new DeviceResources;
  return instance;
}

/// The same words on host and device.
struct Twin {
  Twin(Index words, std::uint32_t seed) : host(words), device(Space::device, 4 * words) {
    for (std::uint32_t& word : host) word = seed = seed * 1664525 + 1013904223;
    upload();
  }

  void upload() const {
    gpu::copy(device.data(), host.data(), 4 * host.size(), nullptr);
    gpu::synchronize(nullptr);
  }

  std::uint32_t* in(Memory memory) {
    return memory == Memory::host ? host.data() : reinterpret_cast<std::uint32_t*>(device.data());
  }

  Tensor matrix(Memory memory, Index rows, Index columns, bool left) {
    return Tensor::wrap(in(memory), {rows, columns}, {left ? 1 : columns, left ? rows : 1}, memory);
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

enum Pick : std::uint8_t { zigzag, columns, rows };

struct Case {
  const char* name;
  int goal;  ///< In percent of a copy; or 0.
  Pick pick;
  Index width;  ///< Of the whole's rows, in words.
  bool whole_is_left = false;
  bool part_is_left = false;
  PlainCopy::Direction direction = PlainCopy::pack;
};

const std::vector<Case>& cases() {
  static const std::vector<Case> all{
      {"box: zigzag, 4 KiB rows", 90, zigzag, 1024},
      {"box: zigzag, LayoutLeft", 90, zigzag, 64, true, true},
      {"box: runs of 4 KiB", 90, columns, 2048},
      {"box: runs of 4 KiB, in 4 B words", 90, columns, 2046},
      {"box: runs of 64 B", 90, columns, 32},
      {"box: unpack runs of 4 KiB", 90, columns, 2048, false, false, PlainCopy::unpack},
      {"transpose: LayoutLeft to Right", 90, zigzag, 256, true, false},
      {"transpose: Right to Left, 3 wide", 90, zigzag, 3, false, true},
      {"transpose: unpack to LayoutLeft", 90, zigzag, 256, true, false, PlainCopy::unpack},
      {"gather rows of 4 B", 0, rows, 1},
      {"gather rows of 12 B", 0, rows, 3},
      {"gather rows of 16 B", 0, rows, 4},
      {"gather rows of 64 B", 90, rows, 16},
      {"gather rows of 192 B", 90, rows, 48},
      {"gather rows of 192 B, LayoutLeft", 0, rows, 48, true, true},
      {"scatter rows of 192 B", 90, rows, 48, false, false, PlainCopy::unpack},
      {"scatter rows of 192 B, LayoutLeft", 0, rows, 48, true, true, PlainCopy::unpack},
      {"general: gather, Left to Right", 0, rows, 48, true, false},
      {"general: scatter-add rows of 192 B", 0, rows, 48, false, false, PlainCopy::add}};
  return all;
}

/// Half of a matrix, and the matrix, on the host and on the device.
class Trial {
 public:
  Trial(const Case& c, Index bytes)
      : case_(c),
        height_(std::max<Index>(bytes / (8 * c.width), 1) * 4),
        whole_(height_ * c.width, 1),
        buckets_(choose_rows()),
        part_rows_(c.pick == columns ? height_
                   : c.pick == rows  ? buckets_[0].counts[0]
                                     : height_ / 2),
        part_width_(c.pick == columns ? c.width / 2 : c.width),
        part_(part_rows_ * part_width_, 3),
        engine_(resources(), nullptr) {
    const Order order = c.part_is_left ? Order::column : Order::row;
    for (const Memory memory : {Memory::host, Memory::device}) {
      Selection& pick = picks_[static_cast<int>(memory)];
      if (c.pick == zigzag) pick.append({0, height_ / 2, height_ / 4, 3 * height_ / 4});
      if (c.pick == columns) pick = Selection::run(c.width / 2, c.width / 2);
      if (c.pick == rows) pick = Selection(buckets_[static_cast<int>(memory)].rows, part_rows_);
      regions_.emplace_back(whole(memory), order, Cut{c.pick == columns ? 1 : 0, &pick});
      regions_.emplace_back(part_.matrix(memory, part_rows_, part_width_, c.part_is_left), order);
    }
    if (c.direction != PlainCopy::add) {
      copies_ = engine_.upload({copy(Memory::device)});
      return;
    }
    folds_ = engine_.upload({Fold{part_.device.data(), Region(whole(Memory::device), Order::row),
                                  4 * c.width, buckets_[1].rows, RowList(), part_rows_, Op::sum}});
  }

  void on_host() const { HostEngine(Stream()).copy(copy(Memory::host)); }
  void on_device() const {
    DeviceEngine::launch(copies_, nullptr);
    DeviceEngine::launch(folds_, nullptr);
  }
  void plainly(Memory memory) {
    const auto number = [](Index value) { return static_cast<int>(value); };
    const void* const list =
        case_.pick == rows ? buckets_[static_cast<int>(memory)].rows.data : nullptr;
    run_plain_kokkos({whole_.in(memory), part_.in(memory), case_.direction, number(height_),
                      number(case_.width), number(part_rows_), number(part_width_),
                      case_.whole_is_left, case_.part_is_left, number(case_.width - part_width_),
                      static_cast<const std::int32_t*>(list),
                      number(case_.pick == zigzag ? height_ / 2 : 0)});
  }
  void as_one_run() const {
    gpu::copy(part_.device.data(), whole_.device.data(), regions_[1].bytes, nullptr);
  }

  /// Changes the source on both sides, so that a copy which does nothing is seen to.
  void stir() {
    Twin& source = case_.direction == PlainCopy::pack ? whole_ : part_;
    for (std::uint32_t& word : source.host) ++word;
    source.upload();
  }
  bool agree() const {
    return buckets_[0].counts == buckets_[1].counts && whole_.agree() && part_.agree();
  }

 private:
  /// A random half of the rows, sorted out on both sides.
  std::array<Buckets, 2> choose_rows() {
    if (case_.pick != rows) return {};
    Twin ranks(height_, 2);
    for (std::uint32_t& rank : ranks.host) rank >>= 31;
    ranks.upload();
    const IndexList on_host(ranks.host);
    const IndexList on_device(
        Tensor::wrap(ranks.in(Memory::device), {height_}, {1}, Memory::device));
    Pool pool(Space::host);
    return {bucket_on_host({on_host, nullptr, height_, 2}, pool),
            bucket_on_device({on_device, nullptr, height_, 2}, {}, resources())};
  }

  Tensor whole(Memory memory) {
    return whole_.matrix(memory, height_, case_.width, case_.whole_is_left);
  }

  Copy copy(Memory memory) const {
    const Place whole = Place::in(regions_[2 * static_cast<int>(memory)]);
    const Place part = Place::in(regions_[2 * static_cast<int>(memory) + 1]);
    if (case_.direction == PlainCopy::pack) return {whole, part, part.region->bytes};
    return {part, whole, part.region->bytes,
            case_.direction == PlainCopy::add ? Write::add : Write::store};
  }

  Case case_;
  Index height_;
  Twin whole_;
  std::array<Buckets, 2> buckets_;
  Index part_rows_;
  Index part_width_;
  Twin part_;
  std::array<Selection, 2> picks_;
  std::vector<Region> regions_;
  DeviceEngine engine_;
  CopyLaunches copies_{};
  gpu::Table<gpu::FoldJob> folds_{};
};

void finish() {
  gpu::synchronize(nullptr);
  fence_plain_kokkos();
}

double seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 8; ++i) work();
  finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median of several turns, in percent.
double share_of_a_copy(const Trial& trial, const std::function<void()>& work) {
  std::array<double, 9> shares{};
  for (double& share : shares) share = 100 * seconds([&] { trial.as_one_run(); }) / seconds(work);
  std::sort(shares.begin(), shares.end());
  return shares[shares.size() / 2];
}

bool run(const Case& c, Index bytes, KokkosRuns kokkos) {
  Trial trial(c, bytes);
  trial.on_host();
  trial.on_device();
  bool right = trial.agree();
  // The plain kernel must do the same copy, or its time would mean nothing.
  if (kokkos != KokkosRuns::nowhere) {
    trial.stir();
    kokkos == KokkosRuns::on_host ? trial.on_device() : trial.on_host();
    trial.plainly(kokkos == KokkosRuns::on_host ? Memory::host : Memory::device);
    finish();
    right = right && trial.agree();
  }
  std::printf("%-36s %s", c.name, right ? "right" : "WRONG");
  if (bytes >= Index{16} << 20) {  // Below that, launches cost more than the copy.
    const double share = share_of_a_copy(trial, [&] { trial.on_device(); });
    std::printf("  %5.1f%% of a copy", share);
    if (kokkos == KokkosRuns::on_device) {
      std::printf(", plain Kokkos %5.1f%%",
                  share_of_a_copy(trial, [&] { trial.plainly(Memory::device); }));
    }
    if (c.goal > 0)
      std::printf("; the goal of %d%% is %s", c.goal, share < c.goal ? "MISSED" : "met");
  }
  std::printf("\n");
  std::fflush(stdout);
  return right;
}

int run_all(Index mebibytes) {
  if (mebibytes < 1 || mebibytes > 1 << 16) {
    throw std::invalid_argument("the size must be from 1 to 65536 MiB");
  }
  const KokkosRuns kokkos = begin_plain_kokkos();
  const bool fits_an_int = mebibytes < 4096;
  bool right = true;
  for (const Case& c : cases()) {
    right = run(c, mebibytes << 20, fits_an_int ? kokkos : KokkosRuns::nowhere) && right;
  }
  end_plain_kokkos();
  return right ? 0 : 1;
}

}  // namespace
}  // namespace riffle::bench

int main(int argc, char** argv) try {
  if (riffle::detail::gpu::device_count() == 0) return std::puts("skipped: there is no GPU"), 77;
  return riffle::bench::run_all(argc > 1 ? std::stoll(argv[1]) : 256);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
