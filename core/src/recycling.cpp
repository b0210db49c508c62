#include <riffle/detail/recycling.hpp>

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

/// The blocks of one size.
struct Shelf {
  FreeBlock* first;
  std::size_t room;  ///< For more blocks. There is none before the stock opens, or after it closes.
};

/// Has no destructor, so that blocks can still be returned while the thread is ending.
struct Stock {
  std::array<Shelf, block_sizes> shelves;
  std::ptrdiff_t held;
  bool has_opened;
};

thread_local Stock stock;

bool is_stocked(std::size_t bytes) { return bytes > 0 && bytes <= largest_block; }

std::size_t block_bytes(int size) { return std::size_t{1} << (smallest_block_shift + size); }

int size_index(std::size_t bytes) {
  return 64 - smallest_block_shift - __builtin_clzll((bytes - 1) | (block_bytes(0) - 1));
}

void* take_from(Shelf& shelf, [[maybe_unused]] int size) {
  FreeBlock* const block = shelf.first;
  ASAN_UNPOISON_MEMORY_REGION(block, block_bytes(size));
  shelf.first = block->next;
  ++shelf.room;
  return block;
}

void put_on(Shelf& shelf, [[maybe_unused]] int size, void* block) {
  shelf.first = new (block) FreeBlock{shelf.first};
  --shelf.room;
  // Only the link stays readable, which is how a leak checker finds the rest of the stock.
  ASAN_POISON_MEMORY_REGION(shelf.first + 1, block_bytes(size) - sizeof(FreeBlock));
}

[[gnu::noinline]] void return_without_room(void* block, int size) {
  if (stock.has_opened) return ::operator delete(block);
  struct Closer {
    ~Closer() {
      for (int each = 0; each < block_sizes; ++each) {
        Shelf& shelf = stock.shelves[each];
        while (shelf.first != nullptr) ::operator delete(take_from(shelf, each));
        shelf.room = 0;
      }
    }
  };
  thread_local const Closer closer;
  stock.has_opened = true;
  for (int each = 0; each < block_sizes; ++each) {
    stock.shelves[each].room = stock_bytes / block_bytes(each);
  }
  put_on(stock.shelves[size], size, block);
}

}  // namespace

std::ptrdiff_t& bytes_held() noexcept { return stock.held; }

void* take_block(std::size_t bytes) {
  stock.held += static_cast<std::ptrdiff_t>(bytes);
  if (!is_stocked(bytes)) return ::operator new(bytes);
  const int size = size_index(bytes);
  Shelf& shelf = stock.shelves[size];
  return shelf.first != nullptr ? take_from(shelf, size) : ::operator new(block_bytes(size));
}

void return_block(void* block, std::size_t bytes) noexcept {
  stock.held -= static_cast<std::ptrdiff_t>(bytes);
  if (!is_stocked(bytes)) return ::operator delete(block);
  const int size = size_index(bytes);
  Shelf& shelf = stock.shelves[size];
  shelf.room > 0 ? put_on(shelf, size, block) : return_without_room(block, size);
}

}  // namespace riffle::detail
