#include <riffle/recycling.hpp>

#include <array>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(block, bytes) static_cast<void>(0)
#define ASAN_UNPOISON_MEMORY_REGION(block, bytes) static_cast<void>(0)
#endif

namespace riffle::detail {
namespace {

// Blocks come in powers of two, from 64 bytes to 64 KiB. A larger one belongs to a call whose other
// costs dwarf an allocation.
constexpr int smallest_block_shift = 6;
constexpr int block_sizes = 11;
constexpr std::size_t largest_block = std::size_t{1} << (smallest_block_shift + block_sizes - 1);
/// How much a thread keeps of each size: enough for a few dozen calls in flight.
constexpr std::size_t stock_bytes = 2 * largest_block;

struct FreeBlock {
  FreeBlock* next;
};

/// Has no destructor, so that blocks can still be returned while the thread is ending.
struct Stock {
  enum State : unsigned char { unopened, open, closed };

  std::array<FreeBlock*, block_sizes> first;
  std::array<std::size_t, block_sizes> bytes;
  State state;
};

thread_local Stock stock;

int size_index(std::size_t bytes) {
  const std::size_t below = (bytes - (bytes > 0 ? 1 : 0)) >> smallest_block_shift;
  return below == 0 ? 0 : 64 - __builtin_clzll(below);
}

std::size_t block_bytes(int size) { return std::size_t{1} << (smallest_block_shift + size); }

void* take_from(Stock& mine, int size) {
  FreeBlock* const block = mine.first[size];
  ASAN_UNPOISON_MEMORY_REGION(block, block_bytes(size));
  mine.first[size] = block->next;
  mine.bytes[size] -= block_bytes(size);
  return block;
}

[[gnu::noinline]] void open_stock() {
  struct Closer {
    ~Closer() {
      stock.state = Stock::closed;
      for (int size = 0; size < block_sizes; ++size) {
        while (stock.first[size] != nullptr) ::operator delete(take_from(stock, size));
      }
    }
  };
  thread_local const Closer closer;
  stock.state = Stock::open;
}

}  // namespace

void* take_block(std::size_t bytes) {
  if (bytes > largest_block) return ::operator new(bytes);
  const int size = size_index(bytes);
  Stock& mine = stock;
  return mine.first[size] != nullptr ? take_from(mine, size) : ::operator new(block_bytes(size));
}

void return_block(void* block, std::size_t bytes) noexcept {
  if (bytes > largest_block) return ::operator delete(block);
  const int size = size_index(bytes);
  Stock& mine = stock;
  if (mine.state == Stock::unopened) open_stock();
  if (mine.state == Stock::closed || mine.bytes[size] == stock_bytes) {
    return ::operator delete(block);
  }
  mine.first[size] = new (block) FreeBlock{mine.first[size]};
  mine.bytes[size] += block_bytes(size);
  // Only the link stays readable, which is how a leak checker finds the rest of the stock.
  ASAN_POISON_MEMORY_REGION(mine.first[size] + 1, block_bytes(size) - sizeof(FreeBlock));
}

}  // namespace riffle::detail
