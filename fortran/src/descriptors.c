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
               "riffle_arrays.fypp must have the same size");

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
  static const int integers[] = {CFI_type_int8_t, CFI_type_int16_t, CFI_type_int32_t,
                                 CFI_type_int64_t};
  /* Compilers differ in the codes that they give a logical. */
  static const int logicals[] = {CFI_type_Bool, CFI_type_int_least16_t, CFI_type_int_least32_t,
                                 CFI_type_int_least64_t};
#ifdef CFI_type_Logical
  if ((from->type & CFI_type_mask) == CFI_type_Logical) return RIFFLE_BOOL;
#endif
  if (is_one_of(from->type, integers, sizeof integers / sizeof integers[0])) {
    return integer_of(from->elem_len);
  }
  if (is_one_of(from->type, logicals, sizeof logicals / sizeof logicals[0])) return RIFFLE_BOOL;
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
  if (from->elem_len != sizeof(FortranArray) || from->rank > 1) {
    return 0;
  }
  if (from->rank == 1 && from->dim[0].extent <= 0) return 1;
  riffle_memory_of(from->base_addr, &memory);
  return memory == RIFFLE_HOST && ((const FortranArray*)from->base_addr)->mark == array_mark;
}

/* `type` is a `riffle_type`, or -1 for the one in the descriptor. */
void riffle_fortran_describe(const CFI_cdesc_t* from, int type, FortranArray* result) {
  riffle_array* const to = &result->array;
  *to = (riffle_array){0};
  result->mark = array_mark;
  to->type = type >= 0 ? type : is_list(from) ? RIFFLE_ARRAYS : type_of(from);
  if (to->type == RIFFLE_ARRAYS && from->rank == 0) {
    *result = *(const FortranArray*)from->base_addr;
    return;
  }
  to->data = from->base_addr;
  to->element_bytes = (int64_t)from->elem_len;
  to->memory = RIFFLE_ANY_MEMORY;
  to->layout = RIFFLE_COLUMN_MAJOR;
  /* Empty strings are bytes on a first axis that has none. */
  const int first = from->elem_len == 0 ? 1 : 0;
  if (first == 1) to->element_bytes = 1;
  to->rank = first + from->rank;
  for (int axis = first; axis < to->rank && axis < RIFFLE_MAX_RANK; ++axis) {
    to->extents[axis] = from->dim[axis - first].extent;
    to->strides[axis] = from->dim[axis - first].sm;
  }
}

_Bool riffle_fortran_starts_at(const FortranArray* described, const void* address) {
  const riffle_array* const array = &described->array;
  for (int axis = 0; axis < array->rank && axis < RIFFLE_MAX_RANK; ++axis) {
    if (array->extents[axis] == 0) return 1;
  }
  return array->data == address;
}

/* Says where it is. Unless `axes` is 0, its axis i becomes axis `order[i]`, which counts from 1.
   False if that is no order of its axes. */
_Bool riffle_fortran_place(FortranArray* described, int memory, int axes, const int* order) {
  const riffle_array stored = described->array;
  described->array.memory = memory;
  if (axes != 0 && (axes != stored.rank || axes > RIFFLE_MAX_RANK)) return 0;
  unsigned named = 0;
  for (int axis = 0; axis < axes; ++axis) {
    if (order[axis] < 1 || order[axis] > axes || (named >> order[axis] & 1U) != 0) return 0;
    named |= 1U << order[axis];
    described->array.extents[order[axis] - 1] = stored.extents[axis];
    described->array.strides[order[axis] - 1] = stored.strides[axis];
  }
  return 1;
}
