/* Between the items of a plain Scheme vector, which are a Python list, and numbers of one machine type.
   schemecu/launch/plain_vectors.py is the other side. A type is given as its letter for `struct`. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "python_abi.h"

ssize_t PyList_Size(PyObject *);
PyObject *PyList_GetItem(PyObject *, ssize_t);
int PyList_SetItem(PyObject *, ssize_t, PyObject *);

enum { INTEGER, FLOAT, BOOLEAN, OTHER, WRITTEN = 8 };

#define FOR_EACH_TYPE(X)                                                                          \
  X('b', int8_t) X('h', int16_t) X('i', int32_t) X('q', int64_t) X('B', uint8_t) X('H', uint16_t) \
  X('I', uint32_t) X('Q', uint64_t) X('f', float) X('d', double)
#define IS_FLOAT(T) ((T)0.5 != 0)
#define IS_SIGNED(T) ((T)-1 < 0)

/* `integer` is set unless the kind is FLOAT or OTHER. */
static inline int kind_of(PyObject *item, PyObject *true_value, long long *integer) {
  if (item->type == &PyFloat_Type) return FLOAT;
  if (item->type == &PyLong_Type) {
    int overflow;
    *integer = PyLong_AsLongLongAndOverflow(item, &overflow);
    return overflow ? OTHER : INTEGER;
  }
  *integer = item == true_value;
  return item == true_value || item == Py_None ? BOOLEAN : OTHER;
}

/* A bit for each kind that occurs. */
int schemecu_kinds(PyObject *items, PyObject *true_value) {
  int kinds = 0;
  long long integer;
  for (ssize_t i = 0, count = PyList_Size(items); i < count; i++)
    kinds |= 1 << kind_of(PyList_GetItem(items, i), true_value, &integer);
  return kinds;
}

/* Tags each item with its kind. One that the type cannot hold is OTHER, and its number is left alone. */
void schemecu_pack(PyObject *items, PyObject *true_value, int type, void *numbers, uint8_t *tags) {
  ssize_t count = PyList_Size(items);
#define PACK(letter, T)                                                                                 \
  for (ssize_t i = 0; type == letter && i < count; i++) {                                               \
    PyObject *item = PyList_GetItem(items, i);                                                          \
    long long integer;                                                                                  \
    int kind = kind_of(item, true_value, &integer);                                                     \
    if (IS_FLOAT(T) && kind != OTHER)                                                                   \
      ((T *)numbers)[i] = kind == FLOAT ? PyFloat_AsDouble(item) : (double)integer;                     \
    else if (kind != FLOAT && kind != OTHER && (T)integer == integer && (IS_SIGNED(T) || integer >= 0)) \
      ((T *)numbers)[i] = integer;                                                                      \
    else                                                                                                \
      kind = OTHER;                                                                                     \
    tags[i] = kind;                                                                                     \
  }
  FOR_EACH_TYPE(PACK)
}

/* Tags as written each number whose bits differ from those `before`. */
void schemecu_tag_changes(ssize_t count, int type, const void *numbers, const void *before, uint8_t *tags) {
#define TAG(letter, T)                                                     \
  for (ssize_t i = 0; type == letter && i < count; i++)                    \
    if (memcmp((const T *)numbers + i, (const T *)before + i, sizeof(T))) \
      tags[i] = WRITTEN | (IS_FLOAT(T) ? FLOAT : INTEGER);
  FOR_EACH_TYPE(TAG)
}

/* Replaces each item that is tagged as written. It stops at a Python exception. */
void schemecu_unpack(PyObject *items, PyObject *true_value, int type, const void *numbers, const uint8_t *tags) {
  ssize_t count = PyList_Size(items);
#define UNPACK(letter, T)                                                                        \
  for (ssize_t i = 0; type == letter && i < count; i++) {                                        \
    if (!(tags[i] & WRITTEN)) continue;                                                          \
    T number = ((const T *)numbers)[i];                                                          \
    PyObject *item = tags[i] == (WRITTEN | FLOAT)     ? PyFloat_FromDouble(number)               \
                     : tags[i] == (WRITTEN | BOOLEAN) ? Py_NewRef(number ? true_value : Py_None) \
                     : IS_SIGNED(T)                   ? PyLong_FromLongLong(number)              \
                                                      : PyLong_FromUnsignedLongLong(number);     \
    if (!item || PyList_SetItem(items, i, item)) return;                                         \
  }
  FOR_EACH_TYPE(UNPACK)
}
