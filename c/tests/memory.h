/* The memory under test, for the tests of C and of Fortran. */
#ifndef RIFFLE_C_TESTS_MEMORY_H
#define RIFFLE_C_TESTS_MEMORY_H

#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/* From now on it is device memory. `device` is the group's GPU; with none, the test is skipped. */
void test_use_device(int device);
/* A copy of host memory, which lasts until the process ends. */
void* test_copy_of(const void* host, size_t bytes);
void test_read(void* host, const void* copy, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
