#pragma once

#include <pthread.h>
#include <array>
#include <map>
#include <string>
#include <string_view>

// Counts the calls that are made to the stand-in, so that a test can say what the library asks of
// the GPU runtime and NCCL. It also tells the stand-in's own use of the heap from its caller's.
namespace stand_in {

/// Each function of the stand-in makes one of these first. Null is for work that nobody asked for.
class Call {
 public:
  explicit Call(const char* function) {
    if (++depth == 1 && function != nullptr && !is_in_background()) ++counts()[function];
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { --depth; }

  static bool is_running() { return depth > 0; }
  /// By function. Empty in a build without the stand-in.
  static std::map<std::string, int>& counts() {
    static auto& all = *new std::map<std::string, int>;
    return all;
  }

  /// Whether this is one of Riffle's own threads, which run beside the others and are not counted.
  static bool is_in_background() {
    thread_local const bool is_riffles = [] {
      std::array<char, 16> name{};
      pthread_getname_np(pthread_self(), name.data(), name.size());
      return std::string_view(name.data()) == "riffle-watchdog" ||
             std::string_view(name.data()) == "riffle-abort";
    }();
    return is_riffles;
  }
  /// The longest copy that has been asked for.
  static inline std::size_t longest_copy = 0;

 private:
  static inline thread_local int depth = 0;
};

}  // namespace stand_in

#define STAND_IN_CALL const ::stand_in::Call this_call(__func__)
