#pragma once

#include <atomic>
#include <memory>

namespace riffle::detail {

/// Set in a child that a rank has forked. The child has copies of the rank's groups, whose shared
/// memory and MPI are still the rank's, so it must neither use nor destroy them.
inline std::atomic<bool> is_forked_child{false};

/// Whether this thread is in the body of a `prepare`.
inline thread_local bool is_recording = false;

/// An object that a forked child leaves alone when it drops its last pointer to it.
template <class T, class... Arguments>
std::shared_ptr<T> make_for_this_process(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [](T* object) {
            if (!is_forked_child) delete object;
          }};
}

}  // namespace riffle::detail
