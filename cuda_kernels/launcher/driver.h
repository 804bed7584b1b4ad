/* Hands a launch to the CUDA driver. Its one entry point is declared here, so this needs no cuda.h. */
#pragma once

#include "python_abi.h"

typedef struct {
  unsigned grid[3], block[3], shared_bytes;
} Geometry;

typedef int LaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                         unsigned bz, unsigned shared_bytes, void *stream, void **parameters, void **extra);
#define PARAM_BUFFER_POINTER ((void *) 1)
#define PARAM_BUFFER_SIZE ((void *) 2)

static LaunchKernel *launch_kernel;
static PyObject *driver_error;

/* `grid` and `block` are tuples of three ints. Gives 0, with an exception set, if they are not. */
static int read_geometry(Geometry *into, PyObject *grid, PyObject *block, PyObject *shared_bytes) {
  for (int axis = 0; axis < 3; axis++) {
    PyObject *blocks = PyTuple_GetItem(grid, axis), *threads = PyTuple_GetItem(block, axis);
    if (!blocks || !threads) return 0;
    into->grid[axis] = (unsigned) PyLong_AsLong(blocks);
    into->block[axis] = (unsigned) PyLong_AsLong(threads);
  }
  into->shared_bytes = (unsigned) PyLong_AsLong(shared_bytes);
  return !PyErr_Occurred();
}

/* `function` and `queue` are the driver's handles, as ints. A refusal raises `driver_error`. */
static PyObject *call_driver(PyObject *function, const Geometry *geometry, char *arguments, ssize_t size,
                             PyObject *queue) {
  const unsigned *grid = geometry->grid, *block = geometry->block;
  void *extra[] = {PARAM_BUFFER_POINTER, arguments, PARAM_BUFFER_SIZE, &size, NULL};
  int status = launch_kernel((void *) PyLong_AsLong(function), grid[0], grid[1], grid[2], block[0], block[1],
                             block[2], geometry->shared_bytes, (void *) PyLong_AsLong(queue), NULL,
                             size ? extra : NULL);
  if (!status) return Py_NewRef(Py_None);
  PyObject *code = PyLong_FromLongLong(status);
  PyErr_SetObject(driver_error, code);
  Py_DecRef(code);
  return NULL;
}

/* A GPU's `Function.launch`: launch(grid, block, arguments, shared_bytes, queue). */
static PyObject *driver_launch(PyObject *function, PyObject *const *given, ssize_t count) {
  (void) count;
  Geometry geometry;
  char *arguments;
  ssize_t size;
  if (!read_geometry(&geometry, given[0], given[1], given[3])) return NULL;
  if (PyBytes_AsStringAndSize(given[2], &arguments, &size)) return NULL;
  return call_driver(function, &geometry, arguments, size, given[4]);
}

void schemecu_use_driver(LaunchKernel *entry, PyObject *error) {
  launch_kernel = entry;
  driver_error = error;
}

PyObject *schemecu_driver_launch(PyObject *function) {
  static PyMethodDef definition = {"launch", driver_launch, METH_FASTCALL, NULL};
  return PyCFunction_NewEx(&definition, function, NULL);
}
