/* A Python builtin that hands a launch straight to the CUDA driver.
 *
 * It declares the little that it uses of CPython's stable ABI and of the driver's, so it needs neither
 * Python.h nor cuda.h. Its callers are generated stubs, whose arguments are already checked.
 */
#include <stddef.h>

typedef struct PyObject PyObject;
typedef PyObject *FastCall(PyObject *self, PyObject *const *arguments, ptrdiff_t count);
typedef struct { const char *name; FastCall *call; int flags; const char *doc; } PyMethodDef;
enum { METH_FASTCALL = 0x80 };

extern PyObject _Py_NoneStruct;
PyObject *Py_NewRef(PyObject *);
PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *self, PyObject *module);
PyObject *PyErr_Occurred(void);
PyObject *PyLong_FromLong(long);
PyObject *PyTuple_GetItem(PyObject *, ptrdiff_t);
int PyBytes_AsStringAndSize(PyObject *, char **, ptrdiff_t *);
long PyLong_AsLong(PyObject *);
void PyErr_SetObject(PyObject *type, PyObject *value);
void Py_DecRef(PyObject *);

typedef int LaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                         unsigned bz, unsigned shared_bytes, void *stream, void **parameters, void **extra);
#define PARAM_BUFFER_POINTER ((void *) 1)
#define PARAM_BUFFER_SIZE ((void *) 2)

static LaunchKernel *launch_kernel;
static PyObject *driver_error;

static unsigned extent(PyObject *extents, int axis) {
  return (unsigned) PyLong_AsLong(PyTuple_GetItem(extents, axis));
}

/* launch(grid, block, arguments, shared_bytes, queue). `function` and the queue are handles, as ints. */
static PyObject *launch(PyObject *function, PyObject *const *given, ptrdiff_t count) {
  (void) count;
  PyObject *grid = given[0], *block = given[1];
  unsigned gx = extent(grid, 0), gy = extent(grid, 1), gz = extent(grid, 2);
  unsigned bx = extent(block, 0), by = extent(block, 1), bz = extent(block, 2);
  unsigned shared_bytes = (unsigned) PyLong_AsLong(given[3]);
  void *stream = (void *) PyLong_AsLong(given[4]);
  char *buffer;
  ptrdiff_t size;
  if (PyBytes_AsStringAndSize(given[2], &buffer, &size) || PyErr_Occurred()) return NULL;

  void *extra[] = {PARAM_BUFFER_POINTER, buffer, PARAM_BUFFER_SIZE, &size, NULL};
  int status = launch_kernel((void *) PyLong_AsLong(function), gx, gy, gz, bx, by, bz, shared_bytes, stream,
                             NULL, size ? extra : NULL);
  if (!status) return Py_NewRef(&_Py_NoneStruct);
  PyObject *code = PyLong_FromLong(status);
  PyErr_SetObject(driver_error, code);
  Py_DecRef(code);
  return NULL;
}

/* The builtin that launches `function`. A refusal raises `error` with the driver's status. */
PyObject *schemecu_launch_of(PyObject *function, LaunchKernel *entry, PyObject *error) {
  static PyMethodDef definition = {"launch", launch, METH_FASTCALL, NULL};
  launch_kernel = entry;
  driver_error = error;
  return PyCFunction_NewEx(&definition, function, NULL);
}
