// What C holds in the place of an object's address. A handle names a slot and how often that has
// been used, so a copy of one that has been freed finds nothing, and is an error and no crash.
#pragma once

namespace riffle::detail::c {

/// `kind` tells the types of object apart.
void* add_handle(void* object, const char* kind);
/// Null if the handle is null, has been removed, or is of another kind. Any thread may call it.
void* find_handle(const void* handle, const char* kind) noexcept;
/// For one that has been found.
void remove_handle(const void* handle) noexcept;

}  // namespace riffle::detail::c
