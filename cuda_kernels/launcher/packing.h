/* Puts one argument of a launch in its place among the kernel's parameters. Nothing here raises: a value
   that is at all unusual is refused, and left to Python. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "state.h"

/* `residency` is the descriptor of that slot of a vector, and `placed_class` the last subclass of Placement seen. */
static struct {
  PyObject *vector_class, *scheme_true, *residency, *placed_class;
  PyObject *(*get_slot)(PyObject *descriptor, PyObject *object, PyObject *type);
} known;

/* The `Place` of schemecu/device/fast_path.py. */
typedef struct {
  int kind, start, size, is_fixed, is_implied;
  PyObject *vector_class;
  long long last;       /* the integer, or the vector's length, last put there */
  Placement *placement; /* of the vector there, during a launch */
  PyObject *key;        /* the key last given, which is kept alive */
} Place;

enum {
  IN = 'r', INOUT = 'w', OUT = 'o',
  SIGNED = 'i', UNSIGNED = 'u', FLOAT = 'f', BOOLEAN = 'b', STRUCT = 's', TICKETED = 't', KEY = 'k'
};

/* For an attribute that every such object has, and that the object keeps alive. */
static PyObject *borrow_attribute(PyObject *object, PyObject *name) {
  PyObject *value = PyObject_GetAttr(object, name);
  Py_DecRef(value);
  return value;
}

static bool is_written(const Place *place) { return place->kind == INOUT || place->kind == OUT; }
static bool is_vector(const Place *place) { return place->kind == IN || is_written(place); }

static bool is_ready(const Place *place, PyObject *queue) {
  return (is_written(place) ? place->placement->writable_on : place->placement->readable_on) == queue;
}

/* A repeat must bring the same number to a fixed place. */
static bool settle(Place *place, long long number, bool repeats) {
  if (repeats) return !place->is_fixed || place->last == number;
  place->last = number;
  return true;
}

static bool pack_integer(Place *place, PyObject *value, char *into, bool repeats) {
  if (value->type != &PyLong_Type && (repeats || (value != Py_True && value != Py_False))) return false;
  int overflow, bits = 8 * place->size;
  long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (overflow) {
    if (place->kind != UNSIGNED || bits < 64) return false;
    number = (long long) PyLong_AsUnsignedLongLong(value);
    if (PyErr_Occurred()) return PyErr_Clear(), false;
  } else if (place->kind == UNSIGNED) {
    if (number < 0 || (bits < 64 && number >> bits)) return false;
  } else if (number >> (bits - 1) != number >> 63) {
    return false;
  }
  if (!settle(place, number, repeats)) return false;
  switch (bits) {
    case 8: *(int8_t *) into = (int8_t) number; break;
    case 16: *(int16_t *) into = (int16_t) number; break;
    case 32: *(int32_t *) into = (int32_t) number; break;
    default: *(int64_t *) into = number;
  }
  return true;
}

static bool pack_float(const Place *place, PyObject *value, char *into) {
  double number;
  if (value->type == &PyFloat_Type) {
    number = PyFloat_AsDouble(value);
  } else if (value->type == &PyLong_Type) {
    int overflow;
    number = (double) PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow) return false;
  } else {
    return false;
  }
  if (place->size == sizeof(float)) *(float *) into = (float) number;
  else *(double *) into = number;
  return true;
}

/* A repeat's booleans are Scheme's, and any other launch's are Python's. */
static bool pack_boolean(PyObject *value, char *into, bool repeats) {
  *into = value == (repeats ? known.scheme_true : Py_True);
  return *into || value == (repeats ? Py_None : Py_False);
}

static bool pack_struct(const Place *place, PyObject *value, char *into) {
  char *bytes;
  ssize_t size;
  if (value->type != &PyBytes_Type) return false;
  PyBytes_AsStringAndSize(value, &bytes, &size);
  if (size != place->size) return false;
  memcpy(into, bytes, size);
  return true;
}

static bool is_same_key(PyObject *one, PyObject *other) {
  if (one == other) return true;
  if (one->type != other->type) return false;
  if (one->type == &PyLong_Type) {
    int first_overflow, second_overflow;
    return PyLong_AsLongLongAndOverflow(one, &first_overflow) == PyLong_AsLongLongAndOverflow(other, &second_overflow) &&
           !first_overflow && !second_overflow;
  }
  if (one->type != &PyTuple_Type) return false;
  ssize_t left = PyTuple_Size(one);
  if (left != PyTuple_Size(other)) return false;
  while (left && is_same_key(PyTuple_GetItem(one, left - 1), PyTuple_GetItem(other, left - 1))) left--;
  return !left;
}

static bool keep_key(Place *place, PyObject *value, bool repeats) {
  if (repeats) return is_same_key(place->key, value);
  PyObject *old = place->key;
  place->key = Py_NewRef(value);
  Py_DecRef(old);
  return true;
}

/* Clears `*is_placed` if the vector has never been on the device. */
static bool pack_vector(Place *place, PyObject *value, char *into, bool repeats, bool *is_placed) {
  if (value->type != place->vector_class && (repeats || !PyType_IsSubtype(value->type, known.vector_class))) {
    return false;
  }
  PyObject *residency = known.get_slot(known.residency, value, value->type);
  Py_DecRef(residency);
  if (residency->type != known.placed_class) {
    if (!PyType_IsSubtype(residency->type, placement_type)) {
      *is_placed = false;
      return settle(place, PyLong_AsLong(borrow_attribute(value, names.length)), repeats);
    }
    known.placed_class = Py_NewRef(residency->type);
  }
  Placement *placement = place->placement = (Placement *) residency;
  *(int64_t *) into = placement->address;
  return settle(place, placement->length, repeats);
}

static bool pack(Place *place, PyObject *value, char *arguments, bool repeats, bool *is_placed) {
  char *into = arguments + place->start;
  if (is_vector(place)) return pack_vector(place, value, into, repeats, is_placed);
  if (place->kind == SIGNED || place->kind == UNSIGNED) return pack_integer(place, value, into, repeats);
  if (place->kind == FLOAT) return pack_float(place, value, into);
  if (place->kind == BOOLEAN) return pack_boolean(value, into, repeats);
  return place->kind == KEY ? keep_key(place, value, repeats) : pack_struct(place, value, into);
}
