#include "c/src/handles.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <new>

namespace riffle::detail::c {
namespace {

static_assert(sizeof(std::uintptr_t) == 8, "a handle has 32 bits for its slot, and 32 for its use");

struct HandleSlot {
  std::atomic<std::uint32_t> use{0};  ///< Odd while it holds an object.
  std::uint32_t next_free = 0;
  void* object = nullptr;
  const char* kind = nullptr;
};

/// Slots never move, so finding one takes no lock. Block b has those from 2^b up to 2^(b + 1).
struct HandleTable {
  HandleSlot* slot(std::uint32_t number) const {
    const int block = 31 - __builtin_clz(number);
    HandleSlot* const first = blocks.at(block).load(std::memory_order_acquire);
    return first != nullptr ? first + (number - (1U << block)) : nullptr;
  }

  std::mutex mutex;
  std::array<std::atomic<HandleSlot*>, 32> blocks{};
  std::uint32_t first_free = 0;
  std::uint32_t last_made = 0;
};

HandleTable handle_table;

}  // namespace

void* add_handle(void* object, const char* kind) {
  const std::lock_guard lock(handle_table.mutex);
  if (handle_table.first_free == 0) {
    const std::uint32_t number = handle_table.last_made + 1;
    if (number == 0) throw std::bad_alloc();
    if ((number & (number - 1)) == 0)
      handle_table.blocks.at(__builtin_ctz(number)) = new HandleSlot[number];
    handle_table.first_free = handle_table.last_made = number;
  }
  const std::uint32_t number = handle_table.first_free;
  HandleSlot& slot = *handle_table.slot(number);
  handle_table.first_free = slot.next_free;
  slot.object = object;
  slot.kind = kind;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): C's handles are pointers that nothing follows.
  return reinterpret_cast<void*>(std::uintptr_t{++slot.use} << 32 | number);
}

void* find_handle(const void* handle, const char* kind) noexcept {
  const auto bits = reinterpret_cast<std::uintptr_t>(handle);
  const auto number = static_cast<std::uint32_t>(bits);
  const HandleSlot* const slot = number != 0 ? handle_table.slot(number) : nullptr;
  const bool is_current =
      slot != nullptr && slot->use.load(std::memory_order_acquire) == bits >> 32;
  return is_current && slot->kind == kind ? slot->object : nullptr;
}

void remove_handle(const void* handle) noexcept {
  const std::lock_guard lock(handle_table.mutex);
  const auto number = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(handle));
  HandleSlot& slot = *handle_table.slot(number);
  ++slot.use;
  slot.next_free = handle_table.first_free;
  handle_table.first_free = number;
}

}  // namespace riffle::detail::c
