/* CPython's objects as native code reads them, without calls. These layouts are not part of the stable ABI:
   schemecu/native/building.py defines the offsets that vary, and `has_layouts` in runtime.c checks them all. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "python_abi.h"

#ifndef __has_builtin
#define __has_builtin(name) 0
#endif

#define INLINE static inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))
/* With the usual nine in ten, a loop of many checks would be taken for a cold one, and be given no registers. */
#if __has_builtin(__builtin_expect_with_probability)
#define expect(test, truth) __builtin_expect_with_probability(!!(test), truth, 0.9995)
#else
#define expect(test, truth) __builtin_expect(!!(test), truth)
#endif
#define likely(test) expect(test, 1)
#define unlikely(test) expect(test, 0)

typedef PyObject Object;
typedef struct { Object head; double value; } Float;
typedef struct { Object head; ssize_t size; uint32_t digits[3]; } Integer;
typedef struct { Object head; ssize_t size; Object **items; } List;
typedef struct { Object head; ssize_t length, hash; unsigned interned : 2, kind : 3, compact : 1, ascii : 1; } Text;
typedef struct {
  Object head;
  ssize_t size;
  void *managed;
  ssize_t hash;
  int released : 1;
  ssize_t exports;
  Py_buffer buffer;
} Memory;
typedef struct {
  Object head;
  Object *globals, *builtins, *name, *qualified_name, *code, *defaults, *keywords, *cells;
} Function;

extern Object PyList_Type, PyUnicode_Type, PyMemoryView_Type, PyFunction_Type, _Py_EllipsisObject;
/* Frees an object whose last reference has gone. */
void dispose(Object *);

enum { DIGIT_BITS = 30, FIRST_SLOT = sizeof(Object) };

#define SLOT(object, offset) (*(Object **)((char *)(object) + (offset)))
#define ITEM(tuple, index) SLOT(tuple, TUPLE_ITEMS + 8 * (index))
#define SIZE(sequence) (((List *)(sequence))->size)
#define CAR(pair) SLOT(pair, PAIR_CAR)
#define CDR(pair) SLOT(pair, PAIR_CDR)
#define CAPTURED(closure, index) SLOT(ITEM(((Function *)(closure))->cells, index), FIRST_SLOT)

#if PYTHON_MINOR >= 12
/* The count is the low half of its word, and is negative in an immortal object. */
#define REFERENCES(object) (*(int32_t *)&(object)->references)
#define IS_COUNTED(object) (REFERENCES(object) >= 0)
INLINE long signed_digits(Integer *integer) { return (1 - (integer->size & 3)) * (integer->size >> 3); }
INLINE ssize_t one_digit(bool is_negative) { return is_negative ? 10 : 8; }
#else
#define REFERENCES(object) ((object)->references)
#define IS_COUNTED(object) true
INLINE long signed_digits(Integer *integer) { return integer->size; }
INLINE ssize_t one_digit(bool is_negative) { return is_negative ? -1 : 1; }
#endif

INLINE Object *retain(Object *object) {
  if (IS_COUNTED(object)) REFERENCES(object)++;
  return object;
}

INLINE void release(Object *object) {
  if (object && IS_COUNTED(object) && unlikely(!--REFERENCES(object))) dispose(object);
}

/* Takes over the reference to `object`. */
INLINE void replace(Object **place, Object *object) {
  Object *old = *place;
  *place = object;
  release(old);
}

INLINE Object *code_of(Object *object) {
  return object->type == &PyFunction_Type ? ((Function *)object)->code : NULL;
}
