#pragma once

#include <cstddef>

namespace riffle::test {

/// How often this thread has called `operator new`, other than from within the GPU stand-in.
std::size_t heap_allocations();
/// How often the stand-in has been asked for memory, an event or a stream, or to copy.
int device_allocations_and_uploads();

}  // namespace riffle::test
