#pragma once

#include <riffle/riffle.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include <riffle/detail/for_bindings.hpp>
#include <riffle/error.hpp>
#include <riffle/route.hpp>

// What all of C's functions share: handles, statuses and results.

#include "c/src/handles.hpp"

// NOLINTBEGIN(readability-identifier-naming,modernize-avoid-c-arrays): these are C's names.
struct riffle_group {
  static constexpr char name[] = "group";
  riffle::Group value;
  std::optional<riffle::Recorder> recorder{};  // NOLINT(readability-redundant-member-init)
  std::string text{};                          // NOLINT(readability-redundant-member-init)
  bool is_launchs = false;                     ///< If so, it is not the program's to free.
};
struct riffle_task {
  static constexpr char name[] = "task";
  riffle::Task value;
};
struct riffle_prepared {
  static constexpr char name[] = "prepared call";
  riffle::Prepared value;
};
struct riffle_sharding {
  static constexpr char name[] = "sharding";
  riffle::Sharding value;
};
struct riffle_grid {
  static constexpr char name[] = "grid";
  riffle::Grid value;
};
struct riffle_domain {
  static constexpr char name[] = "domain";
  riffle::Domain value;
};
struct riffle_route {
  static constexpr char name[] = "route";
  riffle::Route value;
};
struct riffle_box_route {
  static constexpr char name[] = "route of boxes";
  riffle::BoxRoute value;
};
// NOLINTEND(readability-identifier-naming,modernize-avoid-c-arrays)

namespace riffle::detail::c {

/// An argument that never reaches C++, and so whose message does not name the function yet.
struct Refusal : InvalidArgument {
  using InvalidArgument::InvalidArgument;
};

/// Keeps the message of the exception that is being handled.
riffle_status status_of_exception(const char* function) noexcept;

template <class Body>
riffle_status guarded(const char* function, const Body& body) noexcept try {
  body();
  return RIFFLE_SUCCESS;
} catch (...) {
  return status_of_exception(function);
}

template <class Handle>
[[noreturn]] void refuse_handle(const Handle* handle) {
  throw Refusal(std::string("the ") + Handle::name +
                (handle == nullptr ? " is null: it was never made, or has been freed"
                                   : " is a copy of one that has been freed, or has ended"));
}

template <class Handle>
Handle& object_of(const Handle* handle) {
  void* const object = find_handle(handle, Handle::name);
  if (object == nullptr) refuse_handle(handle);
  return *static_cast<Handle*>(object);
}

template <class Handle>
auto& of(const Handle* handle) {
  return object_of(handle).value;
}

template <class Handle>
Handle* handle_for(std::unique_ptr<Handle> object) {
  auto* const handle = static_cast<Handle*>(add_handle(object.get(), Handle::name));
  std::ignore = object.release();
  return handle;
}

/// Sets the handle to null, and returns its object, if it has one.
template <class Handle>
std::unique_ptr<Handle> take(Handle*& place) {
  Handle* const handle = std::exchange(place, nullptr);
  if (handle == nullptr) return nullptr;
  std::unique_ptr<Handle> object(&object_of(handle));
  remove_handle(handle);
  return object;
}

template <class T>
T& place_for_result(T* result) {
  if (result == nullptr) throw Refusal("the pointer for its result is null");
  return *result;
}

/// `*result = query()`.
template <class T, class Query>
riffle_status answer(const char* function, T* result, const Query& query) noexcept {
  return guarded(function, [&] {
    T& place = place_for_result(result);
    place = query();
  });
}

/// The same for a list, as the header describes it.
template <class T, class Query>
riffle_status answer(const char* function, T* values, std::int64_t* count,
                     const Query& query) noexcept {
  return guarded(function, [&] {
    if (count == nullptr) place_for_result(values);
    const auto& list = query();
    const auto size = static_cast<Index>(list.size());
    const Index room = count != nullptr ? std::exchange(*count, size) : size;
    if (values == nullptr) return;
    if (room < size) {
      throw Refusal("there are " + std::to_string(size) + " values, and room for " +
                    std::to_string(room));
    }
    std::copy(list.begin(), list.end(), values);
  });
}

/// A new handle for what `make` returns.
template <class Handle, class Make>
riffle_status made(const char* function, Handle** result, const Make& make) noexcept {
  if (result != nullptr) *result = nullptr;
  return answer(function, result,
                [&] { return handle_for(std::unique_ptr<Handle>(new Handle{make()})); });
}

/// The first error that this thread has had since `riffle_record`.
std::exception_ptr& error_in_recording();

/// As in "riffle_gather: the input is missing (on rank 1 of MPI_COMM_WORLD)".
std::string message_of(const char* function, const char* reason);

/// Returns `call()`. If that refuses an argument, the ranks that would have learnt so from C++ do.
template <class Call>
auto shared_with(const char* function, const Group& group, const RefusedCall& kind,
                 const Call& call) try {
  return call();
} catch (const Refusal& refusal) {
  share_refusal(group, kind, message_of(function, refusal.what()));
  throw;
}

/// `made`, for a collective that builds a route, a grid or a domain.
template <class Handle, class Make>
riffle_status built(const char* function, const riffle_group* group, Handle** result,
                    const Make& make) noexcept {
  if (result != nullptr) *result = nullptr;
  return guarded(function, [&] {
    shared_with(function, of(group), {RefusedCall::building}, [&] {
      Handle*& place = place_for_result(result);
      place = handle_for(std::unique_ptr<Handle>(new Handle{make()}));
    });
  });
}

template <class Handle>
riffle_status freed(const char* function, Handle** handle) noexcept {
  return guarded(function, [&] { take(place_for_result(handle)); });
}

/// One of an enumeration's values up to `last`, which C numbers as C++ does.
template <class Enumeration>
Enumeration choice(const char* name, int value, Enumeration last) {
  if (value >= 0 && value <= static_cast<int>(last)) return static_cast<Enumeration>(value);
  throw Refusal(std::to_string(value) + " is not a value for " + name);
}

/// For a local call.
inline Stream stream_of(void* native) { return native != nullptr ? Stream(native) : Stream(); }

/// What the caller counts from.
inline Index first_index() { return detail::first_index_of_caller(); }

/// An axis as C++ counts it.
inline int axis_from(int given) {
  if (given == 0 && first_index() == 1)
    throw Refusal("there is no axis 0, since axes count from 1");
  return given > 0 ? given - static_cast<int>(first_index()) : given;
}

/// Adds to each.
inline std::vector<Index> shifted(std::vector<Index> indices, Index by) {
  for (Index& index : indices) {
    if (__builtin_add_overflow(index, by, &index)) throw Refusal("an index is out of all range");
  }
  return indices;
}

}  // namespace riffle::detail::c
