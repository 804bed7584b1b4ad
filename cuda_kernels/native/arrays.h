/* The layout of a mutable array of schemecu/arrays/mutable.py. A numeric vector of one axis is one too. */
#pragma once

#include "data.h"

/* Its class, the list of the speculative runs under way, the type of booleans, and the offsets of its slots. */
typedef struct {
  Object *class, *speculations, *boolean;
  int holds_numbers, offset, shape, strides, type, vectors;
} Arrays;

#define ARRAY_SLOT(slot) SLOT(array, FIRST_SLOT + arrays.slot)

/* A speculative run must know of each read, so that is left to Python. */
INLINE bool is_mutable(Arrays arrays, Object *array) {
  return array->type == arrays.class && !SIZE(arrays.speculations);
}

INLINE bool is_flat_vector(Object *vector) {
  long length;
  return vector->type != host.vector && any_vector_length(vector, &length) && !SIZE(SLOT(vector, NUMERIC_EXTENTS));
}

INLINE bool is_array(Arrays arrays, Object *array, int rank, bool of_booleans) {
  if (!is_mutable(arrays, array)) return rank == 1 && !of_booleans && is_flat_vector(array);
  bool has_type = of_booleans ? ARRAY_SLOT(type) == arrays.boolean : ARRAY_SLOT(holds_numbers) == Py_True;
  return has_type && SIZE(ARRAY_SLOT(shape)) == rank;
}

INLINE bool array_size(Arrays arrays, Object *array, long *size) {
  if (!is_mutable(arrays, array)) return is_flat_vector(array) && any_vector_length(array, size);
  *size = 1;
  for (long axis = 0, extent; axis < SIZE(ARRAY_SLOT(shape)); axis++)
    if (!unbox_integer(object_value(ITEM(ARRAY_SLOT(shape), axis)), &extent) || __builtin_mul_overflow(*size, extent, size))
      return false;
  return true;
}

INLINE Object *array_shape(Arrays arrays, Object *array) { return items_to_list(ARRAY_SLOT(shape), 0); }

/* The rest follow `is_array`. */
#define ARRAY_INTEGER(object, of_vector) \
  (array->type == arrays.class ? unbox_integer(object_value(object), result) : (of_vector))

INLINE bool array_offset(Arrays arrays, Object *array, long *result) {
  return ARRAY_INTEGER(ARRAY_SLOT(offset), (*result = 0, true));
}

INLINE bool array_extent(Arrays arrays, Object *array, int axis, long *result) {
  return ARRAY_INTEGER(ITEM(ARRAY_SLOT(shape), axis), unbox_integer(object_value(SLOT(array, NUMERIC_LENGTH)), result));
}

INLINE bool array_stride(Arrays arrays, Object *array, int axis, long *result) {
  return ARRAY_INTEGER(ITEM(ARRAY_SLOT(strides), axis), (*result = 1, true));
}

INLINE Object *array_vector(Arrays arrays, Object *array) {
  return array->type == arrays.class ? ITEM(ARRAY_SLOT(vectors), 0) : array;
}
