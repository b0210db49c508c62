/* From the Fortran compiler's descriptor of an array to Riffle's. Whatever Riffle cannot take, such
   as a negative stride, is passed on, so that the call which gets it can refuse it by name. */
#include <riffle/riffle.h>
#include <stddef.h>

#include "fortran_binding.h"

/* Fortran's `riffle_array`. The mark tells a list of them from an array of a user's own type. */
typedef struct FortranArray {
  riffle_array array;
  uint64_t mark;
} FortranArray;

static const uint64_t array_mark = 0x726966666c653031;

_Static_assert(sizeof(FortranArray) == 24 * sizeof(int64_t),
               "riffle_c.f90 must have the same size");

static int integer_of(size_t bytes) {
  switch (bytes) {
    case 1: return RIFFLE_INT8;
    case 2: return RIFFLE_INT16;
    case 4: return RIFFLE_INT32;
    case 8: return RIFFLE_INT64;
    default: return RIFFLE_BYTES;
  }
}

static int is_one_of(CFI_type_t type, const int* types, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (types[i] == type) return 1;
  }
  return 0;
}

static int type_of(const CFI_cdesc_t* from) {
  /* A logical counts as the integer of its size. Compilers differ in the codes that they give it.
   */
  static const int integers[] = {
      CFI_type_int8_t, CFI_type_int16_t,       CFI_type_int32_t,       CFI_type_int64_t,
      CFI_type_Bool,   CFI_type_int_least16_t, CFI_type_int_least32_t, CFI_type_int_least64_t};
#ifdef CFI_type_Logical
  if ((from->type & CFI_type_mask) == CFI_type_Logical) return integer_of(from->elem_len);
#endif
  if (is_one_of(from->type, integers, sizeof integers / sizeof integers[0])) {
    return integer_of(from->elem_len);
  }
  switch (from->type) {
    case CFI_type_float: return RIFFLE_FLOAT32;
    case CFI_type_double: return RIFFLE_FLOAT64;
    case CFI_type_float_Complex: return RIFFLE_COMPLEX64;
    case CFI_type_double_Complex: return RIFFLE_COMPLEX128;
    default: return RIFFLE_BYTES;
  }
}

static int is_list(const CFI_cdesc_t* from) {
  int memory = RIFFLE_HOST;
  if (from->type != CFI_type_struct || from->elem_len != sizeof(FortranArray) || from->rank > 1) {
    return 0;
  }
  if (from->rank == 1 && from->dim[0].extent <= 0) return 0;
  riffle_memory_of(from->base_addr, &memory);
  return memory == RIFFLE_HOST && ((const FortranArray*)from->base_addr)->mark == array_mark;
}

/* An absent argument is an empty list. */
FortranArray riffle_fortran_array(const CFI_cdesc_t* from) {
  FortranArray result = {.array = {.type = RIFFLE_ARRAYS, .rank = 1}, .mark = array_mark};
  riffle_array* const to = &result.array;
  if (from == NULL) return result;
  if (!is_list(from)) {
    to->type = type_of(from);
  } else if (from->rank == 0) {
    return *(const FortranArray*)from->base_addr;
  }
  to->data = from->base_addr;
  to->rank = from->rank; /* NOLINT(bugprone-signed-char-misuse) */
  to->element_bytes = (int64_t)from->elem_len;
  to->memory = RIFFLE_ANY_MEMORY;
  to->layout = RIFFLE_COLUMN_MAJOR;
  for (int axis = 0; axis < from->rank && axis < RIFFLE_MAX_RANK; ++axis) {
    to->extents[axis] = from->dim[axis].extent;
    to->strides[axis] = from->dim[axis].sm;
  }
  return result;
}

/* For an array whose address does not tell where it is, as an empty one's does not. */
FortranArray riffle_fortran_array_in(const CFI_cdesc_t* from, int memory) {
  FortranArray result = riffle_fortran_array(from);
  result.array.memory = memory;
  return result;
}
