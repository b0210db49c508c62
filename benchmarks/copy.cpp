// Buffers, and the baselines' own streaming copy, which shares no code with the library's.
#include <algorithm>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "benchmarks/bench.hpp"

namespace riffle::bench {

Bytes::Bytes(Index size, std::uint64_t seed)
    : memory_(new std::byte[size + 72]),
      offset_(static_cast<Index>(-reinterpret_cast<std::uintptr_t>(memory_.get()) % 64)),
      size_(size) {
  for (Index at = 0; at < size; at += 8) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    // As floats, these are ordinary numbers: a NaN or a denormal would skew a sum's time.
    const std::uint64_t word = (seed & 0x807fffff807fffffU) | 0x3f0000003f000000U;
    std::memcpy(data() + at, &word, sizeof word);
  }
}

void Bytes::clear() const { std::memset(data(), 0, size_); }

std::uint64_t Bytes::digest() const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(data()), static_cast<std::size_t>(size_)});
}

#ifdef __x86_64__
namespace {

[[gnu::target("avx2")]] void stream_lines(std::byte* to, const std::byte* from, Index bytes) {
  for (Index at = 0; at < bytes; at += 64) {
    const auto* source = reinterpret_cast<const __m256i*>(from + at);
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at), _mm256_loadu_si256(source));
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at) + 1, _mm256_loadu_si256(source + 1));
  }
}

}  // namespace

void stream_copy(std::byte* to, const std::byte* from, Index bytes) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(to) % 64 == 0;
  const Index lines = aligned && __builtin_cpu_supports("avx2") ? bytes / 64 * 64 : 0;
  if (lines > 0) stream_lines(to, from, lines);
  if (lines < bytes) std::memcpy(to + lines, from + lines, bytes - lines);
}

void stream_fence() { _mm_sfence(); }
#else
void stream_copy(std::byte* to, const std::byte* from, Index bytes) {
  std::memcpy(to, from, bytes);
}
void stream_fence() {}
#endif

}  // namespace riffle::bench
