/* The Python objects that the fast path looks into. It reads their slots in place, at offsets that
   schemecu/device/fast_path.py finds. */
#pragma once

#include "python_abi.h"

static struct { PyObject *vector_class, *copy_class, *scheme_true; } known;

static struct {
  ssize_t length, residency;                      /* of a NumericVector */
  ssize_t readable_on, writable_on, address, used; /* of a DeviceCopy */
  ssize_t launch, function_used;                  /* of a Function */
  ssize_t fast_queue, stream;                     /* of a Runtime */
  ssize_t launches;                               /* of Stats */
  ssize_t writer;                                 /* of a History */
  ssize_t plan, general;                          /* of a FastPath */
} offset;

#define SLOT(object, name) (*(PyObject **) ((char *) (object) + offset.name))

static void assign(PyObject **slot, PyObject *value) {
  PyObject *old = *slot;
  *slot = Py_NewRef(value);
  Py_DecRef(old);
}

/* Both tuples are in the order of the fields above. */
PyObject *schemecu_describe(PyObject *objects, PyObject *offsets) {
  int parsed = PyArg_ParseTuple(objects, "OOO", &known.vector_class, &known.copy_class, &known.scheme_true) &&
               PyArg_ParseTuple(offsets, "nnnnnnnnnnnnnn", &offset.length, &offset.residency,
                                &offset.readable_on, &offset.writable_on, &offset.address, &offset.used,
                                &offset.launch, &offset.function_used, &offset.fast_queue, &offset.stream,
                                &offset.launches, &offset.writer, &offset.plan, &offset.general);
  return parsed ? Py_NewRef(Py_None) : NULL;
}
