#pragma once

#include <chrono>
#include <initializer_list>
#include <optional>
#include <string_view>

#include <riffle/types.hpp>

namespace riffle::detail {

// Readers of RIFFLE_* variables. Unset or empty gives nothing; nonsense is an `InvalidArgument`.
std::optional<bool> flag_setting(const char* name);
/// A number of bytes, with an optional K, M or G for a power of 1024.
std::optional<Index> size_setting(const char* name);
std::optional<double> positive_setting(const char* name);
/// The index of the value among `choices`.
std::optional<int> choice_setting(const char* name,
                                  std::initializer_list<std::string_view> choices);

/// `RIFFLE_TIMEOUT`, or half an hour.
inline std::chrono::duration<double> timeout_setting() {
  return std::chrono::duration<double>(positive_setting("RIFFLE_TIMEOUT").value_or(30 * 60));
}

}  // namespace riffle::detail
